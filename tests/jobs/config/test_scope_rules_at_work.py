"""`scope.rules` in real crawls."""

import asyncio
import shutil
from pathlib import Path

import pytest

from support.crawling import Output, loopback_resolver, toecrawl, until, write_job
from support.site import links, raw, redirect, reply, text
from toecrawl import ScopeRule, open_crawl
from toecrawl.jobs.config.editor_check import check_with_plugins, check_without_plugins
from toecrawl.jobs.effects import FrontierEffects
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.launch.offline_query import answer_offline
from toecrawl.jobs.rpc import ask, request_line, result_of
from toecrawl.jobs.views import Explanation

EXAMPLE = Path(__file__).parents[3] / "examples/recent_years.py"
OK = b"HTTP/1.1 200 OK\r\n"


async def why(folder, url):
    return result_of(await answer_offline(CrawlFolder(folder), request_line("why", {"url": url})), Explanation)


def turned_away(output):
    return {line.split()[1]: line.split()[0] for line in (output.folder / "logs/scope.log").read_text().splitlines()}


@pytest.mark.parametrize("headers", [{}, {"Cookie": "${SESSION}"}], ids=["plain", "logged in"])
async def test_a_download_is_broken_off_once_it_is_ruled_out(serve, crawl, monkeypatch, headers):
    """The unwanted responses never end, so a crawl that waited for them would log a timeout."""
    monkeypatch.setenv("SESSION", "id=0123456789abcdef")
    chunk = b"258\r\n" + b'<a href="/never">'.ljust(600) + b"\r\n"
    routes = {
        "/film": raw(OK + b"Content-Type: Video/MP4\r\n\r\n", then="keep"),
        "/declared": raw(OK + b"Content-Length: 1001\r\n\r\n", then="keep"),
        "/chunked": raw(
            OK + b"Content-Type: text/html\r\nTransfer-Encoding: chunked\r\n\r\n", chunk, chunk, then="keep"
        ),
        "/whole": text("x" * 1001),
        "/fits": text("x" * 1000),
        "/wanted/film": reply("x" * 2000, "video/mp4"),
        "/moved": reply("x" * 2000, status=302, headers={"Location": "/fits"}),
    }
    site = serve({**routes, "/": links(*routes, "#" * 1000), "/robots.txt": text("#" * 2000)})
    rules = [
        {"use": "content_type", "decision": "reject", "patterns": ["^video/"], "name": "films"},
        {"use": "max_size", "limit": "1kB"},
        {"use": "regex", "decision": "accept", "patterns": ["/wanted/"]},
    ]
    output = await crawl(site.url(), scope={"rules": rules}, fetch={"idle_timeout": 5, "headers": headers})
    refused = {line[3]: line[-1] for line in output.log if line[1] == "-5000"}
    assert refused == {site.url("/film"): "films"} | {
        site.url(path): "max_size" for path in ("/declared", "/chunked", "/whole")
    }
    kept = {site.url(path) for path in ("/", "/robots.txt", "/fits", "/wanted/film", "/moved")}
    assert {record.url for record in output.records(None)} - {None} == kept
    assert sorted(site.pages) == sorted(["/", *routes])
    answer = await why(output.folder, site.url("/declared"))
    assert (answer.accepted, answer.rule) == (False, "max_size") and "1,000 bytes" in answer.rule_detail


async def test_a_whole_sequence_follows_a_seed_that_moved_and_reads_the_sitemaps_of_its_hosts(serve, crawl):
    other = serve({"/map": text(""), "*": "x"}, host="other.test")
    other.routes |= {"/robots.txt": text(f"Sitemap: {other.url('/map')}"), "/map": text(other.url("/listed"))}
    home = serve({"/": links("/a", other.url(), "http://far.test/"), "*": "x"}, host="new.test")
    seed = serve({"/": redirect(home.url())}, host="old.test")
    rules = ["reject_all", {"use": "hosts", "hosts": ["other.test"], "seeds": True}]
    output = await crawl(seed.url(), scope={"rules": rules})
    assert (home.pages, sorted(other.pages)) == (["/", "/a"], ["/", "/listed", "/map"])
    assert turned_away(output) == {"http://far.test/": "reject_all"}


class Faulty(ScopeRule):
    def decide(self, url, hops):
        return {"a": True, "b": "reject"}[url[-1]]


async def test_a_rule_that_fails_rejects(serve, crawl, caplog):
    site = serve({"/": links("/a", "/b", "/c"), "*": "x"})
    output = await crawl(site.url(), scope={"rules": [Faulty]})
    assert site.pages == ["/", "/a"]
    assert turned_away(output) == {site.url("/b"): "faulty", site.url("/c"): "faulty"}
    assert "must return True, False or None" in caplog.text and f"KeyError: 'c' ({__file__}:" in caplog.text
    assert "KeyError" in (await why(output.folder, site.url("/c"))).rule_detail


async def test_the_folder_keeps_the_rules_files_and_a_running_crawl_takes_up_a_change(serve, tmp_path):
    site = serve({"/": links("/2009/", "/2015/", "/2024/", "/private/"), "*": "x"})
    (source := tmp_path / "source").mkdir()
    shutil.copy(EXAMPLE, source)
    (source / "no.txt").write_text(f"-{site.url('/private/')}\n")
    rules = [
        {"use": "recent_years.py:RecentYears", "since": 2010},
        {"use": "surts", "decision": "reject", "file": "no.txt"},
    ]
    job = write_job(source / "job.yaml", site.url(), scope={"rules": rules}, politeness={"min_delay": 600})
    assert '#   recent_years {"since": 2010}\n#   surts {' in toecrawl("check", job).stdout
    controller, folder = open_crawl(job, tmp_path / "out", resolver=loopback_resolver), CrawlFolder(tmp_path / "out")
    shutil.rmtree(source)

    async def change(old, new):
        folder.job_file.write_text(folder.job_file.read_text().replace(old, new))
        await ask(folder, "reload", FrontierEffects)

    running = asyncio.create_task(controller.run())
    await until(lambda: controller.statistics.fetched)
    await change('"since": 2010', '"since": 2020')
    await change('"min_delay": 600', '"min_delay": 0')
    await running
    assert site.pages == ["/", "/2024/"]
    assert turned_away(Output(folder.path)) == {
        site.url("/2009/"): "recent_years",
        site.url("/2015/"): "recent_years",
        site.url("/private/"): "surts",
    }
    assert (await why(folder.path, site.url("/2015/"))).rule_detail == "it is from before 2020"


def test_the_editors_check_does_not_run_a_users_rule(tmp_path):
    (tmp_path / "rule.py").write_text("raise ValueError('it ran')")
    write_job(tmp_path / "job.yaml", "a.test", scope={"rules": ["rule.py:Rule"]})
    verdict, is_whole = check_without_plugins(CrawlFolder(tmp_path))
    assert (verdict.problems, is_whole) == ([], False)
    assert "it ran" in check_with_plugins(CrawlFolder(tmp_path)).problems[0].message
