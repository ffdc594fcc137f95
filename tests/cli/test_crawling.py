import re
import socket
from pathlib import Path

import pytest

from support.crawling import toecrawl, write_job
from support.site import links, raw, redirect, reply
from toecrawl import JobError
from toecrawl.cli.targets import resolve_targets

PLUGIN = """from toecrawl import Processor
class Echo(Processor):
    async def process(self, curi):
        if "boom" in curi.text:
            raise ValueError(curi.text)
        curi.emit("pages", {})
"""


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("echo.py").write_text(PLUGIN)


def test_the_summary_and_a_second_run(serve):
    site = serve({"/d/": links("a", "b", "/out", "/far", "x.zip", "tel:1"), "/d/a": "boom", "/d/b": ""})
    seeds = [site.url("/d/"), site.url("/d/gone")]
    job = write_job(Path("j.yaml"), seeds, scope={"skip_suffixes": [".zip"]}, processors=["echo.py:Echo"])
    result = toecrawl("crawl", job)
    assert result.returncode == 0
    assert re.sub(r"URLs \(.*", "URLs", result.stdout).splitlines() == [
        "Finished: test.",
        "  Fetched             5 URLs",
        "  Results             3 HTTP 200 OK",
        "                      1 HTTP 404 Not Found",
        "                      1 robots.txt not there, which allows everything",
        "  Links turned away   2 outside scope.prefixes (by default, the seeds' folders)",
        "                      1 of other schemes than http and https, such as mailto:",
        "                      1 by scope.skip_suffixes",
        "                      (a URL counts for each page that links to it; `toecrawl completeness` counts each once)",
        "  Processor errors    1 in echo",
        f"  Failed seeds        {seeds[1]}: HTTP 404 Not Found",
        "  Items               crawls/test/items/pages.jsonl (3 items)",
        "  Archive             crawls/test/warcs/",
        "  Log                 crawls/test/logs/crawl.log",
        "  Errors              crawls/test/logs/errors.log",
        "  Reports             crawls/test/reports/",
    ]
    assert result.stderr.startswith("crawling test in crawls/test.")

    again = toecrawl("crawl", job)
    assert (again.returncode, again.stderr) == (0, "")
    assert again.stdout.startswith("Already finished: test, in crawls/test. Nothing was fetched; --again ")
    assert len(site.requests) == 5


def test_urls_join_the_seeds_of_the_folders_job(serve):
    site = serve({"*": ""})
    assert toecrawl("crawl", site.url("/a")).returncode == 0
    job = Path("crawls/127.0.0.1/job.yaml")
    job.write_text(job.read_text() + "contact: me  # mine\npoliteness: {min_delay: 0}\n")
    result = toecrawl("crawl", site.url("/a"), site.url("/b").removeprefix("http://"))
    assert result.stdout.startswith("Finished: 127.0.0.1.\n")
    assert site.pages == ["/a", "/b"]
    assert "(+me)" in site.requests[-1].headers["user-agent"]
    assert f"  - {site.url('/b')}\n" in job.read_text()
    assert "# mine" in job.read_text()


def test_a_refused_port_exits_1_with_the_reason():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/"
        result = toecrawl("crawl", write_job(Path("j.yaml"), url))
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("error: no seed could be fetched")
    assert re.search(f"Failed seeds +{url}: .*connection refused", result.stdout)


def test_a_server_cannot_put_escape_codes_on_the_terminal(serve):
    evil = "\x1b[2J\x1b]0;title\x07\x9b1m"
    routes = {
        "/page": f"boom {evil}",
        "/status": raw(f"HTTP/1.1 404 {evil}\r\n\r\n".encode()),
        "/junk": raw(f"HTTP/1.1 200 OK\r\nContent-Length: {evil}\r\n\r\n".encode()),
        "/moved": redirect(f"/{evil}"),
        "/type": reply(kind=f"text/{evil}"),
    }
    site = serve(routes)
    result = toecrawl("crawl", write_job(Path("j.yaml"), list(map(site.url, routes)), processors=["echo.py:Echo"]))
    reports = "".join(path.read_text() for path in Path("crawls/test/reports").iterdir())
    assert "boom \\x1b[2J" in result.stderr
    assert f"{site.url('/moved')}: it redirects to" in result.stdout
    assert (result.stdout + result.stderr + reports).replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "name a job file or a URL"),
        (["j.yaml", "http://a.test/"], "not both"),
        (["ftp://a.test/"], "not an http or https URL"),
        (["phones"], "neither a job file nor a seed"),
        (["phones.yaml"], "phones.yaml: No such file"),
    ],
)
def test_bad_usage(words, cause):
    with pytest.raises(JobError, match=cause):
        resolve_targets(words, None)
