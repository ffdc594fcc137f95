import pytest

import toecrawl
from toecrawl import Processor, Stage
from toecrawl.testing import run_crawl, run_processor


class Words(Processor):
    class Settings(Processor.Settings):
        minimum: int = 0

    def should_process(self, curi):
        return curi.is_html

    async def process(self, curi):
        words = curi.dom.text_content().split()
        self.state["pages"] = self.state.get("pages", 0) + 1
        if len(words) >= self.settings.minimum:
            curi.emit("words", {"url": curi.url, "words": words})


def test_items_are_as_a_crawl_would_write_them():
    result = run_processor(Words(), "<meta charset=gbk><p>手机 论坛".encode("gbk"), url="http://a.test")
    assert result.items["words"] == [{"url": "http://a.test/", "words": ["手机", "论坛"], "pass": 1}]


def test_settings_and_should_process_are_obeyed():
    assert run_processor(Words(minimum=3), "<p>two words").items["words"] == []
    assert run_processor(Words(), "two words", headers={"content-type": "text/plain"}).state == {}


async def test_state_is_handed_from_page_to_page_even_in_an_async_test():
    assert run_processor(Words(), state=run_processor(Words()).state).state == {"pages": 2}


def test_a_post_processor_sees_the_pages_links():
    class DropAds(Processor):
        stage = Stage.POSTPROCESS

        async def process(self, curi):
            curi.links = [link for link in curi.links if "/ad" not in link.url]

    result = run_processor(DropAds(), '<a href="/ad"></a><a href="/news"></a>')
    assert [link.url for link in result.links] == ["https://example.org/news"]


def test_a_prefetch_processor_sees_no_response():
    class Guard(Processor):
        stage = Stage.PREFETCH

        async def process(self, curi):
            curi.finish(reason=f"{curi.status} {curi.body} {curi.data}")

    curi = run_processor(Guard(), b"unseen", data={"a": 1}).curi
    assert (curi.status, curi.reason) == (toecrawl.Status.BLOCKED, "0 b'' {'a': 1}")


class Noting(Words):
    async def open(self):
        self.calls = ["open"]

    async def committed(self, batch):
        self.calls.append((batch.statuses, list(batch.items)))

    async def pass_ended(self, complete):
        self.emit("totals", {"pages": self.state["pages"]})

    async def close(self):
        self.calls.append("close")


def test_the_hooks_run_in_order():
    result = run_processor(processor := Noting(), status=404)
    assert processor.calls == ["open", ({"https://example.org/": 404}, ["words"]), "close"]
    assert result.items["totals"] == [{"pages": 1, "pass": 1}]


def test_an_error_is_raised_after_close():
    class Broken(Noting):
        async def process(self, curi):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        run_processor(processor := Broken())
    assert processor.calls == ["open", "close"]


def test_committed_cannot_write_state_just_as_in_a_crawl():
    class Late(Processor):
        async def committed(self, batch):
            self.state["late"] = True

    with pytest.raises(RuntimeError, match="can be written only in"):
        run_processor(Late())


def test_every_public_name_is_there():
    assert all(getattr(toecrawl, name) for name in toecrawl.__all__)
    assert not hasattr(toecrawl, "Committer")


class Breaks(Processor):
    def __init__(self, hook):
        super().__init__()
        self.hook = hook

    def _call(self, hook):
        if hook == self.hook:
            raise KeyError(hook)

    async def open(self):
        self._call("open")

    async def process(self, curi):
        self._call("process")

    async def committed(self, batch):
        self._call("committed")

    async def pass_ended(self, complete):
        self._call("pass_ended")

    async def close(self):
        self._call("close")


@pytest.mark.parametrize("hook", ["open", "process", "committed", "pass_ended", "close"])
def test_a_crawl_raises_what_a_processor_raises(hook):
    with pytest.raises(KeyError, match=hook):
        run_crawl([Breaks(hook)], {"/": "home"})


def test_a_crawl_raises_what_a_route_raises():
    with pytest.raises(ZeroDivisionError):
        run_crawl([], {"/": lambda request: 1 / 0})
    with pytest.raises(TypeError, match="a route must give"):
        run_crawl([], {"/": lambda request: None})


async def test_a_crawl_has_the_real_chain_and_any_site():
    class Stock(Processor):
        async def process(self, curi):
            if curi.is_seed:
                answer = await self.fetch(curi, "https://api.example/stock?sku=7", method="POST")
                curi.emit("stock", {"answer": answer.text})
                self.warn("low", "the stock is low")

    async def stock(request):
        return [request.method, request.query]

    routes = {"/": "<title>Shop</title><a href=/gone>x</a>", "https://api.example/stock": stock}
    result = run_crawl([Stock(), Stock(), "link_graph"], routes)
    assert result.items["stock"] == [{"answer": '["POST", {"sku": "7"}]', "pass": 1}] * 2
    assert ("https://example.org/gone", 404) in result.statuses
    assert (result.warnings, result.items["other"]) == (["the stock is low"] * 2, [])


def test_a_crawl_says_that_a_limit_ended_it():
    routes = {"/": lambda request: f"<a href='/?n={request.query.get('n', '')}1'>x</a>"}
    (warning,) = run_crawl([], routes, job={"limits": {"max_documents": 3}}).warnings
    assert "after 3 documents" in warning


class Pager(Processor):
    def __init__(self, method):
        super().__init__()
        self.method = method

    async def process(self, curi):
        curi.add_link("/api", method=self.method, body=curi.request_body + b".")


def test_paging_that_max_hops_cuts_off_is_warned_of():
    (warning,) = run_crawl([Pager("POST")], {"/": "home", "/api": {}}).warnings
    assert "Hop.PAGE" in warning


def test_a_link_with_a_body_needs_a_method():
    with pytest.raises(ValueError, match="needs a method"):
        run_crawl([Pager("GET")], {"/": "home"})
