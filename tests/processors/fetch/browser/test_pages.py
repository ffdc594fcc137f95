"""What the browser does on a page. Many pages share each crawl, since starting Chromium is the slow part."""

import asyncio
import io

import pytest
from PIL import Image

from support.crawling import Output, loopback_resolver, order, toecrawl
from support.passes import next_pass, tagged
from support.rendering import ALWAYS, PNG, Texts, app, archived, data, js, markup, needs_chromium, notes, texts
from support.site import Site, raw, redirect, reply
from toecrawl import open_crawl
from toecrawl.processors.fetch.browser import processor

pytestmark = needs_chromium
TALL = '<div style="height:3000px"></div>'


def batches(name):
    """A script whose `next` adds a picture, three times."""
    return f"""let n = 0; const next = async () => {{
        if (n == 3) return;
        await get(`/data?{name}${{++n}}`);
        add('<p style="height:900px">more', list); pic("{name}" + n, list);
    }};"""


def button(name, control):
    return app(batches(name) + "more.onclick = next", f"<div id=list></div>{control}")


# For each page: the page, and the pictures that only the right behaviour loads.
KINDS = {
    "inner-scroller": (
        app(
            batches("inner") + "next(); list.onscroll = () => list.scrollTop + 320 > list.scrollHeight && next()",
            f'{TALL}<div id=list style="height:300px;overflow:auto"></div>',
        ),
        ["inner3"],
    ),
    "debounced-scroll": (
        app(
            batches("late") + "next(); let t; onscroll = () => { clearTimeout(t); t = setTimeout(next, 200) }",
            f"{TALL}<div id=list></div>",
        ),
        ["late3"],
    ),
    "english": (button("en", "<button id=more><span>Show 20 more replies</span> ▾</button>"), ["en3"]),
    "chinese": (button("zh", "<div id=more>点击加载更多…</div>"), ["zh3"]),
    "closed-root": (
        app(
            """const root = host.attachShadow({mode: "closed"});
            root.innerHTML = '<p>inside <slot></slot></p><a href="/shadowed"></a><button>Load more</button>';
            root.lastChild.onclick = event => { pic("closed", root); event.target.remove() }""",
            "<div id=host>slotted</div>",
        ),
        ["closed"],
    ),
    "banner": (
        app(
            'yes.onclick = () => { banner.remove(); pic("consented") }',
            '<div id=banner style="position:fixed;inset:0">We use cookies. <button id=yes>Accept all</button></div>',
        ),
        ["consented"],
    ),
    "service-worker": (app('navigator.serviceWorker.register("/sw.js").then(() => pic("registered"))'), ["registered"]),
    "worker": (app('new Worker("/worker.js").onmessage = event => pic(event.data)'), ["worked"]),
    "timers": (
        app('setInterval(() => {}, 50); setTimeout(() => setTimeout(() => pic("slow"), 8000), 400)'),
        ["slow"],
    ),
    "stream": (app('new EventSource("/events").onmessage = event => pic(event.data)'), ["streamed"]),
    "poll": (app('(async () => { for (let n = 0; ; n++) await get(`/poll?${n}`) })(); pic("polling")'), ["polling"]),
    "range": (
        app("""const part = range => fetch("/file", {headers: {Range: `bytes=${range}`}}).then(r => r.text());
            (async () => pic(await part("2-4") + await part("-2")))()"""),
        ["23489"],
    ),
    "cors": (
        app("""get(`//other.test:${location.port}/api`, {method: "POST", headers: {"X-Key": "1"}, body: "q"})
            .then(pic)"""),
        ["allowed"],
    ),
    "frames": (app("add(`<iframe src='//other.test:${location.port}/frame'></iframe>`)"), []),
    "odd-frames": (
        app(
            'written.contentDocument.write("<p>never closed")',
            f"<iframe id=written></iframe><iframe sandbox srcdoc='{TALL}'></iframe><iframe src=/file.zip></iframe>",
        ),
        [],
    ),
    "sandboxed": (app("", TALL, headers={"Content-Security-Policy": "sandbox"}), []),
    "strict": (
        reply(
            "<br>" * 200 + '<script src="/strict.js"></script>',
            headers={"Content-Security-Policy": "default-src 'self'"},
        ),
        ["strict"],
    ),
    "rewritten": (app("""onload = () => document.write('<img src="/written.png">')"""), ["written"]),
    "virtual": (app("""add('<a href="/fleeting">x</a>'); setTimeout(() => document.links[0].remove())"""), []),
    "next-page": (
        app(
            'next.onclick = () => { list.innerHTML = `<a href="/second">two</a>` }',
            "<p id=list>one</p><b id=next>下一页</b>",
        ),
        [],
    ),
    "harmless": (
        app(
            """fetch("/logout"); navigator.sendBeacon("/beacon"); document.forms[0].submit();
            document.forms[1].requestSubmit(); confirm("Sure?") && pic("confirmed")""",
            "<form action=/sent method=post><button>Load more</button></form><form action=/sent></form>",
        ),
        [],
    ),
    "moves": (app('location.replace("/arrived")'), []),
    "prefetches": (app("""fetch("/prefetched").then(() => add('<a href="/prefetched">x</a>'))"""), ["as-a-page"]),
    "routes": (
        app("""add(`<p id=part>route ${location.hash}</p>`);
            const more = location.hash == "#/a" ? ["#/a?at=part", "/old#/c"] : [];
            for (const to of ["#/", "#/a", "#!b", "#part", ...more]) add(`<a href="${to}"></a>`)"""),
        [],
    ),
    "steps": (
        app("setTimeout(() => add(`<i id=tab onclick=\"add('<u>opened</u>')\">tab</i>`), 100)"),
        ["stepped-opened"],
    ),
    "never": (app('pic("unwanted")'), []),
}
STEPS = [{"click": "#tab"}, {"wait_for": "u"}, {"run": 'pic("stepped-" + document.querySelector("u").textContent)'}]
ALLOWED = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "X-Key"}
OTHERS = {
    "/worker.js": js('fetch("/data?worker").then(() => postMessage("worked"))'),
    "/events": raw(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: streamed\n\n", then="keep"),
    "/strict.js": js('onscroll = () => { new Image().src = "/strict.png" }'),
    "/file.zip": reply("PK", "application/zip", headers={"Content-Disposition": "attachment"}),
    "/file": reply("0123456789", "text/plain"),
    "/api": data("allowed", headers=ALLOWED),
    "/frame": app("""pic("framed"); add(`<a href="//127.0.0.1:${location.port}/from-frame">x</a>`)"""),
    "/prefetched": app('pic("as-a-page")'),
    "/old": redirect("/routes"),
}


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    routes = {f"/{name}": page for name, (page, _) in KINDS.items()} | OTHERS
    site = Site({**routes, "*": lambda request: PNG if request.target.endswith(".png") else data(1)})
    pages = [{"when": "/steps$", "steps": STEPS}, {"when": "/never$", "mode": "never"}]
    job = order(
        [site.url(f"/{name}") for name in KINDS],
        browser={"mode": "always", "pages": pages, "max_time": 90},
        processors=[Texts],
    )
    folder = tmp_path_factory.mktemp("kinds") / "out"

    async def run():
        await open_crawl(job, folder, resolver=loopback_resolver).run()

    asyncio.run(run())
    yield site, Output(folder)
    site.close()


@pytest.mark.parametrize("name", [name for name in KINDS if name != "never"])
def test_what_only_scripts_load_is_archived_once(kinds, name):
    site, output = kinds
    assert notes(output, site.url(f"/{name}")) == ["rendered"]
    wanted = [site.url(f"/{each}") for each in (name, *(f"{picture}.png" for picture in KINDS[name][1]))]
    assert [archived(output)[url] for url in wanted] == [1] * len(wanted)


@pytest.mark.parametrize("target", ["/shadowed", "/from-frame", "/fleeting", "/second", "/arrived", "/sw.js", "/file"])
def test_links_are_taken_wherever_they_appear(kinds, target):
    site, output = kinds
    assert (len(site.asked(target)), output.status(site.url(target))) == (1, 200)


def test_later_processors_see_the_rendered_page(kinds):
    site, output = kinds
    seen = texts(output)
    assert seen[site.url("/closed-root")] == "inside slotted"
    assert seen[site.url("/next-page")] == "one 下一页"
    assert [item["url"] for item in output.items("texts")].count(site.url("/prefetched")) == 1


def test_nothing_is_submitted_confirmed_or_logged_out(kinds):
    site, output = kinds
    unwanted = ("/sent", "/logout", "/beacon", "/confirmed", "/unwanted")
    assert [target for target in site.pages if target.startswith(unwanted)] == []
    assert notes(output, site.url("/never")) == ["emptyShell"]


def test_other_origins_work_as_on_the_web(kinds):
    site, output = kinds
    assert [request.method for request in site.asked("/api")] == ["OPTIONS", "POST"]
    assert site.asked("/api")[1].headers["origin"] == site.url("")
    assert archived(output)[site.url("/framed.png", "other.test")] == len(site.asked("/frame")) == 1
    assert "range" not in site.asked("/file")[0].headers


def test_an_endless_poll_is_soon_left_unanswered(kinds):
    assert 2 < sum(target.startswith("/poll?") for target in kinds[0].pages) < 15


def test_routes_in_the_fragment_are_pages_that_share_their_document(kinds):
    site, output = kinds
    routes = {url.partition("#")[2]: text for url, text in texts(output).items() if "/routes#" in url}
    assert routes == {"/a": "route #/a", "!b": "route #!b", "/c": "route #/c"}
    assert notes(output, site.url("/routes#/a")) == ["fromArchive", "rendered"]
    assert len(site.asked("/routes")) == len(site.asked("/old")) == 1
    assert not [target for target in site.pages if "#" in target]


async def test_a_page_past_a_limit_keeps_what_it_got_and_says_why(serve, crawl):
    endless = 'let n = 0; more.onclick = () => add(`<p>row ${++n}</p><a href="/row${n}"></a>`)'
    site = serve(
        {
            "/hang": app("""add('<p>before</p><a href="/scripted"></a>'); for (;;);""", '<a href="/plain"></a>'),
            "/requests": app("for (let n = 0; n < 20; n++) fetch(`/data?${n}`)"),
            "/bytes": app('fetch("/large").then(() => fetch("/after-large"))'),
            "/scrolls": app(endless, "<button id=more>Load more</button>"),
            "/step": app(""),
            "/large": reply("x" * 20_000, "text/plain"),
            "*": data(1),
        }
    )
    limits = {"max_requests": 5, "max_bytes": 10_000, "max_scrolls": 3}
    pages = [{"when": "/step$", "steps": [{"run": "missing()"}]}]
    seeds = [site.url(f"/{name}") for name in ("requests", "bytes", "scrolls", "step")]
    hang = site.url("/hang", "hang.test")
    overrides = [{"site": "hang.test", "browser": {"max_time": 3}}]
    output = await crawl(
        [hang, *seeds], browser=ALWAYS | limits | {"pages": pages}, overrides=overrides, processors=[Texts]
    )
    for url in seeds:
        assert notes(output, url) == ["rendered", f"renderCut:{url.rpartition('/')[2]}"]
    assert {"renderCut:time", "renderCut:hang"} <= set(notes(output, hang))
    assert {"/plain", "/row3"} <= set(site.pages)
    assert not {"/row4", "/after-large"} & set(site.pages)
    assert sum(target.startswith("/data") for target in site.pages) == 5
    messages = " ".join(warning.message for warning in output.controller.statistics.warnings.values())
    assert "raise browser.max_scrolls" in messages
    assert "step 1 raised ReferenceError: missing is not defined" in messages
    assert "5 partly rendered pages" in toecrawl("completeness", output.folder).stdout
    assert f"partly rendered page {site.url('/scrolls')} renderCut:scrolls" in "\n".join(output.report("completeness"))


async def test_the_rendered_page_and_its_screenshot_are_handed_over_for_storing(serve, crawl, monkeypatch):
    stored = []

    async def store(owner, curi, html, screenshot):
        stored.append((html, Image.open(io.BytesIO(screenshot)).convert("RGB")))

    monkeypatch.setattr(processor, "store_rendering", store)
    site = serve({"/": app("""add('<p style="height:2000px;background:red">' + 6 * 7)""")})
    await crawl(site.url(), browser=ALWAYS | {"screenshot": True})
    ((html, picture),) = stored
    assert (">42</p>" in html, picture.width, picture.getpixel((600, 1900))) == (True, 1280, (255, 0, 0))


async def test_a_later_pass_sees_new_data_in_an_unchanged_shell(serve, crawl):
    shell = markup("""get("/news").then(news => add(`<p>${news} ${location.hash}</p><a href="#/a"></a>`))""")
    site = serve({"/": tagged(shell + '<script src="/app.js"></script>'), "/news": data("Old news")})
    site.routes["/app.js"] = tagged('add("<p>from the script</p>")', "text/javascript")
    settings = {"browser": ALWAYS, "processors": [Texts]}
    first = await crawl(site.url(), **settings)
    site.routes["/news"] = data("Fresh tidings")
    output = await next_pass(first.folder, site.url(), **settings)
    assert sorted(site.pages) == ["/", "/", "/app.js", "/app.js", "/news", "/news"]
    assert {record.url for record in output.records("revisit")} == {site.url(), site.url("/app.js")}
    assert sorted(texts(output)[site.url("/#/a")].split()) == ["#/a", "Fresh", "from", "script", "the", "tidings"]
    changed = {item["url"]: item["diff"] for item in output.items("changes") if item["change"] == "changed"}
    assert changed.keys() == {site.url(), site.url("/#/a")}
    assert "Fresh tidings" in changed[site.url()]


@pytest.mark.parametrize("scope", [{}, {"max_hops": 0}])
async def test_a_seeds_own_route_is_a_page(serve, crawl, scope):
    site = serve({"/": app("add(`<p>at ${location.hash}`)"), "/old": redirect("/")})
    seeds = [site.url(target) for target in ("/#/guide", "/#part", "/old#/moved")]
    output = await crawl(seeds, browser=ALWAYS, scope=scope, processors=[Texts])
    routes = {url: text for url, text in texts(output).items() if "#" in url}
    assert routes == {seeds[0]: "at #/guide", site.url("/#/moved"): "at #/moved"}
    assert sorted(site.pages) == ["/", "/old"]
