import pytest

from toecrawl.processors.extract.parsers.html import find_html_links
from toecrawl.processors.extract.parsers.sitemap import find_listed_links


def pages(markup, target="/list/"):
    found = find_html_links(markup.encode(), "http://h.test" + target)
    return sorted(url.removeprefix("http://h.test") for url in found.next_pages)


@pytest.mark.parametrize(
    "markup",
    [
        "<link href=/n rel=next>",
        "<a rel='nofollow Next' href=/n>On we go",
        "<a href=/n>Next page »</a>",
        "<a href=/n>下一页</a>",
        "<a href=/n>次へ</a>",
        "<a href=/n>&raquo;</a>",
        "<a href=/n><img src=a.gif alt=Next></a>",
        "<a href=/n aria-label='Next page'><svg></svg></a>",
        "<a href=/n class='pager-next'><i></i></a>",
        "x" * 16_360 + "<a href=/n>Older <b>entries</b></a>",
    ],
    ids=lambda markup: markup[-40:],
)
def test_links_that_turn_the_page(markup):
    assert pages(markup) == ["/n"]


@pytest.mark.parametrize("label", ["Next steps for the harbour", "More", "", "2", "x"])
def test_links_that_do_not(label):
    assert pages(f"<a href=/n>{label}</a> Next") == []


@pytest.mark.parametrize(
    ("own", "target", "label", "turns"),
    [
        ("/list/", "/list/page/2/", 2, True),
        ("/list.html", "/list_2.html", 2, True),
        ("/t?f=3&start=50", "/t?f=3&start=75", 4, True),
        ("/forum-9-40.html", "/forum-9-42.html", 42, True),
        ("/p/40", "/p/900", 900, False),
        ("/2020/05/01", "/2020/06/02", 2, False),
        ("/post/40", "/post/77", 3, False),
    ],
)
def test_numbered_links(own, target, label, turns):
    assert pages(f"<a href='{target}'>{label}</a>", own) == [target] * turns


def test_a_feeds_next_page():
    feed = b'<feed><link rel="next" href="?p=2"/><entry><link href="/a"/></entry></feed>'
    assert find_listed_links([feed], "http://h.test/f").next_pages == {"http://h.test/f?p=2"}
