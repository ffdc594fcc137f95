import tracemalloc

from support.site import in_turn, links, text
from toecrawl.processors.fetch.cookies import store as jars
from toecrawl.processors.fetch.cookies.store import Jars


class Forgetful(dict):
    def __setitem__(self, key, value):
        """Stands for the disk, which takes no memory."""


def test_memory_does_not_grow_with_the_hosts(monkeypatch):
    monkeypatch.setattr(jars, "MAX_CACHED_BYTES", 100_000)
    store = Jars(Forgetful())
    store.of("warm.example")
    tracemalloc.start()
    for number in range(2000):
        store.store(f"h{number}.example", f"http://h{number}.example/", [f"k={number:04000}"], 0)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 2_000_000  # the values alone are 8 MB


def test_a_jar_that_left_memory_comes_back(monkeypatch):
    monkeypatch.setattr(jars, "MAX_CACHED_BYTES", 1)
    store = Jars({})
    store.store("a.example", "http://a.example/", ["k=1"], 0)
    store.of("b.example")
    assert store.of("a.example").header_for("http://a.example/", 0) == "k=1"


async def test_a_cookie_from_a_try_that_failed_survives_a_resume(serve, crawl):
    site = serve({"/": in_turn(text("wait", status=503, headers={"Set-Cookie": "k=1"}), links("/a")), "/a": "x"})
    await crawl(site.url(), limits={"max_documents": 1})
    await crawl(site.url())
    assert site.asked("/a")[0].headers["cookie"] == "k=1"
