import re
from xml.etree import ElementTree

from support.alerting import MENTIONS, board
from support.console import Console
from support.crawling import order
from toecrawl import open_crawl

ATOM = {"": "http://www.w3.org/2005/Atom"}


def feed_links(console, name):
    return re.findall(r'href="(/feeds/[^"]+)"', console.get(f"/jobs/{name}/downloads").text)


async def test_a_feed_reader_needs_only_the_key_and_the_key_opens_only_the_feed(serve, tmp_path):
    threads = {"a": ["hello"]}
    site = serve(board(threads))
    for words in ["Acme of old", "Acme &lt;script&gt;&#8; 青峰"]:
        threads["a"].append(words)
        await open_crawl(order(site.url(), alerts=["feed"], processors=[MENTIONS]), tmp_path / "w", again=True).run()
    with Console(tmp_path) as console:
        console.create("other", site.url(), alerts=["feed"])
        console.create("plain", site.url())
        assert not feed_links(console, "plain")
        assert console.get(*feed_links(console, "other"), token=None).status == 200
        (address,) = feed_links(console, "w")
    with Console(tmp_path, token="another-token") as console:
        answer, key = console.get(address, token=None), address.partition("key=")[2]
        assert answer.headers.get_content_type() == "application/atom+xml"
        match, summary = ElementTree.fromstring(answer.body).findall("entry", ATOM)
        assert match.findtext("content", None, ATOM) == "“Acme ‹script› 青峰”"
        assert match.find("link", ATOM).get("href") == site.url("/a#a-2")
        assert summary.findtext("title", None, ATOM) == "Baseline taken"
        for path in ["/feeds/w", "/feeds/w?key=%C3%A9", f"/feeds/other?key={key}", "/feeds/plain?key="]:
            assert console.get(path, token=None).status == 401
        assert console.get("/api/jobs", token=key).status == 401
        (tmp_path / "w/state/feed.key").unlink()
        assert console.get(address, token=None).status == 401
