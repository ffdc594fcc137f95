"""The console shows a crawl as one: its first pass ran in one process, and its second in two."""

import io
import json
import shutil

import lxml.html
import pytest
from PIL import Image

from support.console import Console
from support.crawling import toecrawl
from support.items import emitter, page_of
from support.site import Site, reply
from toecrawl.engine.shard.partition import Shard

PAGES = 3
BROKEN = """
from toecrawl import Processor

class Broken(Processor):
    async def process(self, curi):
        if curi.url.endswith("/0"):
            raise ValueError("on purpose")
"""


def site_of(number):
    address = next(a for n in range(1, 99) if Shard(number, 2).owns(f"http://{(a := f'127.0.0.{n}')}/"))
    Image.new("RGB", (40, 40), "red").save(picture := io.BytesIO(), "PNG")
    site = Site({"/photo.png": reply(picture.getvalue(), kind="image/png")}, address=address)
    for n in range(PAGES):
        item = {"url": site.url(f"/{n}"), "photo": site.url("/photo.png")}
        site.routes[f"/{n}"] = page_of(item, links=[f"/{(n + 1) % PAGES}", "/photo.png", f"/{n}/away"])
    return site


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    home, sites = tmp_path_factory.mktemp("shards"), [site_of(0), site_of(1)]
    (home / "broken.py").write_text(BROKEN)
    with Console(home / "jobs") as console:
        console.urls = sorted(site.url(f"/{n}") for site in sites for n in range(PAGES))
        settings = {"processors": [emitter(home), f"{home}/broken.py:Broken"], "scope": {"exclude": ["away$"]}}
        console.create("two", [site.url("/0") for site in sites], **settings)
        console.act("two", "start")
        console.wait("two", "finished")
        assert (done := toecrawl("reshard", console.root / "two", 2)).returncode == 0, done.stderr
        console.act("two", "again")
        console.wait("two", lambda job: job["state"] == "finished" and job["totals"]["pass_number"] == 2)
        for site in sites:
            site.close()
        yield console


@pytest.fixture
def copy(console, request):
    return shutil.copytree(console.root / "two", console.root / request.node.name)


def page(console, path):
    answer = console.get(f"/jobs/two{path}")
    assert answer.status == 200, answer.text
    return lxml.html.fromstring(answer.text)


def paged(console, path, key):
    found, before = [], ""
    while before is not None:
        answer = console.get(f"/api/jobs/two/{path}&limit=4&before={before}").json
        found, before = found + answer[key], answer["before"]
    return found


def test_the_logs_hold_each_pass_once(console):
    lines = paged(console, "log?mime=text/html", "lines")
    assert sorted(line["url"] for line in lines) == sorted(console.urls * 2)
    assert [line["time"] for line in lines] == sorted((line["time"] for line in lines), reverse=True)
    for number, files in ((1, {"crawl.log"}), (2, {"crawl-0.log", "crawl-1.log"})):
        lines = paged(console, f"log?mime=text/html&pass={number}", "lines")
        assert (sorted(line["url"] for line in lines), {line["file"] for line in lines}) == (console.urls, files)
        rejected = paged(console, f"rejected?pass={number}", "lines")
        assert sorted(line["via"] for line in rejected) == console.urls
    assert console.get("/api/jobs/two/log?pass=3").status == 422
    for chosen, passes in (("", 1), ("1", 1), ("all", 2)):
        for path in (f"/log?type=text/html&pass={chosen}", f"/rejected?pass={chosen}"):
            assert len(page(console, path).xpath("//tbody/tr")) == passes * len(console.urls)


def test_the_items_are_one_table_and_one_export(console):
    wanted = [(number, url) for number in (1, 2) for url in console.urls]
    assert sorted((item["pass"], item["url"]) for item in paged(console, "items/things?", "items")) == wanted
    (link,) = page(console, "/downloads").xpath("//*[@id='items']/p/a/@href")
    assert (
        sorted((item["pass"], item["url"]) for item in map(json.loads, console.get(link).text.splitlines())) == wanted
    )
    assert len(page(console, "/items?pass=all").xpath("//tbody/tr")) == len(wanted)
    assert len(page(console, "/items").xpath("//tbody/tr")) == len(console.urls)
    assert len(page(console, "/search?q=things").xpath("//ol/li")) == len(console.urls)


def test_the_overview_leads_to_every_error_log(console):
    assert page(console, "").xpath("//a[.='3 error logs']/@href") == ["/jobs/two/downloads#logs"]
    names = page(console, "/downloads").xpath("//*[@id='logs']//a/text()")
    assert [name.strip() for name in names if "errors" in name] == ["errors.log", "errors-0.log", "errors-1.log"]


def test_the_pace_says_that_each_process_has_that_many_toes(console):
    assert "Toes per process" in page(console, "/frontier").text_content()


def test_a_torn_tail_is_left_out_and_a_lost_file_is_an_error(console, copy):
    path = f"/api/jobs/{copy.name}/items/things"
    with (copy / "items/things-1.jsonl").open("a") as file:
        file.write('{"url": "never committed"}\n{"ur')
    answer = console.get(path).json
    assert (len(answer["items"]), answer["skipped"]) == (2 * len(console.urls), 0)
    (copy / "items/things-0.jsonl").unlink()
    assert "things-0.jsonl is missing" in console.get(path).text
    assert console.request("DELETE", f"/api/jobs/{copy.name}").status == 204 and not copy.exists()
