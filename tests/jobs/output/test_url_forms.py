import re

import pytest

from support.site import links
from toecrawl import open_crawl
from toecrawl.jobs.output import url_forms
from toecrawl.jobs.output.url_forms import common_forms, form_of, pattern_of


@pytest.mark.parametrize(
    ("one", "alike", "other"),
    [
        ("/w/index.php?title=A&action=edit", "/w/index.php?title=B/c&action=edit", "/w/index.php?title=A&action=raw"),
        ("/2024/01/tea/?replytocom=4", "/2023/12/milk/?replytocom=77", "/2024/01/tea/"),
        ("/wiki/Tea", "/wiki/It's_(new)", "/files/Tea"),
        ("/it's/a.png", "/it's/b.png", "/it's/a.pdf"),
        ("/t/5/print", "/t/66/print", "/t/5/other"),
    ],
)
def test_a_forms_pattern_finds_its_urls(one, alike, other):
    one, alike, other = (f"http://a.test{target}" for target in (one, alike, other))
    pattern = pattern_of(form_of(one))
    assert form_of(one) == form_of(alike) != form_of(other)
    assert [bool(re.search(pattern, url)) for url in (one, alike, other)] == [True, True, False]
    assert "'" not in pattern


async def test_only_the_latest_urls_of_this_pass_are_counted(serve, crawl, monkeypatch):
    site = serve({"/": links("/about", *(f"/t/{number}" for number in range(8))), "*": "x"})
    output = await crawl(site.url())
    controller = open_crawl(output.folder, again=True)
    await controller.run()
    assert not list(common_forms(output.folder, controller.statistics))
    monkeypatch.setattr(url_forms, "SMALL_CRAWL", 10)
    line, caution = common_forms(output.folder, controller.statistics)
    assert line.startswith(f"8 like {site.url('/t/N')}  (pattern '^") and "exclude" not in line
    assert "Only if a form is of no use" in caution
    monkeypatch.setattr(url_forms, "MOST_URLS", 6)
    assert list(common_forms(output.folder, controller.statistics))[1] == "among the last 6 URLs"
