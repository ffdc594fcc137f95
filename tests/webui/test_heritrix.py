"""Heritrix's API, mostly through hapy, a client that was written for Heritrix."""

import contextlib
import importlib.metadata
import os
import re
import signal
import subprocess
import time
import types
from collections import Counter
from pathlib import Path

import pytest
import requests
from requests.auth import HTTPDigestAuth

from support.console import TOKEN, Client, Console, job_text
from support.crawling import COMMAND
from support.site import links, text

BEANS = """<?xml version="1.0" encoding="UTF-8"?>
<beans xmlns="http://www.springframework.org/schema/beans">
 <bean id="metadata" class="org.archive.modules.CrawlMetadata">
  <property name="operatorContactUrl" value="https://example.org/tests"/>
  <property name="description" value="论坛存档"/>
 </bean>
 <bean id="seeds" class="org.archive.modules.seeds.TextSeedModule">
  <property name="textSource">
   <bean class="org.archive.spring.ConfigFile"><property name="path" value="seeds.txt"/></bean>
  </property>
 </bean>
 <bean id="disposition" class="org.archive.crawler.postprocessor.DispositionProcessor">
  <property name="minDelayMs" value="0"/><property name="delayFactor" value="0"/>
 </bean>
 <bean id="crawlController" class="org.archive.crawler.framework.CrawlController">{}</bean>
 <bean id="oddOne" class="org.example.OddProcessor"/>
</beans>
"""
PAUSING = BEANS.format("").encode()
NOT_PAUSING = BEANS.format('<property name="pauseAtStart" value="false"/>').encode()


def load_hapy():
    """It is written for Python 2. Only the two lines that Python 3 cannot run are changed."""
    source = Path(importlib.metadata.distribution("hapy-heritrix").locate_file("hapy/hapy.py")).read_text()
    source = source.replace("d.keys()[0]", "next(iter(d))").replace("from pkg_resources import resource_string", "")
    exec(source, vars(module := types.ModuleType("hapy")))
    return module


hapy = load_hapy()


class Engine(hapy.Hapy):
    def __init__(self, console):
        super().__init__(console.url, "admin", console.token, timeout=60)
        self.console = console

    def send(self, method, path="", data=None, **headers):
        """For what hapy cannot ask."""
        headers = {"Accept": "application/json"} | {name.replace("_", "-"): value for name, value in headers.items()}
        return requests.request(method, self.base_url + path, data=data, auth=self.auth, headers=headers, timeout=60)

    def job(self, name):
        return self.get_job_info(name)["job"]

    def wait(self, name, wanted):
        deadline = time.monotonic() + 40
        while True:
            job = self.job(name)
            if wanted(job) if callable(wanted) else job["statusDescription"] == wanted:
                return job
            assert time.monotonic() < deadline, (job["statusDescription"], job["reason"], job["jobLogTail"])
            time.sleep(0.05)


def downloaded(job):
    return int(job["uriTotalsReport"]["downloadedUriCount"])


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with Console(tmp_path_factory.mktemp("engine") / "root") as console:
        yield Engine(console)


@contextlib.contextmanager
def served(root):
    command = [*COMMAND, "serve", "--dir", root, "--port", "0"]
    environment = os.environ | {"TOECRAWL_TOKEN": TOKEN}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Engine(Client(int(re.search(r"127\.0\.0\.1:(\d+)", process.stdout.readline())[1])))
        finally:
            process.send_signal(signal.SIGINT)


def test_a_jobs_whole_life_across_a_restart(serve, tmp_path):
    name, pages = "论坛", [f"/{number}" for number in range(2000)]
    site = serve({"/": links(*pages), "*": text("x", delay=0.02)})
    with served(tmp_path) as engine:
        engine.create_job(name)
        engine.submit_configuration(name, PAUSING)
        assert engine.send("PUT", f"/job/{name}/jobdir/seeds.txt", site.url()).status_code == 201
        assert engine.get_job_configuration(name) == PAUSING
        assert engine.job(name)["statusDescription"] == "Unbuilt"
        engine.build_job(name)
        assert engine.job(name)["crawlControllerState"] == "NASCENT"
        engine.launch_job(name)
        assert engine.job(name)["crawlControllerState"] != "RUNNING"
        assert engine.wait(name, "Active: PAUSED")["uriTotalsReport"]["queuedUriCount"] == "1"
        assert engine.console.job(name)["state"] == "paused"
    with served(tmp_path) as engine:
        assert engine.wait(name, "Active: PAUSED")["launchCount"] == "1" and site.requests == []
        engine.unpause_job(name)
        engine.wait(name, lambda job: downloaded(job) > 5)
        engine.pause_job(name)
        at_checkpoint = downloaded(job := engine.wait(name, "Active: PAUSED"))
        assert at_checkpoint == engine.console.job(name)["fetched"]
        assert f" {site.url(site.pages[-1])} " in job["crawlLogTail"]["value"][0]
        assert f"URI successes: {at_checkpoint}\n" in engine.send("GET", f"/job/{name}/report/CrawlSummaryReport").text
        engine.checkpoint_job(name)
        engine.unpause_job(name)
        engine.wait(name, lambda job: downloaded(job) > at_checkpoint + 3)
        engine.terminate_job(name)
        job = engine.wait(name, "Finished: ABORTED")
        assert (job["crawlControllerState"], job["crawlExitStatus"]) == ("FINISHED", "ABORTED")
        for report in job["reports"]["value"]:
            assert engine.send("GET", f"/job/{name}/report/{report['className']}").status_code == 200
        assert (
            f"URI successes: {downloaded(job)}\n" in engine.send("GET", f"/job/{name}/report/CrawlSummaryReport").text
        )
        assert len(engine.send("GET", f"/job/{name}/jobdir/latest/logs/crawl.log").text.splitlines()) == downloaded(job)
        engine.teardown_job(name)
        assert "crawlControllerState" not in engine.job(name) and engine.console.job(name)["state"] == "stopped"

        assert engine.send("POST", f"/job/{name}", {"action": "launch", "checkpoint": "nope"}).status_code == 422
        checkpoint = job["checkpointFiles"]["value"]
        assert re.fullmatch(r"cp00001-\d{14}", checkpoint)
        engine.send("POST", f"/job/{name}", {"action": "launch", "checkpoint": checkpoint})
        assert downloaded(engine.wait(name, "Active: PAUSED")) == at_checkpoint
        engine.unpause_job(name)
        engine.wait(name, lambda job: downloaded(job) > at_checkpoint)
        engine.teardown_job(name)
        assert engine.job(name)["statusDescription"] == "Unbuilt" and not list(tmp_path.glob("*/warcs/*.open"))
        assert engine.get_info()["engine"]["jobs"]["value"]["launchCount"] == "2"
    logged = Counter(line.split()[3] for line in (tmp_path / name / "logs/crawl.log").read_text().splitlines())
    assert set(logged.values()) == {1} and len(logged) > at_checkpoint


def test_a_job_of_two_processes_looks_like_one(engine, serve):
    routes = {"/": links(*(f"/{number}" for number in range(2000))), "*": text("x", delay=0.02)}
    sites = [serve(routes, address=f"127.0.0.{number}") for number in range(1, 5)]
    engine.create_job("two")
    engine.submit_configuration("two", PAUSING)
    engine.send("PUT", "/job/two/jobdir/seeds.txt", "\n".join(site.url() for site in sites))
    assert engine.console.request("PATCH", "/api/jobs/two", {"values": {"processes": 2}}).status == 200
    engine.launch_job("two")
    assert engine.wait("two", "Active: PAUSED")["uriTotalsReport"]["queuedUriCount"] == "4"
    assert not any(site.requests for site in sites)
    engine.unpause_job("two")
    engine.wait("two", lambda job: all(len(site.pages) > 2 for site in sites))
    engine.pause_job("two")
    count = downloaded(engine.wait("two", "Active: PAUSED"))
    engine.checkpoint_job("two")
    assert f"URI successes: {count}\n" in engine.send("GET", "/job/two/report/CrawlSummaryReport").text
    lines = engine.send("GET", "/job/two/jobdir/latest/logs/crawl.log").text.splitlines()
    parts = [engine.send("GET", f"/job/two/jobdir/logs/crawl-{shard}.log").text.splitlines() for shard in (0, 1)]
    assert all(parts) and len(lines) == count and sorted(lines) == sorted(parts[0] + parts[1])
    assert [line[:24] for line in lines] == sorted(line[:24] for line in lines)
    engine.teardown_job("two")
    assert engine.job("two")["checkpointFiles"] and not list(engine.console.root.glob("two/warcs/*.open"))


def test_a_job_that_does_not_pause_finishes_and_the_next_launch_is_a_new_pass(engine, serve, tmp_path):
    site = serve({"/": links("/a"), "/a": text("a")})
    (source := tmp_path / "added").mkdir()
    (source / "crawler-beans.cxml").write_bytes(NOT_PAUSING.replace(b"seeds.txt", b"/old/machine/seeds.txt"))
    (source / "seeds.txt").write_text(site.url())
    (source / "unrelated.txt").write_text("x")
    engine.add_job_directory(str(source))
    (source / "seeds.txt").unlink()
    assert not (engine.console.root / "added/unrelated.txt").exists()
    assert (engine.console.root / "added/crawler-beans.cxml").stat().st_mode & 0o777 == 0o600
    engine.launch_job("added")
    assert downloaded(engine.wait("added", "Finished: FINISHED")) == 3
    engine.launch_job("added")
    engine.terminate_job("added")
    assert "WARNING cannot terminate added: it is Finished" in engine.job("added")["jobLogTail"]["value"][0]
    engine.teardown_job("added")
    engine.launch_job("added")
    assert engine.wait("added", "Finished: FINISHED")["launchCount"] == "2"
    assert site.pages == ["/", "/a"] * 2 and engine.console.job("added")["totals"]["pass_number"] == 2


def test_a_job_of_the_console_shows_and_takes_yaml(engine, serve):
    site, console = serve({"/": links("/a", "/b"), "*": text("x")}), engine.console
    console.create("own", site.url())
    assert engine.job("own")["primaryConfigUrl"] == f"{console.url}/engine/job/own/jobdir/job.yaml"
    engine.submit_configuration("own", source := job_text(site.url(), limits={"max_documents": 2}).encode())
    assert engine.get_job_configuration("own") == source == console.get("/api/jobs/own/source").body
    with pytest.raises(hapy.HapyException, match=r"(?s)code=422.*job.yaml:1: sedes"):
        engine.submit_configuration("own", "sedes: []")
    engine.build_job("own")
    console.act("own", "start")
    engine.wait("own", "Finished: FINISHED_DOCUMENT_LIMIT")
    job = engine.send("GET", "/job/own").json()
    assert (job["isRunning"], job["availableActions"]) == (False, ["build", "teardown"])
    assert job["sizeTotalsReport"]["totalCount"] == console.job("own")["fetched"] == 3


def test_a_job_that_is_terminated_as_it_starts_is_aborted(engine, serve):
    engine.console.create("brief", serve({"/": text("x", delay=1)}).url())
    engine.launch_job("brief")
    engine.terminate_job("brief")
    assert engine.wait("brief", lambda job: job["isRunning"] == "false")["crawlExitStatus"] == "ABORTED"


def test_the_starter_is_filled_in_as_scripts_do_with_heritrixs(engine):
    engine.create_job("filled")
    with pytest.raises(hapy.HapyException, match=r"(?s)code=422.*not been filled in"):
        engine.launch_job("filled")
    assert engine.console.get("/jobs/filled").status == engine.console.get("/").status == 200
    beans = re.sub(rb"ENTER_AN_URL\w+", b"https://example.org/us", engine.get_job_configuration("filled"))
    engine.submit_configuration("filled", beans.replace(b"http://example.example/example", b"http://127.0.0.1:9/"))
    engine.create_job("filled")
    engine.build_job("filled")
    order = engine.console.manager.order("filled")
    assert order.seeds == ["http://127.0.0.1:9/"] and "https://example.org/us" in order.user_agent


def test_rescan_and_copy_and_edits_in_the_console_last_until_the_next_upload(engine):
    (folder := engine.console.root / "dropped").mkdir()
    (folder / "crawler-beans.cxml").write_bytes(PAUSING)
    (folder / "seeds.txt").write_text("".join(f"http://127.0.0.1:9/{number}\n" for number in range(5000)))
    engine.rescan_job_directory()
    assert "oddOne" in engine.send("GET", "/job/dropped/jobdir/job.log").text
    assert engine.console.request("PATCH", "/api/jobs/dropped", {"values": {"toe_threads": 7}}).status == 200
    engine.copy_job("dropped", "twin")
    for name in ("dropped", "twin"):
        engine.build_job(name)
        order = engine.console.manager.order(name)
        assert (order.toe_threads, str(order.seeds_file)) == (7, "seeds.txt")
        assert engine.get_job_configuration(name) == PAUSING
    engine.submit_configuration("twin", PAUSING)
    assert engine.console.manager.order("twin").toe_threads == 25


@pytest.mark.parametrize("charset", ["utf-8-sig", "utf-16", "gbk"])
def test_files_are_read_as_people_save_them(engine, charset):
    engine.create_job(charset)
    beans = PAUSING.decode().replace("UTF-8", charset.removesuffix("-sig")).replace("\n", "\r\n").encode(charset)
    seeds = "# 手机论坛的首页\r\nhttp://127.0.0.1:9/\r\n".encode(charset)
    engine.send("PUT", f"/job/{charset}/jobdir/seeds.txt", seeds)
    engine.submit_configuration(charset, beans)
    engine.build_job(charset)
    assert engine.job(charset)["statusDescription"] == "Ready" and engine.get_job_configuration(charset) == beans
    assert engine.send("GET", f"/job/{charset}/jobdir/seeds.txt").content == seeds


def test_a_wrong_job_is_refused_by_build_with_the_cause(engine):
    engine.create_job("wrong")
    for beans, cause in [(PAUSING[:300], r"crawler-beans.cxml:\d+"), (PAUSING, "seeds.txt")]:
        engine.submit_configuration("wrong", beans)
        assert re.search(cause, engine.lastresponse.text)
        with pytest.raises(hapy.HapyException, match=f"(?s)code=422.*{cause}"):
            engine.build_job("wrong")
        job = engine.send("GET", "/job/wrong").json()
        assert job["statusDescription"] == "Unbuilt" and re.search(f"SEVERE .*{cause}", job["jobLogTail"][0])


@pytest.mark.parametrize(
    ("path", "form", "status", "cause"),
    [
        ("", {"action": "create", "createpath": "../out"}, 422, "a job's name"),
        ("", {"action": "create"}, 422, "a job's name"),
        ("", {"action": "add"}, 422, "addpath"),
        ("", {"action": "add", "addpath": "\0" + "x" * 5000}, 422, "not a folder"),
        ("", {"action": "exit java process"}, 422, "create, add, rescan"),
        ("/job/none", {"action": "build"}, 404, "no job called"),
        ("/job/plain", {"action": "<\x01>"}, 422, "build, launch"),
        ("/job/plain", {"copyTo": "a/b"}, 422, "a job's name"),
        ("/job/plain/script", {"engine": "groovy", "script": "1"}, 403, "no scripts"),
        ("/job/plain/beans/frontier", None, 403, "PATCH"),
        ("/job/plain/report/OddReport", None, 404, "SeedsReport"),
        ("/job/plain/report/SeedsReport", None, 404, "when a run ends"),
        ("/anypath/notes.txt", None, 403, "outside a job"),
    ],
)
def test_a_refusal_gives_its_reason_in_both_formats(engine, path, form, status, cause):
    engine.create_job("plain")
    for accept, kind in [("application/xml;q=0.5, application/json", "json"), ("*/*", "xml")]:
        answer = engine.send("POST" if form else "GET", path, form, Accept=accept)
        assert answer.status_code == status and cause in answer.text
        assert answer.headers["Content-Type"].startswith(f"application/{kind}")


def test_no_file_outside_the_jobs_own_is_read_or_written(engine, tmp_path):
    engine.create_job("kept")
    console, home = engine.console, engine.console.root / "kept"
    (tmp_path / "outside.txt").write_text("x")
    (home / "link").symlink_to(tmp_path)
    (home / "link.txt").symlink_to(tmp_path / "outside.txt")
    (home / "cookies.txt").write_text("x")
    paths = ["../x.txt", "..%2Fx.txt", "%2Fx.txt", "a%00.txt", "state/heritrix.json", "link/outside.txt", "link.txt"]
    for path in [*paths, "warcs", "logs/crawl.log", "job.yaml/x.txt", "论" * 99 + ".txt"]:
        url = requests.utils.quote(f"/engine/job/kept/jobdir/{path}", safe="/%")
        assert (console.request("PUT", url, "y").status, console.get(url).status) == (403, 404), path
    assert console.get("/engine/job/kept/jobdir/cookies.txt").status == 404
    assert engine.send("PUT", "/job/kept/jobdir/action/more.seeds", "http://127.0.0.1:9/").status_code == 201
    assert (home / "action/more.seeds").read_text() == "http://127.0.0.1:9/"


def test_digest_is_for_the_engine_only_and_cannot_be_replayed(engine):
    console, sent = engine.console, engine.send("GET").request.headers["Authorization"]
    again = console.get("/engine", token=None, headers={"Authorization": sent})
    assert again.status == 401 and "stale=true" in again.headers["WWW-Authenticate"]
    assert requests.get(f"{console.url}/api/jobs", auth=engine.auth, timeout=60).status_code == 401
    assert requests.get(engine.base_url, auth=HTTPDigestAuth("admin", "wrong"), timeout=60).status_code == 401


def test_a_browser_that_has_the_password_cannot_post_for_another_site(engine):
    form, own = {"action": "create", "createpath": "posted"}, engine.console.url
    foreign = [{"Origin": "null"}, {"Sec_Fetch_Site": "same-site"}, {"Referer": f"{own}.other.test/"}]
    assert [engine.send("POST", "", form, **headers).status_code for headers in foreign] == [403] * 3
    assert "posted" not in engine.console.manager.names()
    engine.send("POST", "", form, Origin=own, Sec_Fetch_Site="same-origin", Referer=f"{own}/engine")
    assert "posted" in engine.console.manager.names()


def test_a_client_finds_the_output_by_its_keys_and_deletes_the_job(engine, serve):
    engine.create_job("curated")
    engine.send("PUT", "/job/curated/jobdir/seeds.txt", serve({"/": "home"}).url())
    engine.submit_configuration("curated", PAUSING)
    engine.build_job("curated")
    engine.launch_job("curated")
    engine.wait("curated", "Active: PAUSED")
    assert engine.send("POST", "/job/curated", {"action": "delete"}).history[-1].json()["warnings"]
    engine.unpause_job("curated")
    job = engine.wait("curated", "Finished: FINISHED")
    paths = {each["key"]: Path(each["path"]) for each in job["configFiles"]["value"]}
    assert list(paths["warcWriter.directory"].glob("warcs/*.warc.gz"))
    assert (paths["loggerModule.path"] / "crawl.log").is_file()
    answer = engine.send("POST", "/job/curated", {"action": "delete"})
    assert "curated" not in [job["shortName"] for job in answer.json()["jobs"]]
    assert not paths["warcWriter.directory"].exists()
