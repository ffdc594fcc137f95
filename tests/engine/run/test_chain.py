"""What a processor can do to a URI, and what happens when it raises."""

import asyncio
import sys
from dataclasses import dataclass

import pytest

from support.plugins import plugin
from support.site import links, redirect, reply, text
from toecrawl import CrawlError, Hop, Link, Stage


def raise_value_error():
    raise ValueError("two\nlines")


async def await_something_cancelled():
    future = asyncio.get_running_loop().create_future()
    future.cancel()
    await future


@pytest.mark.parametrize("stage", Stage)
async def test_what_a_raising_processor_staged_is_dropped(serve, crawl, stage, caplog):
    site = serve({"/": links("/bad"), "/bad": links("/next"), "/next": "x"})

    def stage_and_raise(self, curi):
        curi.emit("dropped", {})
        curi.annotate("dropped")
        curi.add_link("/dropped")
        curi.results[int] = self.state["dropped"] = 1
        curi.finish(-5002)
        raise_value_error()

    def report(self, curi):
        curi.emit("seen", {"url": curi.url, "results": len(curi.results)})

    def count_state(self):
        self.emit("state", dict(self.state))

    faulty = plugin("faulty", stage, stage_and_raise, close=count_state) | {"when": "/bad"}
    output = await crawl(site.url(), processors=[faulty, plugin("report", Stage.POSTPROCESS, report)])
    line, went_on = output.line(site.url("/bad")), stage > Stage.FETCH
    assert (line[1], "dropped" in line[11], "err=ValueError" in line[11]) == ("200" if went_on else "-5", False, True)
    assert (site.url("/bad") in [record.url for record in output.records()]) == went_on
    assert ({"url": site.url("/bad"), "results": 0, "pass": 1} in output.items("seen")) == went_on
    assert site.pages == ["/", "/bad", "/next"][: 3 if went_on else stage]
    assert (output.items("dropped"), output.items("state")) == ([], [{"pass": 1}])
    assert output.controller.statistics.processor_errors == {"faulty": 1}
    message = f"faulty failed on {site.url('/bad')}: ValueError: two\\nlines"
    assert message in caplog.text
    assert message in (output.folder / "logs/errors.log").read_text()


@pytest.mark.parametrize("stage", [Stage.PREFETCH, Stage.EXTRACT])
@pytest.mark.parametrize("fault", [await_something_cancelled, sys.exit])
async def test_a_stray_cancellation_or_exit_is_an_error_like_any(serve, crawl, stage, fault):
    site = serve({"/": links("/bad", "/next"), "*": "x"})
    faulty = plugin("faulty", stage, lambda self, curi: fault()) | {"when": "/bad"}
    output = await crawl(site.url(), toe_threads=1, processors=[faulty])
    assert output.status(site.url("/bad")) == (-5 if stage is Stage.PREFETCH else 200)
    assert output.status(site.url("/next")) == 200
    assert output.controller.statistics.processor_errors == {"faulty": 1}


async def test_a_processor_that_cancels_its_toe_fails_the_crawl(serve, crawl):
    async def cancel(self, curi):
        asyncio.current_task().cancel()
        await asyncio.sleep(0)

    site = serve({"/": "x"})
    with pytest.raises(CrawlError, match=r"toe \d+ was cancelled"):
        await crawl(site.url(), processors=[plugin("cancel", Stage.EXTRACT, cancel)])


async def test_a_guard_whose_should_process_raises_does_not_fail_open(serve, crawl):
    site = serve({"/": links("/bad")})
    guard = plugin("guard", Stage.PREFETCH, should_process=lambda self, curi: 1 / 0) | {"when": "/bad"}
    output = await crawl(site.url(), processors=[guard])
    assert (output.status(site.url("/bad")), site.pages) == (-5, ["/"])


async def test_a_critical_processor_fails_the_crawl_and_its_page_stays_queued(serve, crawl):
    site = serve({"/": links("/bad"), "/bad": "x"})
    writer = plugin("writer", Stage.WRITE, lambda self, curi: raise_value_error(), critical=True) | {"when": "/bad"}
    with pytest.raises(CrawlError, match=r"writer failed on .*/bad: ValueError"):
        await crawl(site.url(), processors=[writer])
    output = await crawl(site.url())
    assert output.record(site.url())
    assert output.record(site.url("/bad"))


def edit(**fields):
    return lambda curi: [setattr(curi.links[0], name, value) for name, value in fields.items()]


BAD_LINKS = {
    "text": lambda curi: curi.links.append("/a"),
    "no list": lambda curi: setattr(curi, "links", None),
    "relative": lambda curi: curi.links.append(Link("/a")),
    "ftp": edit(url="ftp://a.test/"),
    "no url": edit(url=None),
    "priority": edit(priority="high"),
    "hop": edit(hop="L\nL"),
    "prerequisite": edit(hop=Hop.PREREQUISITE),
    "data": edit(data={"a": object()}),
    "data keys": edit(data={1: 2}),
}


async def test_a_bad_link_is_the_error_of_the_processor_that_made_it(serve, crawl):
    site = serve({"/": links("/next"), "/next": "x"})
    plugins = [
        plugin(f"bad{number}", Stage.POSTPROCESS, lambda self, curi, spoil=spoil: spoil(curi)) | {"when": "/$"}
        for number, spoil in enumerate(BAD_LINKS.values())
    ]
    output = await crawl(site.url(), processors=plugins)
    assert output.controller.statistics.processor_errors == {each["name"]: 1 for each in plugins}
    assert (site.pages, output.line(site.url("/next"))[4]) == (["/", "/next"], "L")


async def test_links_can_be_added_dropped_and_rewritten(serve, crawl):
    def change(self, curi):
        curi.links = (link for link in curi.links if "drop" not in link.url)
        curi.links = [*curi.links, Link(site.url("/a b#part"))]
        curi.links[0].url += "?print=1"
        assert curi.add_link("added")
        assert not any(map(curi.add_link, ["mailto:a@a.test", "http://[", "javascript:void(0)"]))

    site = serve({"/": links("/kept", "/drop")})
    await crawl(site.url(), processors=[plugin("change", Stage.EXTRACT, change) | {"when": "/$"}])
    assert site.pages == ["/", "/kept?print=1", "/a%20b", "/added"]


@pytest.mark.parametrize("stage", [Stage.PREFETCH, Stage.EXTRACT])
async def test_finish_ends_the_chain(serve, crawl, stage):
    def block(self, curi):
        curi.emit("blocked", {})
        curi.finish(-5002, "not today, \udcff")

    site = serve({"/": links("/bad"), "/bad": links("/next")})
    output = await crawl(site.url(), processors=[plugin("block", stage, block) | {"when": "/bad"}])
    line = output.line(site.url("/bad"))
    assert (line[1], line[11], len(output.items("blocked"))) == ("-5002", "not_today_\\udcff", 1)
    assert site.pages == (["/"] if stage is Stage.PREFETCH else ["/", "/bad"])
    assert site.url("/bad") not in [record.url for record in output.records()]


async def test_respond_stands_in_for_http(serve, crawl):
    def answer(self, curi):
        curi.respond(200, {"Content-Type": "text/html"}, b"<a href=/real>x</a>")

    site = serve({"/real": "x"})
    cache = plugin("cache", Stage.FETCH, answer) | {"before": "http", "when": "/$"}
    output = await crawl(site.url(), processors=[cache])
    assert site.pages == ["/real"]
    assert output.record(site.url()).block.endswith(b"\r\n\r\n<a href=/real>x</a>")


async def test_a_status_without_a_response_is_not_a_fetch(serve, crawl):
    fetcher = plugin("fetcher", Stage.FETCH, lambda self, curi: setattr(curi, "status", 200))
    with pytest.raises(CrawlError, match="no seed could be fetched"):
        await crawl(serve().url(), processors=[{"use": "http", "enabled": False}, fetcher])


async def test_results_reach_later_processors(serve, crawl):
    @dataclass
    class Title:
        text: str

    def find(self, curi):
        curi.results[Title] = Title(curi.dom.findtext(".//title"))

    use = plugin("use", Stage.POSTPROCESS, lambda self, curi: curi.emit("titles", {"is": curi.results[Title].text}))
    site = serve({"/": reply("<title>手机</title>".encode("gbk"), "text/html; charset=gbk")})
    output = await crawl(site.url(), processors=[use, plugin("find", Stage.EXTRACT, find)])
    assert output.items("titles") == [{"is": "手机", "pass": 1}]


async def test_emit_refuses_what_is_no_line_of_a_named_file(serve, crawl):
    bad = [
        ("../up", {}),
        ("Caps", {}),
        ("", {}),
        ("a\n", {}),
        ("a", {"x": object()}),
        ("a", [1]),
        ("a", {"": "\udcff"}),
    ]

    def emit(self, curi):
        for name, item in bad:
            with pytest.raises((ValueError, TypeError)):
                curi.emit(name, item)
        curi.emit("good_1", {"text": curi.dom.xpath("//p/text()")[0], "nan": float("nan")})

    output = await crawl(serve({"/": "<p>a\nb"}).url(), processors=[plugin("emit", Stage.EXTRACT, emit)])
    assert [path.name for path in output.folder.glob("items/*")] == ["good_1.jsonl"]
    assert output.items("good_1") == [{"text": "a\nb", "nan": None, "pass": 1}]


def login(needed_by):
    def process(self, curi):
        if "token" not in self.state and curi.asked_by != self.name and needed_by(curi):
            curi.require("/login", {"user": "a"})

    def prerequisite_fetched(self, curi):
        if curi.redirect:
            curi.require(curi.redirect, curi.data)
        else:
            self.state["token"] = curi.text
            curi.emit("logins", {"status": curi.status, "text": curi.text, **curi.data})

    return plugin("login", Stage.PREFETCH, process, prerequisite_fetched=prerequisite_fetched)


async def test_a_prerequisite_is_fetched_once_before_all_that_require_it(serve, crawl):
    site = serve({"/login": redirect("/token"), "/token": text("secret"), "*": "x"})
    seeds, processor = [site.url(f"/{number}") for number in range(9)], login(lambda curi: not curi.is_prerequisite)
    output = await crawl(seeds, processors=[processor], frontier={"queue_policy": "elfhash"})
    assert (site.pages[:2], len(site.pages)) == (["/login", "/token"], 11)
    assert output.items("logins") == [{"status": 200, "text": "secret", "user": "a", "pass": 1}]
    assert output.line(site.url("/login"))[4] == "P"
    assert output.controller.statistics.documents == 9


async def test_prerequisites_that_require_each_other_do_not_hang_the_crawl(serve, crawl):
    site = serve({"*": "x"})
    output = await crawl(site.url(), processors=[login(lambda curi: True)])
    assert (output.status(site.url("/login")), output.status(site.url())) == (-62, 200)


async def test_a_prerequisite_that_never_satisfies_is_given_up(serve, crawl):
    site = serve({"/": links("/bad"), "*": "x"})
    greedy = plugin("greedy", Stage.PREFETCH, lambda self, curi: curi.require("/key")) | {"when": "/bad"}
    output = await crawl(site.url(), processors=[greedy])
    assert (output.status(site.url("/bad")), site.asked("/bad")) == (-62, [])


async def test_require_after_prefetch_is_an_error(serve, crawl):
    site = serve({"/": "x"})
    output = await crawl(site.url(), processors=[plugin("late", Stage.EXTRACT, lambda self, curi: curi.require("/a"))])
    assert (output.controller.statistics.processor_errors, site.pages) == ({"late": 1}, ["/"])
