"""Runs everything in examples/ as its reader would, against the demo site."""

import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.crawling import Output, toecrawl
from toecrawl.jobs.config.plugin_files import import_file
from toecrawl.testing import run_processor

EXAMPLES = Path(__file__).parents[1] / "examples"
SITE = EXAMPLES / "demo/site"
serving = runpy.run_path(str(EXAMPLES / "demo/server.py"))["serving"]


def python(*arguments, cwd):
    done = subprocess.run([sys.executable, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, timeout=90)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def site():
    with serving() as url:
        yield url


@pytest.fixture(scope="module")
def marsh(site, tmp_path_factory):
    """The example job's crawl, with only the port changed."""
    home = shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("job") / "examples")
    job = home / "job.yaml"
    job.write_text(job.read_text().replace("http://127.0.0.1:8000/", site))
    assert site in job.read_text()
    done = toecrawl("crawl", "examples/job.yaml", cwd=home.parent)
    assert done.returncode == 0, done.stderr
    assert "Processor errors" not in done.stdout
    return Output(home.parent / "crawls/marsh")


def test_word_count_emits_an_item_for_each_long_enough_page(marsh, site):
    words = {item["url"].removeprefix(site): item["words"] for item in marsh.items("words")}
    pages = ["", "tides.html", "logbook.html", "logbook.html?page=2", "birds/curlew.html", "birds/egret.html"]
    assert sorted(words) == sorted([*pages, "zh/guide.html"])
    assert words["logbook.html"] == 22


def test_outlines_lists_the_headings():
    outlines = import_file(EXAMPLES / "outlines.py", []).Outlines
    assert run_processor(outlines(), "<h1>Tides</h1><h2> Neap </h2>").items["outlines"][0]["headings"] == [
        "Tides",
        "Neap",
    ]


def test_shared_titles_reports_at_the_end(marsh):
    assert marsh.items("shared_titles") == [{"title": "Logbook", "pages": 2, "pass": 1}]


def test_shared_titles_counts_each_pass_anew():
    shared_titles = runpy.run_path(str(EXAMPLES / "shared_titles.py"))["SharedTitles"]
    first = run_processor(shared_titles(), "<title>Tides</title>")
    assert run_processor(shared_titles(), "<title>Tides</title>", state=first.state).items["shared_titles"] == []


def test_first_pages_drops_the_later_ones(marsh, site):
    assert b"page=3" in marsh.record(f"{site}logbook.html?page=2").block
    assert [line[3] for line in marsh.log if "page=" in line[3]] == [f"{site}logbook.html?page=2"]


def test_folder_queues_gives_each_top_folder_a_queue():
    policy = runpy.run_path(str(EXAMPLES / "folder_queues.py"))["FolderQueues"]()
    paths = ["/", "/x.html?a/b", "/birds/", "/birds/waders/x.html", "/zh/x.html"]
    queues = [policy.queue_for(f"https://a.org{path}", None) for path in paths]
    assert queues == ["a.org/", "a.org/", "a.org/birds", "a.org/birds", "a.org/zh"]


def test_the_example_tests_pass():
    tests = ["test_word_count.py", "test_catalogue.py"]
    assert "3 passed" in python("-m", "pytest", "-p", "no:cacheprovider", *tests, cwd=EXAMPLES)


def test_a_crawl_from_python_takes_under_ten_lines(site, tmp_path):
    script = EXAMPLES / "crawl_from_python.py"
    assert len(script.read_text().splitlines()) < 10
    assert re.fullmatch(r"5 fetched, \d+ still queued\n", python(script, site, cwd=tmp_path))
    assert len(Output(tmp_path / "crawls/from-python").records()) == 5 + 1  # and robots.txt


def test_the_demo_archives_the_site_and_leaves_earlier_folders_alone(tmp_path):
    earlier = tmp_path / "crawls/demo-1/notes.txt"
    earlier.parent.mkdir(parents=True)
    earlier.write_text("mine")
    printed = python(EXAMPLES / "demo/run.py", cwd=tmp_path)
    assert "Finished: demo." in printed
    assert list(earlier.parent.iterdir()) == [earlier]

    output = Output(tmp_path / "crawls/demo-2")
    bodies = {record.block.partition(b"\r\n\r\n")[2] for record in output.records()}
    assert [path.name for path in SITE.rglob("*.*") if path.read_bytes() not in bodies] == ["nests.html"]
    others = {line[3].rpartition("/")[2]: line[1] for line in output.log if line[1] != "200"}
    assert others == {"timetable.html": "301", "boardwalk.html": "404", "nests.html": "-9998"}
    assert "盐沼观鸟指南" in next(output.folder.glob("mirror/*/zh/guide.html")).read_text("gbk")


async def test_stock_levels(serve, crawl):
    def stock(request):
        return f'{{"stock": {int(b"b-2" in request.body)}}}'

    pages = {"/": "<a href=/a>a</a><a href=/b>b</a>", "/a": "<p data-sku=a-1>", "/b": "<p data-sku=b-2>"}
    site = serve({**pages, "/api/stock": stock})
    output = await crawl(site.url(), processors=[f"{EXAMPLES}/stock_levels.py:StockLevels"])
    assert output.report("stock_levels") == ["[sold-out-page]", site.url("/a")]
