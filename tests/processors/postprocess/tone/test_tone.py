import importlib.util
import os
from pathlib import Path

import pytest
from pydantic import TypeAdapter, ValidationError

from support.site import text
from toecrawl import CrawlError
from toecrawl.processors.postprocess.tone.judge import Tone, ToneJudge, ToneSetting
from toecrawl.processors.postprocess.tone.passages import MAX_PASSAGES, passages_around


def mention(text, term):
    starts = [start for start in range(len(text)) if text.startswith(term, start)]
    return text, [(start, start + len(term)) for start in starts]


def judge_of(tmp_path, source):
    (tmp_path / "own.py").write_text(source)
    return ToneJudge(Tone(classifier=tmp_path / "own.py"))


@pytest.fixture
def with_the_extra():
    if not importlib.util.find_spec("sentence_transformers"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("toecrawl[tone] is not installed")


@pytest.mark.parametrize(
    ("text", "passage"),
    [
        ("One. Two. I own a Quillon 2.5 now. Four! Five? Six.", "Two. I own a Quillon 2.5 now. Four! Five?"),
        ("一。二。买了Quillon手机。四！五？六。", "二。买了Quillon手机。四！五？"),
        ("Quillon\n\nAs above", "Quillon As above"),
    ],
)
def test_a_passage_is_the_sentences_around_the_mention(text, passage):
    assert passages_around(*mention(text, "Quillon")) == [passage]


def test_passages_are_few_and_short_and_hold_their_mentions():
    passages = passages_around(*mention(("长" * 5000 + "Quillon Quillon\ud800") * 50, "Quillon"))
    assert len(passages) == MAX_PASSAGES
    assert all("Quillon Quillon" in passage and len(passage) < 200 for passage in passages)


def test_a_mention_is_as_negative_as_its_worst_passage():
    judge = ToneJudge(Tone(classifier=Path(__file__).parents[4] / "examples/mood.py"))
    far_apart = "Quillon is fine. A. B. C. D. Quillon owes me a refund."
    unrelated = "I got a tax refund. A. B. Quillon is fine."
    assert judge.negativity([mention(far_apart, "Quillon"), mention(unrelated, "Quillon")]) == [0.9, 0.1]


@pytest.mark.parametrize(("source", "error"), [("x = 1", "needs a function"), ("import nowhere", "ModuleNotFound")])
def test_a_classifier_that_cannot_be_used_is_refused(tmp_path, source, error):
    with pytest.raises(CrawlError, match=error):
        judge_of(tmp_path, source)


@pytest.mark.parametrize("answer", ["[]", "[7]", "[float('nan')]"])
def test_a_classifier_must_give_a_share_for_each_passage(tmp_path, answer):
    with pytest.raises(ValueError, match="a number from 0 to 1"):
        judge_of(tmp_path, f"negativity = lambda passages: {answer}").negativity([mention("Quillon", "Quillon")])


def test_without_the_extra_the_setting_says_what_to_install(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert TypeAdapter(ToneSetting).validate_python(False) is None
    with pytest.raises(ValidationError, match=r"pip install 'toecrawl\[tone\]'"):
        TypeAdapter(ToneSetting).validate_python(True)


def test_a_folder_without_the_model_says_how_to_get_it(with_the_extra, tmp_path):
    with pytest.raises(CrawlError, match="hf download"):
        ToneJudge(Tone(model=tmp_path))


@pytest.mark.timeout(600)  # the first run downloads the model
async def test_the_model_puts_complaints_first_in_a_crawl(with_the_extra, serve, crawl):
    remarks = {
        "/bad-en": "My Quillon died after a week, and they refuse a refund.",
        "/bad-zh": "Quillon手机充电时爆炸，客服根本不理人。",
        "/good-en": "The Quillon is a joy to use, and the battery lasts for days.",
        "/good-zh": "Quillon手机很好用，推荐给大家。",
    }
    site = serve({path: text(remark) for path, remark in remarks.items()})
    keywords = {"use": "keywords", "terms": ["Quillon"], "tone": True}
    output = await crawl([site.url(path) for path in remarks], processors=[keywords])
    is_negative = {match["url"]: match["negativity"] > 0.5 for match in output.items("matches")}
    assert is_negative == {site.url(path): "bad" in path for path in remarks}
