"""The fields processor in real crawls."""

import signal
import subprocess
import threading

import lxml.html

from support.console import Console
from support.crawling import COMMAND, Output, toecrawl, write_job
from support.site import links, redirect, reply
from toecrawl import Processor
from toecrawl.processors.extract.fields import processor
from toecrawl.testing import run_processor

PHONES = {"name": "phones", "url": r"/p\d", "fields": {"title": "h1", "price": {"css": ".price", "type": "number"}}}


def fields(*templates):
    return {"use": "fields", "templates": list(templates)}


def shop(count, broken_from):
    pages = {f"/p{n}": f"<h1>P{n}</h1><b class={'price' if n < broken_from else 'cost'}>{n}</b>" for n in range(count)}
    return {"/": links(*pages), **pages}


async def test_each_template_takes_its_urls_and_names_its_file(serve, crawl):
    site = serve(
        {
            "/": links("/p1", "/p2", "/列表"),
            "/p1": reply("<h1>手机</h1><b class=price>１.２万</b>".encode("gbk"), "text/html; charset=gbk"),
            "/p2": reply("<h1>Not found</h1>", status=404),
            "/%E5%88%97%E8%A1%A8": "<li>a<li>b",
        }
    )
    entries = {"name": "entries", "url": "列表", "each": "li", "fields": {"text": "li"}}
    output = await crawl(site.url(), processors=[fields(PHONES, entries)])
    assert output.items("phones") == [{"url": site.url("/p1"), "title": "手机", "price": 12000, "pass": 1}]
    assert [item["text"] for item in output.items("entries")] == ["a", "b"]


async def test_images_are_fetched_from_anywhere_and_tied_to_their_records(serve, crawl):
    cdn = serve(
        {"/old.jpg": redirect("/new.jpg"), "*": lambda asked: reply(asked.target, "image/jpeg")}, host="cdn.test"
    )
    site = serve(
        {
            "/": links("/p1", "/p2"),
            "/p1": f'<a href="{cdn.url("/big.jpg?v=1")}"></a><p data-zoom="{cdn.url("/shared.jpg")}">',
            "/p2": f'<a href="{cdn.url("/old.jpg")}"></a><p data-zoom="{cdn.url("/shared.jpg")}">',
        }
    )
    wanted = {"big": {"css": "a", "type": "image"}, "more": {"xpath": "//@data-zoom", "type": "image", "all": True}}
    output = await crawl(site.url(), processors=["mirror", fields(PHONES | {"fields": wanted})])
    first, second = sorted(output.items("phones"), key=lambda item: item["url"])
    assert sorted(cdn.pages) == ["/big.jpg?v=1", "/new.jpg", "/old.jpg", "/shared.jpg"]
    assert output.record(first["big"]).block.endswith(b"/big.jpg?v=1")
    assert (output.folder / first["big_file"]).read_text() == "/big.jpg?v=1"
    assert first["more"] == second["more"] == [cdn.url("/shared.jpg")]
    assert [(output.folder / name).read_text() for name in first["more_file"] + second["more_file"]] == [
        "/shared.jpg"
    ] * 2
    (moved,) = output.items("image_redirects")
    assert (moved["url"], moved["image"]) == (second["big"], cdn.url("/new.jpg"))
    assert (output.folder / moved["image_file"]).read_text() == "/new.jpg"


async def test_an_image_that_redirected_before_a_record_named_it(serve, crawl):
    site = serve({"/": "<img src=/a>", "/a": redirect("/b"), "/b": links("/p1"), "/p1": "<img src=/a>"})
    template = PHONES | {"fields": {"photo": {"css": "img", "type": "image"}}}
    output = await crawl(site.url(), processors=[fields(template)])
    assert output.items("phones") == [{"url": site.url("/p1"), "photo": site.url("/a"), "pass": 1}]
    assert output.items("image_redirects") == [{"url": site.url("/a"), "image": site.url("/b"), "pass": 1}]


async def test_no_page_or_url_can_stall_the_crawl(serve, crawl, monkeypatch):
    monkeypatch.setattr(processor, "MAX_SECONDS", 1.0)
    slow = {"/regex": f"<h1>{'a' * 60}!</h1>", "/xpath": "<i></i>" * 4000, f"/{'a' * 60}!": "<h1>aa</h1>"}
    site = serve({"/": links(*slow, "/fine"), **slow, "/fine": "<h1>aa</h1>"})
    wanted = {"a": {"css": "h1", "regex": "^(?:a|aa)+$"}, "b": "//i[count(//i[count(//i) = 0]) > 0]"}
    template = {"name": "x", "url": "/(a|aa)+$|regex|xpath|fine", "fields": wanted}
    output = await crawl(site.url(), processors=[fields(template)])
    assert {item["url"] for item in output.items("x")} == {site.url("/fine"), site.url(f"/{'a' * 60}!")}
    assert output.controller.statistics.processor_errors == {"fields": 2}
    assert "fields.url" in [each.processor for each in output.controller.statistics.warnings.values()]
    assert all(output.record(site.url(target)) for target in slow)
    assert "regex /^(?:a|aa)+$/ ran out of time" in (output.folder / "logs/errors.log").read_text()
    assert (
        f"{site.url('/xpath')}: Unreadable: the templates took too long"
        in (output.folder / "logs/errors.log").read_text()
    )


def test_the_counts_survive_a_kill_and_the_warning_reaches_the_summary_and_the_report(serve, tmp_path):
    routes, reached = shop(30, broken_from=25), threading.Event()

    def hang_once(request):
        delay = 0 if reached.is_set() else 60
        reached.set()
        return reply(routes["/p24"], delay=delay)

    site = serve(routes | {"/p24": hang_once})
    job = write_job(tmp_path / "job.yaml", site.url(), toe_threads=1, processors=[fields(PHONES)])
    with subprocess.Popen([*COMMAND, "crawl", job, "--dir", tmp_path / "out"], stderr=subprocess.DEVNULL) as process:
        assert reached.wait(60)
        process.send_signal(signal.SIGKILL)
    done, output = toecrawl("crawl", job, "--dir", tmp_path / "out"), Output(tmp_path / "out")
    message = "phones.price is empty in the last 5 records, against 0 of 25 before"
    assert f"Warnings            fields: {message}; see {site.url('/p29')}\n" in done.stdout
    assert output.report("warnings")[1:] == [f"fields {site.url('/p29')} {message}"]
    assert [item["title"] for item in output.items("phones")] == [f"P{n}" for n in range(30)]

    write_job(job, site.url(), processors=[fields(PHONES | {"fields": {"title": "h1"}})])
    assert "Warnings" not in toecrawl("crawl", job, "--dir", tmp_path / "out").stdout


def test_the_console_shows_what_a_new_pass_has_lost(serve, tmp_path):
    site = serve(shop(4, broken_from=4))
    with Console(tmp_path) as console:
        console.create("shop", [site.url()], processors=[fields(PHONES)])
        console.act("shop", "start")
        console.wait("shop", "finished")
        site.routes |= shop(4, broken_from=0)
        console.act("shop", "again")
        console.wait("shop", lambda job: job["state"] == "finished" and job["totals"]["pass_number"] == 2)
        panel = lxml.html.fromstring(console.request("GET", "/jobs/shop").text).get_element_by_id("warnings")
    assert panel.get("hidden") is None
    assert (
        f"phones.price is empty in 4 of 4 records, against 0 of 4 in an earlier pass; see {site.url('/p3')}"
        in panel.text_content()
    )


class Grumbler(Processor):
    async def process(self, curi):
        self.warn("replaced", "first")
        self.warn("replaced", f"second\n{curi.url[-1]}")
        self.warn("withdrawn", "never seen")
        self.warn("withdrawn", None)
        if curi.url.endswith("bad"):
            self.warn("dropped", "never seen")
            raise ValueError


async def test_any_processor_can_raise_replace_and_withdraw_warnings(serve, crawl):
    assert run_processor(Grumbler(), "<p>").warnings == ["second\\n/"]
    site = serve({"/": links("/bad"), "/bad": "x"})
    output = await crawl(site.url(), processors=[{"use": Grumbler}])
    assert output.report("warnings") == ["[processor] [example] [warning]", "grumbler - second\\n/"]
