"""In Chromium: the console does a thing once, and its pages agree with each other and with the disk."""

import gzip
import io
import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from support.console import Console, job_text
from support.items import emitter, page_of
from support.site import links, redirect, reply
from toecrawl.engine.warc.reader import records

PLUGIN = b"from toecrawl import Processor\nclass Mine(Processor):\n    async def process(self, curi): pass\n"
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with Console(tmp_path_factory.mktemp("jobs")) as console:
        yield console


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def page(browser, console):
    errors = []
    with browser.new_context(base_url=console.url) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto(console.login_url)
        yield page
    assert errors == []


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def crawl(console, name, seeds, **settings):
    console.create(name, seeds, **settings)
    console.act(name, "start")
    console.wait(name, "finished")


def test_the_live_check_says_what_saving_will(page, console):
    page.goto("/new/yaml")
    text, verdict = page.get_by_label("Job file"), page.locator("#verdict")
    uploads = [
        {"name": "mine.py", "mimeType": "text/plain", "buffer": PLUGIN},
        {"name": "my seeds.txt", "mimeType": "text/plain", "buffer": b"http://127.0.0.1:9/docs/"},
    ]
    page.get_by_label("Upload files").set_input_files(uploads)
    job = "seeds_file: files/my-seeds.txt\nprocessors:\n  - files/mine.py:Mine\n"
    for wrong, words in [
        (job + "  - use: mirorr\n", "did you mean mirror"),
        (job.replace(":Mine", ":Mien"), "has no class Mien"),
        (job + "schedule: every 6\n", "has no unit"),
    ]:
        text.fill(wrong)
        expect(verdict.locator(".bad")).to_contain_text(words)
    button(page, "Create").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was saved")

    text.fill(job + "scope: {prefixes: ['http://127.0.0.1:9/docs/*', 'http://127.0.0.1:9/dogs/']}\n")
    expect(verdict).to_contain_text("ends in *")
    expect(verdict).not_to_contain_text("No problems found.")
    expect(verdict).to_contain_text("covers no seed")
    page.get_by_label("Job name").fill("checked")
    button(page, "Create").click()
    expect(page.locator("#state")).to_have_text("New")
    assert (console.root / "checked/files/my-seeds.txt").exists()


def test_a_double_click_does_its_work_once(page, console, serve):
    site, state = serve({"/": links("/a", "/b"), "*": "x"}), page.locator("#state")
    page.goto("/new/yaml")
    page.get_by_label("Job file").fill(job_text(site.url(), politeness={"min_delay": 600}))
    before = set(console.manager.names())
    button(page, "Create and start").dblclick(delay=40)
    expect(state).to_have_text("Running")
    (name,) = set(console.manager.names()) - before
    for words, outcome in [("Pause", "Paused"), ("Resume", "Running"), ("Stop", "Stopped")]:
        button(page, words).dblclick(delay=40)
        expect(state).to_have_text(outcome)
    page.goto(f"/jobs/{name}/delete")
    page.locator("main form.alone button").dblclick(delay=40)
    expect(page.get_by_text(f"Deleted {name}.")).to_be_visible()


def test_a_form_that_reaches_the_console_twice_gets_one_answer(page, console):
    def send_twice(path, **typed):
        fields = page.evaluate("Object.fromEntries(new FormData(document.querySelector('main form:last-of-type')))")
        fields = {name: value for name, value in fields.items() if isinstance(value, str)} | typed
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        with ThreadPoolExecutor(2) as threads:
            answers = list(threads.map(lambda _: console.request("POST", path, urlencode(fields), headers), "ab"))
        answers.append(console.request("POST", path, urlencode(fields), headers))
        assert len({(answer.status, answer.headers["Location"]) for answer in answers}) == 1
        assert answers[0].status == 303

    before = set(console.manager.names())
    page.goto("/new/yaml")
    send_twice("/new/yaml", text="seeds: ['http://127.0.0.1:9/']")
    (name,) = set(console.manager.names()) - before
    page.goto(f"/jobs/{name}/edit")
    page.evaluate("document.querySelector('#job-heading').remove()")
    send_twice(f"/jobs/{name}/edit", text="seeds: ['http://127.0.0.1:9/other']")
    page.goto(f"/jobs/{name}/delete")
    send_twice(f"/jobs/{name}/delete")


def responses_in(body):
    return [record.url for record in records(iter([gzip.decompress(body)])) if record.kind == "response"]


def test_a_killed_job_offers_what_it_had_committed(page, console, serve):
    release = threading.Event()
    site = serve({"/": links("/held"), "/held": lambda request: release.wait(30) and reply("x")})
    console.create("killed", site.url())
    console.act("killed", "start")
    try:
        console.wait("killed", lambda job: "/held" in site.pages)
        assert site.url() in responses_in(console.get("/api/jobs/killed/downloads/joined/all.warc.gz").body)
        os.kill(int((console.root / "killed/state/lock").read_text()), signal.SIGKILL)
        console.wait("killed", "failed")
    finally:
        release.set()
    (left_open,) = (console.root / "killed/warcs").glob("*.open")
    committed = left_open.read_bytes()
    left_open.write_bytes(committed + b"\x1f\x8b\x08 half a record")
    page.goto("/jobs/killed/downloads")
    link = page.locator("#warcs").get_by_role("link", name=left_open.stem)
    assert console.get(link.get_attribute("href", timeout=2000)).body == committed
    assert site.url() in responses_in(committed)


def test_lists_keep_up_with_the_heading(page, console, serve):
    release = threading.Event()
    site = serve({"/": lambda request: release.wait(30) and reply("<p>Acme phones are what we are talking about.</p>")})
    console.create("watch", site.url(), processors=[{"use": "keywords", "terms": ["Acme"]}])
    console.act("watch", "start")
    pages = {name: page.context.new_page() for name in ("matches", "items", "log")}
    for name, tab in pages.items():
        tab.goto(f"/jobs/watch/{name}")
    expect(pages["matches"].get_by_text("No matches yet")).to_be_visible()
    expect(pages["log"].get_by_text("Following")).to_be_visible()
    release.set()
    expect(pages["matches"].locator("#total")).to_contain_text("1 match")
    expect(pages["items"].locator(".items")).to_contain_text("Acme")
    for tab in pages.values():
        expect(tab.locator("#state")).to_have_text("Finished")
        expect(tab.locator("#outdated")).to_be_hidden()
    expect(pages["log"].get_by_text("Following")).to_have_count(0)


def test_a_missing_page_lists_all_that_link_to_it_with_two_processes(page, console, serve):
    holders = [f"/{name}" for name in "abcd"]
    routes = {"/": links(*holders, "/old"), "/old": redirect("/lost"), "/busy": reply(status=501)}
    site = serve(routes | {holder: links("/gone#top", "/busy") for holder in holders})
    crawl(console, "broken", site.url(), processes=2)
    page.goto("/jobs/broken/log?" + urlencode({"status": "404, 5xx"}))
    assert set(page.locator("tbody .code").all_inner_texts()) == {"404", "501"}
    expect(page.get_by_role("columnheader", name="Found on")).to_be_visible()
    row = page.get_by_role("row").filter(has_text="/gone")
    assert row.locator(".found-on .url").inner_text() in holders
    expect(row.locator("[data-label=Pass]")).to_have_text("1")
    row.get_by_role("link", name=site.url("/gone")).click()
    expect(page.locator("#linked-from a")).to_have_text([site.url(holder) for holder in holders])
    why = console.get("/api/jobs/broken/why?" + urlencode({"url": site.url("/lost")})).json
    assert why["linked_from"] == [site.url()]

    page.goto("/jobs/broken/downloads")
    joined = console.get(page.locator("#logs p").get_by_role("link", name="crawl.log").get_attribute("href")).text
    parts = [line for log in (console.root / "broken/logs").glob("crawl-*") for line in log.read_text().splitlines()]
    assert sorted(joined.splitlines()) == sorted(parts) != []

    site.routes["/a"] = links("/busy")
    console.act("broken", "again")
    console.wait("broken", lambda job: job["state"] == "finished" and job["totals"]["pass_number"] == 2)
    why = console.get("/api/jobs/broken/why?" + urlencode({"url": site.url("/gone")})).json
    assert why["linked_from"] == [site.url(holder) for holder in holders[1:]]
    everything = console.get(page.get_by_role("link", name="Download all").get_attribute("href")).body
    assert responses_in(everything).count(site.url("/gone")) >= 1
    assert len(everything) == sum(path.stat().st_size for path in (console.root / "broken/warcs").glob("*.gz"))


def test_logging_in_leads_to_the_page_asked_for_and_a_photo_opens(page, console, serve, tmp_path):
    Image.new("RGB", (900, 600), "red").save(photo := io.BytesIO(), "PNG")
    site = serve({"/photo.png": reply(photo.getvalue(), "image/png")})
    site.routes["/"] = page_of({"photo": site.url("/photo.png")}, links=["/photo.png"])
    crawl(console, "shop", site.url(), processors=[emitter(tmp_path)])
    page.context.clear_cookies()
    page.goto("/jobs/shop/items?kind=things")
    for token in ("wrong", console.token):
        page.get_by_label("Token").fill(token)
        button(page, "Log in").click()
    expect(page).to_have_url(f"{console.url}/jobs/shop/items?kind=things")
    page.locator(".thumb").click()
    expect(page.locator("main img")).to_have_js_property("naturalWidth", 900)


@pytest.mark.parametrize("page_asked_for", ["//a.test/", "/\\a.test", "/\t/a.test", "https://a.test/", "/a\r\nB: c"])
def test_logging_in_never_leads_to_another_site(console, page_asked_for):
    path, form = "/login?" + urlencode({"next": page_asked_for}), urlencode({"token": console.token})
    answer = console.request("POST", path, form, {"Content-Type": "application/x-www-form-urlencoded"}, token=None)
    assert answer.headers["Location"] == "/"
