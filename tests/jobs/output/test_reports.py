import asyncio

from support.crawling import Output, until
from support.plugins import add_service
from support.site import links, redirect, reply, text
from toecrawl.cli.summary import summary
from toecrawl.jobs.output.reports import seed_results


def failures(controller):
    return {seed.url: seed.failure for seed in seed_results(controller.store, controller.crawl.scope)}


async def test_the_five_reports(serve, crawl):
    robots, page = "User-agent: *\nDisallow: /secret", '<a href="/secret"></a><a href="/a"></a>'
    routes = {"/robots.txt": text(robots), "/": page, "/a": reply("12345"), "/old": redirect("/a")}
    site = serve(routes, host="a.test")
    output = await crawl([site.url(), site.url("/old"), site.url("/gone"), "http://nowhere.invalid/"])
    html, plain = len(page) + 5, len(robots) + len("missing")
    size, unreached = html + plain, output.status("http://nowhere.invalid/")

    assert output.report("seeds") == [
        "[code] [status] [seed] [redirect]",
        f"{unreached} NOTCRAWLED http://nowhere.invalid/",
        f"404 CRAWLED {site.url('/gone')}",
        f"302 CRAWLED {site.url('/old')} {site.url('/a')}",
        f"200 CRAWLED {site.url()}",
    ]
    assert output.report("hosts") == [
        "[#urls] [#bytes] [host] [#robots] [#remaining] [#novel-urls] [#novel-bytes] "
        "[#dup-by-hash-urls] [#dup-by-hash-bytes] [#not-modified-urls] [#not-modified-bytes]",
        f"5 {size} a.test 1 0 5 {size} 0 0 0 0",
        "0 0 nowhere.invalid 0 0 0 0 0 0 0 0",
    ]
    assert output.report("mimetype") == [
        "[#urls] [#bytes] [mime-types]",
        f"3 {html} text/html",
        f"2 {plain} text/plain",
    ]
    header, first, *rest = output.report("responsecode")
    assert (header, first) == ("[#urls] [rescode]", "3 200")
    assert sorted(rest) == sorted(["1 302", "1 404", "1 -9998", f"1 {unreached}"])
    facts = dict(line.split(": ") for line in output.report("crawl"))
    assert all(facts.pop(timed) for timed in ("duration", "URIs/sec", "KB/sec"))
    assert facts == {
        "crawl name": "test",
        "crawl status": "Finished",
        "seeds crawled": "3",
        "seeds uncrawled": "1",
        "hosts visited": "1",
        "URIs processed": "7",
        "URI successes": "5",
        "URI failures": "1",
        "URI disregards": "1",
        "novel URIs": "5",
        "total crawled bytes": f"{size} ({size} B)",
        "novel crawled bytes": f"{size} ({size} B)",
    }


async def test_reports_at_a_limit_show_what_remains(serve, crawl):
    output = await crawl(serve({"/": links("/a", "/b")}).url(), limits={"max_documents": 1})
    assert "crawl status: Finished - reached limits.max_documents" in output.report("crawl")
    assert output.report("hosts")[1].split()[4] == "2"


async def test_a_seeds_failure_is_found_at_the_end_of_its_redirects(serve, opened):
    routes = {"/ok": "", "/1": redirect("/gone"), "/2": redirect("/x.zip"), "/3": redirect("/4"), "/4": redirect("/3")}
    site, found = serve(routes), {}
    controller = opened([site.url(path) for path in ("/ok", "/1", "/2", "/3")], scope={"skip_suffixes": [".zip"]})
    add_service(controller, ended=lambda: found.update(failures(controller)))
    await controller.run()
    assert found[site.url("/ok")] == ""
    assert found[site.url("/1")] == f"it redirects to {site.url('/gone')}: HTTP 404 Not Found"
    assert found[site.url("/2")] == f"it redirects to {site.url('/x.zip')}: it is out of scope"
    assert found[site.url("/3")].endswith("the redirects go round in a loop")


async def test_a_lossy_seen_filter_is_owned_up_to(serve, opened):
    site, lines = serve({"/": links(*(f"/{number}" for number in range(60))), "*": ""}), []
    controller = opened(site.url(), frontier={"seen": {"use": "bloom", "bits": 64, "hashes": 1}})
    add_service(controller, ended=lambda: lines.extend(summary(controller)))
    totals = await controller.run()
    report = Output(controller.crawl.folder).report("crawl")
    assert totals.probably_skipped and totals.seen_warning
    assert f"URIs probably skipped: {totals.probably_skipped}" in report
    assert f"seen filter warning: {totals.seen_warning}" in report
    assert any(line.split()[:3] == ["Probably", "skipped", str(totals.probably_skipped)] for line in lines)
    assert any(line.endswith(totals.seen_warning) for line in lines)


async def test_a_seed_that_redirects_to_a_linked_page_has_not_failed_under_any_filter(serve, opened):
    routes = {"/": links("/page"), "/page": "", "/moved": redirect("/page"), "/zip": redirect("/x.zip")}
    site, found = serve(routes), {}
    for paths in (["/"], ["/", "/moved", "/zip"]):
        controller = opened(list(map(site.url, paths)), frontier={"seen": "md5"}, scope={"skip_suffixes": [".zip"]})
        add_service(controller, ended=lambda controller=controller: found.update(failures(controller)))
        await controller.run()
    assert found[site.url("/moved")] == ""
    assert found[site.url("/zip")].endswith("it is out of scope")


async def test_a_stop_does_not_wait_for_long_reports(serve, crawl, opened, monkeypatch, caplog):
    monkeypatch.setattr("toecrawl.jobs.output.reports.LISTING_SECONDS", -1)
    site = serve({"/": links("/a", "/b", "/c"), "*": ""})
    output = await crawl(site.url(), limits={"max_documents": 1})
    assert len(output.report("seeds")) == 2
    controller = opened(site.url(), politeness={"min_delay": 600})
    running = asyncio.create_task(controller.run())
    await until(lambda: controller.statistics.documents == 2)
    controller.stop()
    await running
    assert "the seeds report is left out, as it would take too long" in caplog.text
    written = {path.name.partition("-")[0] for path in (controller.crawl.folder / "reports").iterdir()}
    assert written == {"crawl", "traps", "warnings", "mimetype", "responsecode"}
    assert "crawl status: Stopped" in output.report("crawl")
    assert not [line for line in output.report("crawl") if line.startswith(("seeds", "hosts"))]


async def test_the_summary_searches_only_so_many_seeds(serve, opened, monkeypatch):
    monkeypatch.setattr("toecrawl.cli.summary._SEARCHED_SEEDS", 3)
    site, lines = serve({"/ok": ""}), []
    controller = opened([site.url(f"/{name}") for name in ("a", "b", "c", "d", "ok")])
    add_service(controller, ended=lambda: lines.extend(summary(controller)))
    await controller.run()
    assert "3 of the first 3 seeds; the seeds report covers them all" in map(str.strip, lines)
