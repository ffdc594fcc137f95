"""Finished English text is translated by the template that it was made from."""

import pytest

from toecrawl.engine.status import Status, describe
from toecrawl.engine.translation.language import ENGLISH, LANGUAGES
from toecrawl.engine.translation.rewording import Rewording
from toecrawl.processors.postprocess.left_out.causes import _CAUSES

CHINESE = LANGUAGES["zh-CN"]
SAMPLE = Rewording(
    {
        "timed out": "超时",
        "{count} pages": "{count} 个页面",
        "Not read ({cause}): {count:,}.": "{count:,} 个未读取（{cause}）。",
        "New match: {terms}": "新命中：{terms}",
        "It is late. Try again.": "太晚了，请重试。",
        "most {known}": "多数{known}",
    }
)


@pytest.mark.parametrize(
    ("english", "chinese"),
    [
        ("Timed out.", "超时。"),
        ("Not read (timed out): 1,200.", "1,200 个未读取（超时）。"),
        ("Not read (odd): 2. It is late. Try again. Who knows.", "2 个未读取（odd）。太晚了，请重试。Who knows."),
        ("3 pages, most timed out; [Errno 5] odd", "3 个页面，多数超时；[Errno 5] odd"),
        ("Most timed out. Most odd; timed out", "多数超时。Most odd；超时"),
        ("New match: timed out", "新命中：timed out"),
        ("New match: {count} %s", "新命中：{count} %s"),
        ("timed out\n  4 pages", "超时\n  4 个页面"),
    ],
)
def test_known_parts_are_translated_and_the_rest_is_kept(english, chinese):
    assert SAMPLE.of(english) == chinese


@pytest.mark.parametrize("text", ["", "many pages", "most of it", "a: b, c; d. e", "timed out, " * 500, ", " * 900])
def test_an_unknown_or_overlong_text_stays_as_it_is(text):
    assert SAMPLE.of(text) == text


def test_a_warning_that_the_engine_puts_together_is_translated_whole():
    text = "the crawl left out 20 URLs by scope.exclude, and fetched 5. To get them, remove that line"
    assert CHINESE.reword(text) == "抓取略过了 20 个 URL（被 scope.exclude 排除），取回了 5 个。要抓取它们，请删除该行"


def test_every_status_and_every_cause_of_leaving_out_is_known():
    texts = [describe(status) for status in Status] + [text for cause in _CAUSES.values() for text in cause if text]
    assert [text for text in texts if CHINESE.reword(text) == text] == []
    assert [ENGLISH.reword(text) for text in texts] == texts
