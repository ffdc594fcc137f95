"""The archive of a site that scripts build: replayed, packed, checked, repaired and read back."""

import asyncio
import io
import json
import re
import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from support.console import Console
from support.crawling import Output, toecrawl, write_job
from support.rendering import PNG, archived, js, needs_chromium, texts
from support.replay import Pywb, framed, replay_web_page
from support.site import Site, reply
from toecrawl import open_crawl

pytestmark = needs_chromium
SHELL = reply('<!doctype html><title>Shop</title><div id="root"></div><script src="/app.js"></script>')
APP = js("""
const post = (body, headers) => fetch("/api", {method: "POST", body, headers}).then(answer => answer.json());
async function show() {
    const name = window.location.hash.slice(2) || "home", form = new FormData();
    form.append("stock", name);
    const parts = await Promise.all([
        post(JSON.stringify({page: {name}, full: true, tags: ["茶", null, 1.5]}), {"Content-Type": "application/json"}),
        post(new URLSearchParams({price: name, note: "a b&c"})),
        post(form),
        post(new Blob([`raw ${name}`])),
    ]);
    document.title = name;
    root.innerHTML = `<p>${parts.join(" ")}</p><img src="/${name}.png"> <a href="#/teapot">more</a>`;
    if (name == "teapot") root.innerHTML += ' <a href="/care.html">care</a>';
}
addEventListener("hashchange", show);
show();
""")
KINDS = {"application/json": "about", "application/x-www-form-urlencoded": "price", "multipart/form-data": "stock"}


def said(name, edition):
    return f"about-{name}-{edition} price-{name} stock-{name} raw-{name}"


@dataclass
class Shop:
    folder: Path
    url: str


@pytest.fixture(scope="module")
def two_passes(tmp_path_factory):
    """Only what the API says of a page differs between them. The site is closed afterwards."""
    home, edition = tmp_path_factory.mktemp("shop"), 1

    def api(request):
        kind = KINDS.get(request.headers.get("content-type", "").partition(";")[0], "raw")
        name = "teapot" if b"teapot" in request.body else "home"
        return reply(json.dumps(f"{kind}-{name}" + (f"-{edition}" if kind == "about" else "")))  # as HTML

    routes = {"/": SHELL, "/app.js": APP, "/api": api, "/home.png": PNG, "/teapot.png": PNG}
    site = Site(routes | {"/care.html": reply("<p>Rinse it.")})
    (home / "texts.py").write_text(
        "from toecrawl import Processor\n"
        "class Texts(Processor):\n"
        "    async def process(self, curi):\n"
        "        if curi.status == 200 and curi.is_html:\n"
        "            curi.emit('texts', {'url': curi.url, 'text': curi.dom.findtext('.//p')})\n"
    )
    settings = {"browser": {"screenshot": True, "tabs": 1}, "processors": ["texts.py:Texts"]}
    job, folder = write_job(home / "job.yaml", site.url(), **settings), home / "shop"
    try:
        first = toecrawl("crawl", job, "--dir", folder, "--browser")
        assert first.returncode == 0, first.stderr
        edition = 2
        assert toecrawl("crawl", folder, "--again").returncode == 0
    finally:
        site.close()
    return Shop(folder, site.url())


@pytest.fixture
def shop(two_passes, tmp_path):
    return Shop(shutil.copytree(two_passes.folder, tmp_path / "root/shop"), two_passes.url)


def test_pywb_replays_the_posts_with_the_origin_stopped(shop, tmp_path):
    assert toecrawl("index", shop.folder).returncode == 0
    with Pywb(tmp_path / "pywb", shop.folder) as pywb, sync_playwright() as playwright:
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline).new_page()
        page.goto(f"{pywb.url}/crawl/1999/{shop.url}")
        assert page.inner_text("#root p") == said("home", 1)
        page.click("#root a")
        page.wait_for_selector("text=care")
        assert page.inner_text("#root p") == said("teapot", 1)
        page.wait_for_function("document.querySelector('#root img').naturalWidth == 1")


def test_replaywebpage_replays_the_posts(shop):
    assert toecrawl("pack", shop.folder).returncode == 0
    with replay_web_page(shop.folder / "shop.wacz") as viewer:
        assert framed(viewer, shop.url, "1999").inner_text("#root p") == said("home", 1)
        assert framed(viewer, shop.url + "#/teapot").inner_text("#root p") == said("teapot", 2)


def test_replay_answers_every_request_of_the_pages_and_routes(shop):
    done = toecrawl("completeness", shop.folder, "--render")
    assert done.stdout.startswith("Loaded 3 of 3 pages in the browser: the archive answered every request.")


def test_a_post_is_never_a_revisit(shop):
    revisited = {record.url for record in Output(shop.folder).records("revisit")}
    assert f"{shop.url}app.js" in revisited
    assert f"{shop.url}api" not in revisited


def test_cat_tells_the_response_from_the_rendered_page_and_from_posts(shop):
    assert "<p>" not in toecrawl("cat", shop.folder, shop.url).stdout
    assert said("teapot", 2) in toecrawl("cat", shop.folder, f"urn:dom:{shop.url}#/teapot").stdout
    chosen = toecrawl("cat", shop.folder, f"{shop.url}api?__wb_method=POST&price=teapot&note=a b&c")
    assert chosen.stdout == '"price-teapot"'
    assert "this is the answer to a POST" in toecrawl("cat", shop.folder, f"{shop.url}api").stderr


def test_the_package_lists_pages_and_routes_by_their_rendered_titles(shop):
    assert toecrawl("pack", shop.folder).returncode == 0
    with zipfile.ZipFile(shop.folder / "shop.wacz") as package:
        _, *pages = map(json.loads, package.read("pages/pages.jsonl").splitlines())
    titles = {page["url"].removeprefix(shop.url): page["title"] for page in pages}
    assert titles == {"": "home", "#/teapot": "teapot", "care.html": f"{shop.url}care.html"}


def test_the_checks_find_nothing_amiss(shop):
    assert toecrawl("verify", shop.folder).stdout.startswith("No faults")
    assert toecrawl("completeness", shop.folder).stdout.splitlines()[:-1] == ["1 seed: nothing missing."]
    assert toecrawl("patch", shop.folder).stdout.startswith("Nothing to fetch")


def test_extract_reruns_on_the_rendered_pages(shop):
    done = toecrawl("extract", "--job", shop.folder, "--item", "texts", shop.folder)
    found = [(item["url"], item["text"]) for item in map(json.loads, done.stdout.splitlines())]
    pages = {"home": shop.url, "teapot": f"{shop.url}#/teapot"}
    wanted = [(url, said(name, edition)) for name, url in pages.items() for edition in (1, 2)]
    assert sorted(found) == sorted([*wanted, (f"{shop.url}care.html", "Rinse it.")])


def test_changes_sees_what_only_the_api_changed(shop):
    changed = {item["url"] for item in Output(shop.folder).items("changes") if item["change"] == "changed"}
    assert changed == {shop.url, f"{shop.url}#/teapot"}


def read_back(shop):
    controller = open_crawl(shop.folder)
    try:
        return asyncio.run(controller.crawl.read_back(shop.url))
    finally:
        controller.close()


def test_a_page_is_read_back_as_it_was_last_rendered(shop):
    page = read_back(shop)
    assert page.dom.findtext(".//p") == said("home", 2)
    assert b"<p>" not in page.body


def test_repair_rebuilds_the_items_and_the_log_from_the_rendered_pages(shop):
    output = Output(shop.folder)
    before, urls, captures = texts(output), sorted(line[3] for line in output.log), archived(output)
    shutil.rmtree(shop.folder / "state/leveldb")
    (shop.folder / "items/texts.jsonl").write_text("")
    (shop.folder / "logs/crawl.log").write_text("")
    done = toecrawl("repair", shop.folder)
    assert done.returncode == 0, done.stderr
    assert texts(output) == before
    assert sorted(line[3] for line in output.log) == urls
    assert read_back(shop).dom.findtext(".//p") == said("home", 2)
    assert toecrawl("verify", shop.folder).stdout.startswith("No faults")
    assert toecrawl("crawl", shop.folder).returncode == 0
    assert (archived(output), len(output.log)) == (captures, len(urls))


def test_the_console_shows_the_screenshot(shop):
    with Console(shop.folder.parent) as console:
        for _ in range(20):  # the first answers may come before the archive is read
            page = console.get(f"/jobs/shop/why?url={quote(shop.url + '#/teapot', safe='')}").text
            if found := re.search('class="screenshot" src="([^"]+)"', page):
                break
        assert Image.open(io.BytesIO(console.get(found[1]).body)).format == "PNG"
        assert console.get(f"/jobs/shop/screenshots/{'0' * 32}").status == 404
