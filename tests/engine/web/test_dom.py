import pytest

from toecrawl import CrawlURI
from toecrawl.engine.web import dom


def parsed(body, content_type="text/html"):
    """The targets of the tree's links, and the annotations."""
    curi = CrawlURI("http://h.test/")
    curi.respond(200, {"Content-Type": content_type}, body)
    return [link.get("href") for link in curi.dom.iter("a")], curi.annotations


@pytest.mark.parametrize(
    "before",
    [
        b"<div>" * 1000,
        b"<html><body></body></html>",
        b'<?xml version="1.0" encoding="gbk"?>',
        b"<meta charset=gb2312>\xff\x81 \0",
        b"<script>" + b"x" * 11_000_000 + b"</script>",
    ],
    ids=lambda before: ascii(before[:20]),
)
def test_nothing_ends_the_tree_early(before):
    assert parsed(before + b"<a href=1>") == (["1"], [])


@pytest.mark.parametrize("body", [b"", b" \n", b"<!-- x -->"])
def test_a_page_of_nothing_is_an_empty_tree(body):
    assert parsed(body) == ([], [])


@pytest.mark.parametrize(
    "excess",
    [b"<div>" * 3000, b"<br>" * 30_000, b"<p " + b" ".join(b"a%d" % n for n in range(15_000)) + b">"],
    ids=["depth", "nodes", "attributes"],
)
def test_a_tree_that_is_cut_says_so(monkeypatch, excess):
    monkeypatch.setattr(dom, "MAX_NODES", 20_000)
    assert parsed(b"<a href=1></a>" + excess + b"<a href=2>") == (["1"], ["domTrunc"])


def test_unknown_tags_end_the_head():
    root, _ = dom.parse_page(b"<title>x</title><nav>a</nav><main>b</main><body>c<p>d", "")
    assert [each.tag for each in root.find("head")] == ["title"] and root.find("body").text_content() == "abcd"
