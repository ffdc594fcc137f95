"""What any processor is offered: facts, hooks, reports and secrets."""

import gzip
import hashlib

import pytest

from support.crawling import Output, sha1, toecrawl, write_job
from support.passes import next_pass
from support.plugins import plugin
from support.sample_processors import FILE, Keyed
from support.sharded import Web
from support.site import links, redirect, reply
from toecrawl import JobError, Link, Stage, Status
from toecrawl.engine import uri
from toecrawl.testing import run_processor


async def test_the_facts_of_a_uri(serve, tmp_path, monkeypatch):
    async def note(self, curi):
        before = await self.crawl.read_back(curi.url)
        facts = {name: getattr(curi, name) for name in ("redirect", "pass_number", "payload_size", "previous_digest")}
        whole = hashlib.sha1(b"".join(curi.stream())).hexdigest()
        assert 0 <= self.crawl.clock() - curi.fetched_at < 60 and self.crawl.scratch.is_dir()
        curi.emit("facts", {**facts, "whole": whole, "before": before and before.payload_digest})

    monkeypatch.setattr(uri, "MAX_BODY", 300_000)
    body = b"x" * 400_000
    packed = gzip.compress(body)
    site = serve({"/": redirect("/big"), "/big": reply(packed, "text/plain", headers={"Content-Encoding": "gzip"})})
    for _ in range(2):
        output = await next_pass(tmp_path, site.url(), processors=[plugin("note", Stage.EXTRACT, note)])
    seed, first, _, second = output.items("facts")
    assert (seed["redirect"], first["redirect"]) == (site.url("/big"), "")
    assert (first["payload_size"], first["whole"]) == (len(packed), hashlib.sha1(body).hexdigest())
    assert (first["pass_number"], first["previous_digest"], first["before"]) == (1, "", None)
    assert (second["pass_number"], second["previous_digest"], second["before"]) == (2, sha1(packed), sha1(packed))


async def test_a_dropped_link_is_logged_once_under_its_reason_or_not_at_all(serve, crawl):
    def drop(self, curi):
        advert, quiet, _, kept = curi.links
        curi.drop_links([advert], "advert")
        curi.drop_links([quiet], None)
        curi.links = [kept]

    site = serve({"/": links("/advert", "/quiet", "/filtered", "/kept"), "*": "x"})
    output = await crawl(site.url(), processors=[plugin("drop", Stage.POSTPROCESS, drop) | {"when": "/$"}])
    lines = [line.split()[:2] for line in (output.folder / "logs/scope.log").read_text().splitlines()]
    assert lines == [["advert", site.url("/advert")], ["drop", site.url("/filtered")]]
    assert site.pages == ["/", "/kept"]


async def test_links_that_a_raising_processor_changed_in_place_are_restored(serve, crawl):
    def mark(self, curi):
        for link in curi.links:
            link.data = {"marks": [1]}

    def spoil(self, curi):
        for link in curi.links:
            link.url += "spoilt"
            link.data["marks"].append(2)
        curi.drop_links(curi.links, "spoilt")
        raise ValueError

    steps = {"mark": mark, "spoil": spoil, "data": lambda self, curi: curi.emit("data", curi.data)}
    site = serve({"/": links("/next"), "/next": "x"})
    output = await crawl(site.url(), processors=[plugin(name, Stage.EXTRACT, each) for name, each in steps.items()])
    assert output.items("data")[1] == {"marks": [1], "pass": 1}
    assert output.controller.statistics.rejected == {}


async def test_append_adds_to_a_file_of_the_processors_own(serve, crawl):
    def write(self, curi):
        curi.append("tables/urls.csv", f"{curi.url}\n".encode())
        for path in ("../up/a", "/etc/a", "logs/crawl.log", "state/format", "job.yaml", "a/../b", "a/b.open"):
            with pytest.raises(ValueError, match="folder of the processor's own"):
                curi.append(path, b"x")

    site = serve({"/": links("/a"), "/a": "x"})
    output = await crawl(site.url(), processors=[plugin("write", Stage.WRITE, write, critical=True)])
    assert (output.folder / "tables/urls.csv").read_text().split() == [site.url(), site.url("/a")]


async def test_the_hooks_around_a_uri_see_it_whatever_becomes_of_it(serve, crawl):
    def before_fetch(self, curi):
        if "refused" in curi.url:
            curi.finish(Status.TRAP, "no")
        elif "broken" in curi.url:
            raise ValueError

    def uri_finished(self, curi):
        curi.emit("ended", {"status": curi.status})
        assert curi.status != Status.TRAP

    site = serve({"/": links("/refused", "/broken"), "*": "x"})
    hooks = plugin("hooks", Stage.POSTPROCESS, before_fetch=before_fetch, uri_finished=uri_finished)
    output = await crawl(site.url(), processors=[hooks])
    assert site.pages == ["/"] and output.status(site.url("/refused")) == Status.TRAP
    assert [item["status"] for item in output.items("ended")] == [404, 200, Status.PROCESSOR_FAILED]
    assert output.controller.statistics.processor_errors == {"hooks": 2}


async def test_a_plugin_may_use_the_names_of_hooks_and_facts_for_things_of_its_own(serve, crawl, caplog):
    async def before_fetch(self, curi):
        return "helper"

    async def process(self, curi):
        curi.fetched_at = curi.payload_size = curi.emitted_items = await self.before_fetch(curi)
        curi.emit("own", {"value": curi.fetched_at})

    members = {"before_fetch": before_fetch, "uri_finished": lambda self: 1 / 0, "report_lines": []}
    own = plugin("own", Stage.PREFETCH, process, **members)
    site = serve({"/": "x"})
    output = await crawl(site.url(), processors=[own])
    assert output.status(site.url()) == 200 and output.controller.statistics.processor_errors == {}
    assert output.items("own")[-1] == run_processor(own["use"]()).items["own"][0] == {"value": "helper", "pass": 1}
    warnings = [message for message in caplog.messages if "hook" in message]
    assert [warning.split()[0] for warning in warnings] == [f"own.{name}" for name in members]
    assert "`def before_fetch(self, curi)`, without `async`" in warnings[0]


async def test_a_link_is_checked_however_it_was_changed(serve, crawl):
    def retype(self, curi):
        curi.links[0].hop = "L"
        curi.results[Link] = curi.links[0]

    def spoil(self, curi):
        if Link in curi.results:
            curi.emit("hops", {"name": curi.results[Link].hop.name})
            curi.results[Link].url = None

    site = serve({"/": links("/next"), "/next": "x"})
    retyping = plugin("retype", Stage.EXTRACT, retype) | {"when": "/$"}
    output = await crawl(site.url(), processors=[retyping, plugin("spoil", Stage.EXTRACT, uri_finished=spoil)])
    assert output.items("hops")[0]["name"] == "LINK"
    assert site.pages == ["/", "/next"] and "err=" in output.line(site.url())[11]


async def test_a_processor_orders_the_unvisited_urls_or_leaves_them_out(serve, tmp_path):
    site = serve({"/": links("/a", "/b", "/c"), "*": "x"})
    await next_pass(tmp_path, site.url())
    site.routes["/"], priorities = "no links", {"a": -5, "b": None, "c": 5}
    chooser = plugin("chooser", Stage.EXTRACT, recrawl_priority=lambda self, url, status: priorities[url[-1]])
    await next_pass(tmp_path, site.url(), processors=[chooser])
    assert site.pages[4:] == ["/", "/c", "/a"]


@pytest.mark.parametrize("processes", [1, 2])
async def test_a_report_a_line_in_why_and_merged_state(serve, crawl, processes):
    web = Web(serve, pages=3)
    output = await crawl(web.seed, processes=processes, processors=[f"{FILE}:Hosts"], **web.settings)
    by_weight = sorted(web.hosts, key=lambda host: -int(host[4:-5]))
    assert output.report("hosts-processor") == ["[#pages] [host]", *(f"3 {host}\\n" for host in by_weight)]
    assert output.report("hosts")[0].startswith("[#urls]")
    assert f"hosts       {18 // processes} pages here" in toecrawl("why", output.folder, web.seed).stdout
    summary = toecrawl("crawl", output.folder).stdout
    assert f"Hosts               host {by_weight[0]}" in summary and "more, in the hosts-processor report" in summary
    resharded = toecrawl("reshard", output.folder, 3)
    assert resharded.returncode == 0 and "dropped" not in resharded.stdout
    assert "18 pages here" in toecrawl("why", output.folder, web.seed).stdout


async def test_a_report_that_raises_costs_only_itself(serve, crawl, caplog):
    broken = plugin("broken", Stage.EXTRACT, report_lines=lambda self: 1 / 0)
    output = await crawl(serve({"/": "x"}).url(), processors=[broken])
    assert "broken.report_lines failed: ZeroDivisionError" in caplog.text
    assert output.report("crawl") and not list(output.folder.glob("reports/broken*"))


def test_a_secret_is_checked_with_the_job_and_stays_out_of_the_folder(serve, tmp_path, monkeypatch):
    def run(key):
        processors = [{"use": f"{FILE}:Keyed", "keys": [key]}]
        return toecrawl("crawl", write_job(tmp_path / "j.yaml", seed, processors=processors), "--dir", tmp_path / "out")

    seed = serve({"/": "x"}).url()
    refusal = run("key-7f3a9c21d").stderr
    assert "j.yaml:6" in refusal and "write ${NAME}" in refusal and "7f3a9c21d" not in refusal
    assert "processors[0].keys[0]: the environment variable SOME_KEY is not set" in run("${SOME_KEY}").stderr
    monkeypatch.setenv("SOME_KEY", "key-7f3a9c21d")
    assert run("${SOME_KEY}").returncode == 0
    assert Output(tmp_path / "out").items("lengths")[0]["length"] == 13
    assert not any(b"7f3a9c21d" in path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file())
    monkeypatch.delenv("SOME_KEY")
    with pytest.raises(JobError, match="SOME_KEY is not set"):
        run_processor(Keyed(keys=["${SOME_KEY}"]))
