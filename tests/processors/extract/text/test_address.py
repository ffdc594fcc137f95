import lxml.html
import pytest

from toecrawl.processors.extract.text.address import page_address, plain_address

SITE = "https://a.org"


def page(*canonical, title="Blue kettle - Shop"):
    links = "".join(f'<link rel="Canonical" href="{href}">' for href in canonical)
    return lxml.html.document_fromstring(f"<title>{title}</title>{links}<p>Text")


@pytest.mark.parametrize(
    ("target", "plain"),
    [
        ("/a/?replytocom=7", "/a/"),
        ("/a?utm_source=x&id=3&fbclid=9&gclid=1&msclkid=2", "/a?id=3"),
        ("/a?PHPSESSID=0a&page=2", "/a?page=2"),
        ("/a?ref=main", "/a?ref=main"),
        ("/?utm_medium=x#/guide?a=1", "/#/guide?a=1"),
    ],
)
def test_tracking_and_reply_parameters_are_left_out(target, plain):
    assert plain_address(SITE + target) == page_address(SITE + target) == SITE + plain


@pytest.mark.parametrize(
    ("target", "canonical"),
    [
        ("/index.html", "/"),
        ("/?ref=mail", "/"),
        ("/news/sea-wall?via=front", "/news/sea-wall"),
        ("/news/sea-wall/amp/", "/news/sea-wall/"),
        ("/list?page=1", "/list"),
        ("/list/page/1/", "/list/"),
        ("/list?page=2&from=top", "/list/page/2/"),
        ("/viewtopic.php?f=2&t=5&start=20", "/viewtopic.php?t=5&start=20"),
        ("/index.php?title=Sea_wall", "/wiki/Sea_wall"),
        ("/threads/55/", "/threads/blue-kettle.55/"),
        ("/sale/products/red-pan", "/products/red-pan"),
        ("/?p=123", "/2024/01/blue-kettle/"),
        ("/wiki/Old_name", "/wiki/Blue_kettle"),
    ],
)
def test_a_canonical_address_is_believed(target, canonical):
    assert page_address(SITE + target, page(canonical)) == SITE + canonical


@pytest.mark.parametrize(
    ("target", "canonical"),
    [
        ("/about", "/"),
        ("/?p=2", "/"),
        ("/?about", "/"),
        ("/news/sea-wall", "/news/"),
        ("/news/sea-wall", "/news/the-fair"),
        ("/news/", "/news/the-fair"),
        ("/", "/blue-kettle"),
        ("/news/12", "/news/11"),
        ("/list?page=2", "/list"),
        ("/list", "/list?page=2"),
        ("/blue-kettle/page/2/", "/blue-kettle/"),
        ("/blue-kettle/comment-page-1/", "/blue-kettle/"),
        ("/blue-kettle/2", "/blue-kettle"),
        ("/blue-kettle_2.html", "/blue-kettle.html"),
        ("/blue-kettle/reviews", "/blue-kettle"),
        ("/blue-kettle?colour=red", "/blue-kettle"),
        ("/thread-5-2-1.html", "/thread-5-1-1.html"),
        ("/thread-2-2.html", "/thread-2-1.html"),
        ("/thread-1-2.html", "/thread-2-1.html"),
        ("/topic?t=2&p=2", "/topic?t=2"),
        ("/shop/item.php?id=7", "/shop/item.php"),
        ("/show.php?item=kettle", "/show.php"),
        ("/viewtopic.php?t=5&start=20", "/viewtopic.php?t=5"),
        ("/index.php?title=Blue_kettle&oldid=4", "/wiki/Blue_kettle"),
        ("/de/sea-wall", "/sea-wall"),
        ("/docs/15/sea-wall", "/docs/current/sea-wall"),
        ("/sea-wall", "https://b.org/sea-wall"),
        ("/sea-wall", "http://["),
        ("/#/guide", "/"),
    ],
)
def test_a_canonical_address_that_may_be_another_pages_is_not(target, canonical):
    assert page_address(SITE + target, page(canonical)) == SITE + target


def test_a_header_counts_as_a_link_does_and_two_that_disagree_count_for_nothing():
    header = '<https://a.org/api>; rel="alternate", <https://www.a.org/a.pdf>; rel="canonical"'
    assert page_address("http://m.a.org/a.pdf", None, header) == "https://www.a.org/a.pdf"
    assert page_address("http://m.a.org/a.pdf", page("https://a.org/a.pdf"), header) == "http://m.a.org/a.pdf"
    assert page_address("saved.html", page("https://a.org/")) == "saved.html"
