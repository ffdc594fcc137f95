"""The console in Chromium."""

import io
import os
import shutil
from urllib.parse import quote, urlencode

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from support.console import Console
from support.items import emitter, page_of
from support.site import links, redirect, reply, text

HOSTILE = "\"'></textarea></title><img src=x id=planted><script>alert(1)</script>{{7*7}}"
TITLES = """
from toecrawl import Processor, Stage

class Titles(Processor):
    stage = Stage.EXTRACT

    async def process(self, curi):
        if curi.is_html and (title := curi.dom.findtext(".//title")):
            curi.emit("titles", {"url": "javascript:alert(1)", title: title})
            curi.annotate(title)
"""
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def console(tmp_path):
    with Console(tmp_path / "jobs") as console:
        yield console


@pytest.fixture
def complaints():
    """The browser's errors, CSP violations included. A test that expects some removes them."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def page(browser, console, complaints):
    with browser.new_context(base_url=console.url) as context:
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("dialog", lambda dialog: (complaints.append(f"a dialog: {dialog.type}"), dialog.accept()))
        page.on("request", lambda sent: sent.url.startswith(console.url) or complaints.append(sent.url))
        page.goto(console.login_url)
        yield page


@pytest.fixture
def slow_site(serve):
    def answer(request):
        number = int(request.target[1:] or 0)
        return links(*(f"/{child}" for child in (2 * number + 1, 2 * number + 2) if child < 5000), delay=0.05)

    return serve({"*": answer})


def forgive(complaints, *words):
    complaints[:] = [complaint for complaint in complaints if not any(word in complaint for word in words)]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def see_change(part):
    expect(part).not_to_have_text(part.text_content())


def test_a_job_is_created_started_paused_resumed_and_stopped(page, console, slow_site):
    state, fetched = page.locator("#state"), page.locator("#fetched")
    page.get_by_role("link", name="New job").click()
    page.get_by_label("Seed URLs").fill(slow_site.url())
    page.get_by_label("Job name").fill("手机论坛")
    page.get_by_label("Shortest delay").fill("0")
    press(page, "Create")
    expect(state).to_have_text("New")

    press(page, "Start")
    expect(state).to_have_text("Running")
    see_change(fetched)
    see_change(fetched)
    expect(page.locator("#idle")).to_contain_text("1 queue")
    expect(page.locator(".toes a")).to_have_count(50)

    press(page, "Pause")
    expect(state).to_have_text("Paused")
    expect(fetched).to_have_text(str(len(slow_site.requests)))

    press(page, "Resume")
    expect(state).to_have_text("Running")
    see_change(fetched)
    expect(page.locator("#rate-chart svg")).to_be_visible()

    press(page, "Stop")
    expect(state).to_have_text("Stopped")
    expect(fetched).to_have_text(str(len(slow_site.requests)))
    assert console.job("手机论坛")["state"] == "stopped"


def test_updates_leave_the_reader_alone_and_say_when_they_fail(page, console, slow_site, complaints):
    page.get_by_label("URL", exact=True).fill(slow_site.url())
    page.keyboard.press("Enter")  # the offer of a first crawl
    expect(page.locator("#fetched")).not_to_have_text("0")

    pause, selected = page.get_by_role("button", name="Pause"), page.locator("#fetched")
    pause.focus()
    selected.evaluate("node => { getSelection().selectAllChildren(node); scrollTo(0, 40) }")
    held = selected.text_content()
    see_change(page.locator("#statuses"))
    see_change(page.locator("#statuses"))
    expect(pause).to_be_focused()
    assert page.evaluate("[getSelection().toString(), scrollY]") == [held, 40]

    page.get_by_role("link", name="Log", exact=True).click()
    page.get_by_label("Search").fill("half typed")
    see_change(page.locator("#lines tbody tr").first)
    expect(page.get_by_label("Search")).to_have_value("half typed")
    offsets = [int(row.split("-")[-1]) for row in page.eval_on_selector_all("tr[id]", "all => all.map(r => r.id)")]
    assert offsets == sorted(set(offsets), reverse=True)

    console.close()
    expect(page.locator("#offline")).to_contain_text("unreachable")
    page.close()
    forgive(complaints, "net::ERR_")


def test_a_hidden_tab_does_not_poll(page):
    polls = []
    page.on("request", lambda sent: polls.append(sent.url))
    page.clock.install()
    page.add_init_script("Object.defineProperty(document, 'hidden', { get: () => !window.shown })")
    page.reload()
    page.clock.run_for(10_000)
    page.evaluate("fetch('/static/icon.svg')")
    assert not [url for url in polls if "live=" in url]
    with page.expect_request(lambda sent: "live=" in sent.url):
        page.evaluate("window.shown = true; document.dispatchEvent(new Event('visibilitychange'))")


def test_the_editor_marks_an_error_at_its_line(page, console):
    page.goto("/new/yaml")
    editor, verdict, marked = page.get_by_label("Job file"), page.locator("#verdict"), page.locator(".mirror .wrong")
    editor.fill("# mine\nname: typed\nseeds_file: files/list.txt\nscope:")
    page.keyboard.type("\nmax_hop: 3")
    expect(verdict).to_contain_text("Line 5 scope.max_hop")
    expect(marked).to_have_text(["  max_hop: 3"])

    editor.fill(job := editor.input_value().replace("max_hop", "max_hops"))
    expect(marked).to_have_text(["seeds_file: files/list.txt"])
    upload = {"name": "list.txt", "mimeType": "text/plain", "buffer": b"http://127.0.0.1:9/"}
    page.get_by_label("Upload files").set_input_files(upload)
    expect(marked).to_have_count(0)

    editor.press("Tab")
    expect(page.get_by_role("button", name="Create", exact=True)).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("typed")
    assert console.manager.source("typed") == job


def test_the_editors_numbered_lines_wrap_as_its_text_does(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/new/yaml")
    editor = page.get_by_label("Job file")
    lines = [f"key{n}: {'电池续航 ' * n}{'a-b/' * 2 * n}{' ' * n}# {'note ' * n}" for n in range(30)]
    editor.fill("\n".join(lines))
    editor.fill("\n".join(lines := [*lines[:3], "", "new", *lines[9:]]))
    assert page.locator(".mirror div").all_text_contents() == lines
    text_height = editor.evaluate("area => (area.style.height = 0, area.scrollHeight)")
    assert text_height == pytest.approx(page.locator(".mirror").bounding_box()["height"], abs=3)


def test_a_job_that_was_typed_outlives_the_login(page, console, complaints):
    page.goto("/new")
    page.get_by_label("Seed URLs").fill("http://127.0.0.1:9/")
    page.context.clear_cookies()
    press(page, "Create")
    expect(page.locator("#offline")).to_contain_text("logged out")
    forgive(complaints, "401")

    other = page.context.new_page()
    other.goto("/")
    other.get_by_label("Token").fill(console.token)
    press(other, "Log in")
    expect(other.locator("h1")).to_have_text("Start your first crawl")
    press(page, "Create")
    expect(page.locator("#state")).to_have_text("New")


def test_the_skip_link_comes_first(page):
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_label("URL", exact=True)).to_be_focused()


def test_items_are_read_searched_and_exported_by_keyboard(page, console, serve):
    Image.new("RGB", (300, 300), "red").save(photo := io.BytesIO(), "PNG")
    site = serve({"/photo": reply(photo.getvalue(), "image/png")})
    specs = {HOSTILE: HOSTILE, **{f"size {n}": [n] for n in range(9)}}
    phone = {"text": "很长 " * 200 + "the end", "specs": specs, "photos": [{"url": site.url("/photo")}]}
    site.routes["/"] = page_of(phone, *({"text": f"other {n}"} for n in range(50)), links=["/photo"])
    console.create("shop", site.url(), processors=[emitter(console.root.parent)])
    console.act("shop", "start")
    console.wait("shop", "finished")

    page.goto("/jobs/shop")
    page.get_by_role("link", name="Items", exact=True).press("Enter")
    expect(page.locator("tbody tr")).to_have_count(50)
    page.get_by_role("link", name="Older").press("Enter")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_label("Search").fill("很长 END")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.locator("tbody img")).to_have_js_property("naturalWidth", 192)
    page.get_by_role("region", name="things").focus()
    for folded in ("the end", "size 8"):
        expect(page.locator("tbody").get_by_text(folded)).to_be_hidden()
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.locator("tbody").get_by_text(folded)).to_be_visible()
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate(FAULTS) == []
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").press("Enter")
    assert download.value.suggested_filename == "things.csv"
    _, found = download.value.path().read_text("utf-8-sig").splitlines()
    assert "the end" in found


FAULTS = """() => [
  ...document.querySelectorAll("#planted, script:not([src]), [href^='javascript']"),
  ...[...document.querySelectorAll("input:not([type=hidden]), select, textarea")].filter(field => !field.labels.length),
].map(node => node.outerHTML).concat(
  document.documentElement.scrollWidth > document.documentElement.clientWidth ? ["it overflows"] : [],
  document.body.innerText.includes("\\u202e") ? ["its text is reordered"] : [],
)"""


@pytest.mark.timeout(400)  # it opens some thirty pages
def test_hostile_text_stays_text_and_every_page_fits_a_phone(page, console, serve, complaints):
    odd, refused = "/odd?'{{7*7}}&lt;b&gt;" + quote(HOSTILE + "\u202e") + "w" * 1500, "/" + quote(HOSTILE)
    title = HOSTILE.replace("<", "&lt;") + "\u202e" + "W" * 500
    site = serve(
        {
            "/robots.txt": text(f"User-agent: *\nDisallow: /{HOSTILE}\nDisallow: {refused}"),
            "/": f"<title>{title}</title>" + "".join(f'<a href="{to}">x</a>' for to in (odd, refused, f"{odd}.zip")),
            "/away": redirect(odd),
            "*": lambda request: (
                reply("x", "text/<img/src=x/id=planted>" + "w" * 60)
                if request.target.startswith("/odd")
                else reply(delay=400)
            ),
        }
    )
    (plugin := console.root.parent / "titles.py").write_text(TITLES)
    name, seeds = "W" * 90 + "论坛", [site.url(target) for target in ("/", "/away", refused)]
    scope = {"exclude": [r"\.zip$|" + HOSTILE.removesuffix("{{7*7}}")]}
    console.create(name, seeds, scope=scope, contact=HOSTILE, processors=[f"{plugin}:Titles"])
    console.create("unstarted", seeds)
    console.act(name, "start")
    console.wait(name, "finished")
    stuck = [site.url(f"/stuck{n}{odd}") for n in range(3)]
    console.create(name, seeds + stuck, scope=scope, contact=HOSTILE, fetch={"idle_timeout": 400})
    console.act(name, "start")
    console.wait(name, lambda job: any(toe["url"] for toe in job["details"]["toes"]))

    job = f"/jobs/{quote(name)}"
    shows = {
        **dict.fromkeys(["/", "/new", "/new/yaml", f"{job}/downloads", f"{job}/copy", f"{job}/delete"], ""),
        **dict.fromkeys([f"/jobs/unstarted{tab}" for tab in ("", "/log", "/why", "/downloads")], ""),
        **dict.fromkeys([f"{job}{tab}" for tab in ("", "/toes", "/seeds", "/frontier", "/queued")], "%3Cimg"),
        f"{job}/log": "<img",
        f"{job}/log?{urlencode(dict.fromkeys(['text', 'host', 'type'], HOSTILE))}": "Nothing matches",
        f"{job}/rejected": "%3Cimg",
        f"{job}/items?kind=titles": HOSTILE,
        **dict.fromkeys([f"{job}/search?q=planted", "/search?q=planted&kind=titles"], "<img"),
        f"{job}/edit": "<script>",
        f"{job}/queued?{urlencode({'queue': HOSTILE})}": HOSTILE,
        f"{job}/exclude?{urlencode({'pattern': '<img src=x id=planted>|stuck'})}": "It would drop",
        f"{job}/why?{urlencode({'url': site.url(refused)})}": "Disallow",
        f"{job}/why?{urlencode({'url': site.url(odd + '.zip')})}": "<script>",
        f"/jobs/{quote('<img src=x id=planted>')}": "<img",
    }
    page.set_viewport_size({"width": 360, "height": 700})
    for path, words in shows.items():
        page.goto(path)
        assert words in page.locator("main").text_content(), path
        assert page.evaluate(FAULTS) == [], path
    forgive(complaints, "404")

    page.goto(job)
    for _ in range(2):  # the second poll begins when the first has been shown
        page.wait_for_event("request", lambda sent: "live=" in sent.url)
    assert page.evaluate(FAULTS) == []
    site.close()
