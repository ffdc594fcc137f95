"""The completeness report, and `patch`."""

import asyncio
import gzip
import re
import subprocess
import threading
import time
from collections import Counter

import pytest

from support.crawling import COMMAND, Output, loopback_resolver, order, toecrawl, until, write_job
from support.site import in_turn, links, raw, redirect, reply, text
from toecrawl import open_crawl
from toecrawl.engine.errors import CrawlError
from toecrawl.frontier.politeness import HostThrottles
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.launch import patch as patching
from toecrawl.jobs.output.archive.completeness import write_completeness
from toecrawl.jobs.output.archive.extent import measure
from toecrawl.jobs.output.archive.gaps import find_gaps
from toecrawl.jobs.output.archive.verify import verify
from toecrawl.jobs.state.snapshots import read_snapshot

IMAGE, BUSY = reply(b"GIF89a", "image/gif"), text("busy", status=503)
ONE_TRY = {"max_retries": 0, "retry_delay": 0.001}


def no_fault(*fault):
    pytest.fail(str(fault))


def crawl(folder, seeds, again=False, resolver=loopback_resolver, **settings):
    job = order(seeds, **{"fetch": ONE_TRY, **settings})
    controller = open_crawl(job, folder, again=again, resolver=resolver)
    asyncio.run(controller.run())
    return controller


def patch(folder, resolver=loopback_resolver, meanwhile=lambda: None):
    with find_gaps(extent := measure(CrawlFolder(folder)), no_fault) as gaps:
        meanwhile()
        asyncio.run((done := patching.Patch(extent, gaps, resolver)).run())
    assert not done.is_stopped
    verify(measure(CrawlFolder(folder)), no_fault)
    return done.tries


def report(folder, site):
    with find_gaps(measure(CrawlFolder(folder)), no_fault) as gaps:
        write_completeness(CrawlFolder(folder), gaps)
    return [line.replace(site.url(""), "") for line in Output(folder).report("completeness")]


def doubled(folder):
    counts = Counter(record.url for record in Output(folder).records() if record.block.startswith(b"HTTP/1.1 200"))
    return [url for url, count in counts.items() if count > 1]


def test_the_report_and_a_patch(serve, tmp_path):
    site = serve(
        {
            "/robots.txt": text("User-agent: *\nDisallow: /a/secret"),
            "/a/": "<img src=gone.gif><img src=secret.gif><img src=hop.gif><img src=x.bmp><img src=ok.gif>"
            "<link rel=stylesheet href=busy.css><a href=two></a><a href=dead></a><a href=busy></a><a href=loop></a>"
            "<a href=cut></a><a href=/outside></a><a href=secret></a>",
            "/a/two": "<img src=gone.gif><a href=dead></a>",
            "/a/hop.gif": redirect("/a/busy.gif"),
            "/a/loop": redirect("/a/loop"),
            "/a/ok.gif": IMAGE,
            "/a/busy.gif": in_turn(BUSY, IMAGE),
            "/a/busy.css": in_turn(BUSY, reply("p { background: url(new.gif) }", "text/css")),
            "/a/busy": in_turn(BUSY, reply("<img src=new2.gif><img src=ok.gif><a href=later></a>")),
            "/a/cut": in_turn(raw(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"), reply("whole")),
            "/a/new.gif": redirect("/a/new3.gif"),
            **dict.fromkeys(["/a/new2.gif", "/a/new3.gif"], IMAGE),
            "/b/": "fine",
            "/c/": in_turn(BUSY, reply("back")),
        }
    )
    folder, seeds = tmp_path / "out", [site.url(f"/{name}/") for name in "abc"]
    crawl(folder, seeds, scope={"skip_suffixes": [".bmp"]})
    warning, out_of_scope, refused, next_step, *lines = report(folder, site)
    assert next_step.startswith(f"The settings are in {folder}/job.yaml")
    assert warning.startswith("Warning: a seed gave no link to follow")
    assert (out_of_scope[:15], refused[:15]) == ("Left out: 1 URL", "Left out: 1 URL")
    assert lines == [
        "/a/ 3 URLs archived, 5 missing embeds, 2 failures, 2 broken links, 2 left-out URLs",
        "  missing embed /a/busy.css HTTP 503 Service Unavailable",
        "    on /a/",
        "  missing embed /a/gone.gif HTTP 404 Not Found",
        "    on /a/",
        "    on /a/two",
        "  missing embed /a/hop.gif it redirects to /a/busy.gif: HTTP 503 Service Unavailable",
        "    on /a/",
        "  missing embed /a/secret.gif refused by robots.txt",
        "    on /a/",
        "  missing embed /a/x.bmp turned away by skip_suffixes",
        "    on /a/",
        "  failure /a/busy HTTP 503 Service Unavailable",
        "    on /a/",
        "  failure /a/cut cut short: the connection ended",
        "    on /a/",
        "  broken link /a/dead HTTP 404 Not Found",
        "    on /a/",
        "    on /a/two",
        "  broken link /a/loop its redirects lead nowhere",
        "    on /a/",
        "  left-out URL /a/secret that robots.txt refuses",
        "    on /a/",
        "  left-out URL /outside outside scope.prefixes (by default, the seeds' folders)",
        "    on /a/",
        "/b/ 1 URL archived, no gaps known",
        "/c/ 0 URLs archived, 1 failure",
        "  failure /c/ HTTP 503 Service Unavailable",
    ]

    site.requests.clear()
    assert patch(folder) == {True: 8, False: 2}
    names = ["busy", "busy.css", "busy.gif", "cut", "gone.gif", "new.gif", "new2.gif", "new3.gif"]
    assert sorted(site.pages) == [*(f"/a/{name}" for name in names), "/c/"]
    assert [line for line in report(folder, site) if line.startswith("/")] == [
        "/a/ 9 URLs archived, 3 missing embeds, 2 broken links, 2 left-out URLs",
        "/b/ 1 URL archived, no gaps known",
        "/c/ 1 URL archived, no gaps known",
    ]

    site.requests.clear()
    records = len(Output(folder).records(None))
    assert patch(folder) == {False: 2}
    assert (site.pages, len(Output(folder).records(None))) == (["/a/gone.gif"], records)

    site.requests.clear()
    crawl(folder, seeds, scope={"skip_suffixes": [".bmp"]})
    assert site.pages == ["/a/later"]


@pytest.mark.parametrize(
    "settings",
    [{}, {"frontier": {"queue_policy": "elfhash", "seen": "bloom"}}, {"topic": {"terms": ["x"]}}],
    ids=["plain", "bloom", "topic"],
)
def test_the_queue_that_a_limit_left_stays_as_it_is(serve, tmp_path, monkeypatch, settings):
    monkeypatch.setattr(patching, "AT_ONCE", 2)
    home = "x " + "".join(f"<img src={n}.gif><a href={n}>x</a>" for n in range(5))
    site, folder = serve({"/": home, "*": IMAGE}), tmp_path / "out"
    crawl(folder, site.url(), limits={"max_documents": 1}, **settings)
    assert patch(folder) == {True: 5}
    assert sorted(site.pages) == ["/", *(f"/{n}.gif" for n in range(5))]
    after = read_snapshot(CrawlFolder(folder))
    assert (after.state, after.reason, after.totals.queued) == ("finished", "reached limits.max_documents", 5)
    assert after.totals.pass_ended and not patch(folder)
    crawl(folder, site.url(), **settings)
    assert len(site.pages) == len(set(site.pages)) == 11


def test_a_later_pass_is_patched_with_retries_and_its_delays(serve, tmp_path):
    site = serve({"/": "<img src=a><img src=b>", "/a": in_turn(IMAGE, *[BUSY] * 3, IMAGE), "/b": in_turn(IMAGE, BUSY)})
    settings = {"fetch": {"max_retries": 1, "retry_delay": 0.001}, "politeness": {"min_delay": 0.03}}
    for again in False, True:
        crawl(folder := tmp_path / "out", site.url(), again, **settings)
    site.requests.clear()
    assert patch(folder) == {True: 1, False: 1}
    assert sorted(site.pages) == ["/a", "/a", "/b", "/b"]
    assert all(b.started - a.answered >= 0.029 for a, b in zip(site.requests, site.requests[1:], strict=False))
    assert Output(folder).record(site.url("/a"), "revisit")


def test_a_patch_follows_imports_past_the_limit_on_embeds(serve, tmp_path):
    sheets = {f"/{number}": reply(f"@import '{number + 1}';", "text/css") for number in range(1, 7)}
    cdn = serve({**sheets, "/1": in_turn(BUSY, sheets["/1"]), "/7": reply("", "text/css")}, host="cdn.test")
    crawl(tmp_path, serve({"/": f"<link rel=stylesheet href={cdn.url('/1')}>"}).url())
    patch(tmp_path)
    assert cdn.pages == ["/1", *sheets, "/7"]


def test_robots_txt_and_the_address_guard_bind(serve, tmp_path):
    inner = serve({"*": IMAGE}, address="127.0.0.2", host="inner.test")
    shy = serve({"/robots.txt": text("User-agent: *\nDisallow: /no"), "*": IMAGE})
    site = serve({"/": f"<img src={inner.url('/a')}><img src={shy.url('/no')}><img src={shy.url('/yes')}>"})

    async def resolver(host):
        return ["127.0.0.2"]

    fetch = {**ONE_TRY, "allow_private": ["127.0.0.1"]}
    crawl(folder := tmp_path / "out", site.url(), resolver=resolver, fetch=fetch, limits={"max_documents": 1})
    assert patch(folder, resolver) == {True: 1, False: 2}
    assert (inner.requests, shy.pages) == ([], ["/yes"])
    assert (Output(folder).status(inner.url("/a")), Output(folder).status(shy.url("/no"))) == (-5001, -9998)


def test_a_crawl_that_ran_while_the_archive_was_read_is_noticed(serve, tmp_path):
    site, folder = serve({"/": "<img src=a>", "/a": IMAGE}), tmp_path / "out"
    crawl(folder, site.url(), limits={"max_documents": 1})
    with pytest.raises(CrawlError, match="run this again"):
        patch(folder, meanwhile=lambda: crawl(folder, site.url()))
    assert not patch(folder) and site.pages == ["/", "/a"]


def test_a_killed_patch_loses_and_doubles_nothing(serve, tmp_path):
    is_up, held = threading.Event(), threading.Event()

    async def image(request):
        if not is_up.is_set():
            return raw()
        if len(site.requests) == 8 and not held.is_set():
            held.set()
            await asyncio.sleep(30)
        return IMAGE

    site = serve({"/": "<a href=page></a>" + "".join(f"<img src={n}>" for n in range(12)), "*": image})
    site.routes["/page"], folder = links("more"), tmp_path / "out"
    job = write_job(tmp_path / "a.yaml", site.url(), fetch=ONE_TRY, limits={"max_documents": 2})
    asyncio.run(open_crawl(job, folder).run())
    site.requests.clear()
    is_up.set()

    with subprocess.Popen([*COMMAND, "patch", folder]) as process:
        assert held.wait(60)
        deadline = time.monotonic() + 30
        while not list(folder.glob("warcs/*.open")) and time.monotonic() < deadline:
            time.sleep(0.01)
        process.kill()
    for path in *folder.glob("warcs/*.open"), folder / "logs/crawl.log":
        with path.open("ab") as file:
            file.write(b"\x1f\x8b\x08 a torn tail")
    extent = measure(CrawlFolder(folder))
    assert verify(extent, no_fault).records and extent.uncommitted

    done = toecrawl("patch", folder)
    assert done.returncode == 0 and "1 URL still queued; in the rest, no gaps known.\nStill queued" in done.stdout, done
    assert "/more" not in site.pages and doubled(folder) == []
    assert read_snapshot(CrawlFolder(folder)).totals.queued == 1


def rotate(folder, suffix):
    for log in list(folder.glob("logs/*.log")):
        pack = gzip.compress if suffix.endswith(".gz") else bytes
        log.with_name(log.name + suffix).write_bytes(pack(log.read_bytes()))
        log.unlink()


def test_rotated_logs_are_read(serve, tmp_path):
    site = serve({"/": "<img src=a><a href=two></a>", "/two": "<img src=a>", "/a": IMAGE, "/down": raw()})
    folder, seeds = tmp_path / "out", [site.url(), site.url("/down")]
    crawl(folder, seeds, limits={"max_documents": 2})
    rotate(folder, ".2.gz")
    crawl(folder, seeds)
    rotate(folder, "-20270101")
    assert report(folder, site)[:2] == ["/ 3 URLs archived, nothing missing", "/down 0 URLs archived, 1 failure"]
    site.routes["/down"] = "up"
    assert patch(folder) == {True: 1}
    assert doubled(folder) == []


@pytest.mark.parametrize("is_all_lost", [False, True])
def test_records_stand_in_for_lost_lines_and_the_loss_is_told(serve, tmp_path, is_all_lost):
    site = serve({"/": "<img src=a><a href=two></a>", "/two": "<img src=a>", "/a": IMAGE})
    crawl(folder := tmp_path / "out", site.url(), limits={"max_documents": None if is_all_lost else 2})
    (folder / "logs/crawl.log").unlink()
    crawl(folder, site.url())
    loss, *rest = report(folder, site)
    assert f"has lost {3 + is_all_lost} lines" in loss and loss.endswith("--again")
    assert rest == ["/ 3 URLs archived, no gaps known"]
    assert not patch(folder)


def test_a_patch_of_a_later_pass_keeps_the_pass_of_its_hosts_and_says_what_it_waits_for(serve, tmp_path, monkeypatch):
    site, folder = serve({"/": "<img src=a>", "/a": raw()}), tmp_path / "out"
    for again in False, True:
        crawl(folder, site.url(), again)
    write_job(folder / "job.yaml", site.url(), fetch={"max_retries": 1, "retry_delay": 600})
    passes, make = [], HostThrottles.__init__
    monkeypatch.setattr(HostThrottles, "__init__", lambda *given: passes.append(given[-1]) or make(*given))

    async def watch(patch):
        running = asyncio.create_task(patch.run())
        await until(lambda: "to retry" in patch.outlook())
        outlook = patch.outlook()
        patch.stop()
        await running
        return outlook

    with find_gaps(extent := measure(CrawlFolder(folder)), no_fault) as gaps:
        outlook = asyncio.run(watch(patching.Patch(extent, gaps, loopback_resolver)))
    assert re.match(r"1 left in the queue; .*to retry; next is \S+ at \d\d:\d\d:\d\d", outlook)
    assert passes == [2, 2]
