"""In Chromium: a change says what it will do before it is saved, and what it did afterwards."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support.console import Console
from support.site import links, reply, text
from toecrawl.webui.pages.short_form import blank_form, job_text

SLOW = {"min_delay": 600, "robots": "ignore"}
TITLES = b"""
from toecrawl import Processor, Stage

class Titles(Processor):
    stage = Stage.EXTRACT

    async def process(self, curi):
        curi.emit("titles", {"url": curi.url})
"""
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with Console(tmp_path_factory.mktemp("jobs"), max_running=9) as console:
        yield console


@pytest.fixture(scope="module")
def page(console):
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        page, errors = browser.new_page(base_url=console.url), []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto(console.login_url)
        yield page
        assert errors == []


@pytest.fixture
def site(serve):
    """Eight pages below the first, each with one more below it."""
    return serve({"/": links(*(f"/{n}" for n in range(8))), **{f"/{n}": links(f"/{n}/x") for n in range(8)}, "*": "x"})


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def start(console, name, seeds, **settings):
    console.create(name, seeds, **settings)
    console.act(name, "start")
    console.wait(name, lambda job: job["totals"]["documents"])


def edit(page, name, old, new):
    page.goto(f"/jobs/{name}/edit")
    area = page.get_by_label("Job file")
    assert old in area.input_value()
    area.fill(area.input_value().replace(old, new, 1))


def shows(page, selector, words):
    expect(page.locator(selector)).to_contain_text(words)


def test_a_mistyped_prefix_is_previewed_and_its_urls_come_back(page, console, site):
    start(console, "typo", site.url(), politeness=SLOW, scope={"prefixes": [site.url()]})
    console.act("typo", "pause")
    console.wait("typo", "paused")
    right, wrong = f'"prefixes": ["{site.url()}', f'"prefixes": ["{site.url("/nwes/")}'
    edit(page, "typo", right, wrong)
    shows(page, "#preview", "would be dropped: 8 of 8.")
    expect(page.get_by_text("No problems found.")).to_be_hidden()
    assert console.job("typo")["queued"] == 8
    press(page, "Save")
    shows(page, "#effects", "Queued URLs dropped: 8 of 8.")
    edit(page, "typo", wrong, right)
    expect(page.locator("#preview")).to_contain_text("would come back: 8.")
    press(page, "Save")
    shows(page, "#effects", "are queued again: 8.")
    console.request("PATCH", "/api/jobs/typo", {"values": {"politeness.min_delay": 0}})
    press(page, "Resume now")
    totals = console.wait("typo", "finished")["totals"]
    assert (totals["disregarded"], totals["statuses"]) == (0, {"200": 17})
    assert len(site.pages) == len(set(site.pages)) == 17


def test_a_finished_job_offers_the_action_that_each_change_takes(page, console, site):
    start(console, "done", site.url(), scope={"max_hops": 1}, processors=[], processes=1)
    console.wait("done", "finished")
    edit(page, "done", '"max_hops": 1', '"max_hops": 2')
    press(page, "Save")
    shows(page, "#effects", "come back at the next start: 8.")
    press(page, "Start now")
    console.wait("done", lambda job: job["state"] == "finished" and len(site.pages) == 17)

    edit(page, "done", "processors: []", "processors: [mirror]")
    expect(page.locator("#preview")).to_contain_text("Takes effect in a new pass: processors.")
    press(page, "Save")
    expect(page.get_by_role("button", name="Begin a new pass")).to_be_visible()
    assert "start" not in console.job("done")["actions"]

    edit(page, "done", "processes: 1", "processes: 2")
    press(page, "Save")
    shows(page, "#effects", "once the crawl is resharded")
    page.goto("/jobs/done")
    shows(page, "#reshard", "to 2, but the crawl keeps 1")
    press(page, "Reshard now")
    expect(page.locator("main")).to_contain_text("divided among its processes anew")
    assert (console.root / "done/state/shards").read_text() == "2\n"
    expect(page.locator("#reshard")).to_be_hidden()

    with (console.root / "done/job.yaml").open("a") as file:
        file.write("# changed by hand\n")
    press(page, "Start")
    shows(page, "#reason", "The last start found nothing to fetch")
    with (console.root / "done/job.yaml").open("a") as file:
        file.write("# and again\n")
    assert not console.job("done")["had_nothing_to_do"]


def test_a_running_job_is_restarted_for_a_new_processor_file(page, console, site):
    start(console, "plugged", site.url(), politeness=SLOW, processors=[])
    edit(page, "plugged", "processors: []", "processors: [files/titles.py:Titles]")
    page.get_by_label("Upload files").set_input_files({"name": "titles.py", "mimeType": "text/plain", "buffer": TITLES})
    press(page, "Save")
    shows(page, "#effects", "Takes effect at the next start: processors, files/titles.py.")
    press(page, "Restart now")
    expect(page.locator("#totals")).to_be_visible()
    console.request("PATCH", "/api/jobs/plugged", {"values": {"politeness.min_delay": 0}})
    assert console.wait("plugged", "finished")["totals"]["items"] == {"titles": 16}


def test_each_added_seed_is_told_apart_and_a_new_host_is_crawled(page, console, serve):
    site = serve({"/": links("/flaky", "/waiting"), "/flaky": text("", status=404), "/waiting": "x"})
    other = serve({"/d/": links("/elsewhere"), "/elsewhere": "x"}, address="127.0.0.2")
    start(console, "hosts", site.url(), scope={"prefixes": [site.url()]}, limits={"max_documents": 2})
    console.wait("hosts", "finished")
    site.routes["/flaky"] = reply("x")
    page.goto("/jobs/hosts/frontier")
    page.get_by_label("More seeds").fill("\n".join([other.url("/d/"), *map(site.url, ["/", "/flaky", "/waiting"])]))
    shows(page, "form:has(#seeds)", "would be queued again: 1.")
    press(page, "Add seeds")
    for words in ("New seeds added: 1.", "are queued again: 1.", "already queued: 1.", "only in a new pass: 1."):
        shows(page, "#effects", words)
    shows(page, "#effects", "This pass has reached limits.max_documents")
    edit(page, "hosts", '"max_documents": 2', '"max_documents": 9')
    press(page, "Save")
    expect(page.locator("main")).not_to_contain_text("Reached limits")
    press(page, "Start now")
    console.wait("hosts", lambda job: job["state"] == "finished" and not job["queued"])
    assert (sorted(site.pages), other.pages) == (["/", "/flaky", "/flaky", "/waiting"], ["/d/", "/elsewhere"])


def test_the_override_that_limits_the_pace_is_linked_and_a_stopped_job_drops_what_is_excluded(page, console, site):
    start(console, "held", site.url(), politeness=SLOW, overrides=[{"site": "127.0.0.1", "politeness": SLOW}])
    page.goto("/jobs/held/frontier")
    page.get_by_label("Shortest delay").fill("0")
    press(page, "Set the pace")
    shows(page, "#effects li:has(a) >> nth=0", "An override holds 127.0.0.1 to a delay of 10 min")
    page.goto("/jobs/held")
    expect(page.locator("#idle")).not_to_contain_text("elfhash")
    shows(page, "#brake", "An override holds")
    page.get_by_role("link", name="overrides[0].politeness.min_delay").click()
    shows(page, "main", "is on line")
    assert page.get_by_label("Job file").evaluate("it => it.value.slice(it.selectionStart)").startswith("overrides:")

    console.act("held", "stop")
    console.wait("held", "stopped")
    page.goto("/jobs/held/exclude?pattern=/[0-4]$")
    press(page, "Exclude this pattern")
    shows(page, "#effects", "Queued URLs dropped: 5 of 8.")
    expect(page.locator("#queues")).to_contain_text("All 3 queued URLs")
    job = console.job("held")
    assert (job["state"], job["queued"], job["details"]["hosts"][0]["queued"]) == ("stopped", 3, 3)
    assert len(console.get("/api/jobs/held/queued").json["urls"]) == 3


def test_a_raised_limit_replaces_the_old_banner_and_a_404_leads_to_all_its_referrers(page, console, serve):
    site = serve({"/": links("/gone", "/a"), "/a": "x"})
    start(console, "raised", site.url(), limits={"max_documents": 2})
    console.wait("raised", "finished")
    edit(page, "raised", '"max_documents": 2', '"max_documents": 9')
    shows(page, "#reason", "limits.max_documents")
    expect(page.get_by_text("No problems found.")).to_be_visible()
    press(page, "Save")
    shows(page, "#reason", "is raised. Start the job")
    page.goto("/jobs/raised/log?status=404")
    page.get_by_role("link", name="All pages that link to it").click()
    shows(page, "main", "/gone")


def test_a_watch_offers_tone_without_ticking_it_and_a_bare_fraction_is_a_number():
    assert "keywords.tone" not in blank_form("watch")
    job = job_text({**blank_form("watch"), "keywords.terms": "Acme", "politeness.min_delay": ".5"}, ["http://a.test/"])
    assert "# tone: true" in job and "min_delay: 0.5" in job
