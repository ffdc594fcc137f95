"""`toecrawl replay` and `completeness --render`: a real Chromium that is answered from the archive alone."""

import asyncio
import contextlib
import gzip
import io
import json
import os
import socket
import sys
import time
from base64 import b64decode, b64encode

import pytest
from PIL import Image

from support.crawling import toecrawl, write_job
from support.passes import next_pass, tagged
from support.rendering import ALWAYS, PNG, app, data, js, needs_chromium
from support.site import in_turn, links, redirect, reply, text
from toecrawl.engine.order.browser import BrowserOrder
from toecrawl.jobs.launch.replay.answers import Answers
from toecrawl.jobs.launch.replay.headless import take_picture
from toecrawl.jobs.launch.replay.lookup import Lookup
from toecrawl.jobs.launch.replay.window import browse
from toecrawl.jobs.output.archive.captures import open_archive
from toecrawl.jobs.output.archive.extent import crawl_folder, measure
from toecrawl.processors.fetch.browser import chromium

NO_TRAPS = {"processors": [{"use": "traps", "enabled": False}]}


@contextlib.asynccontextmanager
async def answers_of(folder, until=""):
    with open_archive(await asyncio.to_thread(measure, crawl_folder(folder)), pytest.fail) as archive:
        yield Answers(Lookup(archive, until))


async def ask(answers, url, is_page=False, body=None, **headers):
    """The status and body of the reply, or why there is none."""
    request = {"url": url, "method": "POST" if body else "GET", "headers": headers}
    request |= {"hasPostData": True, "postDataEntries": [{"bytes": b64encode(body)}]} if body else {}
    answer = await answers.to(request, is_page)
    return answer.lack or (answer.reply["responseCode"], b64decode(answer.reply["body"]).decode())


async def test_a_page_gets_the_files_of_its_own_pass(serve, crawl):
    routes = {"/": in_turn(links("/a", "/b", "/c", "/d"), links("/a", "/b", "/c", "/d", "/late"))}
    routes |= {"/a": in_turn(text("old"), text("new")), "/b": tagged("tagged"), "/c": "same", "/late": "late"}
    site = serve(routes | {"/d": in_turn(text("good"), text("busy", status=503))})
    folder = (await crawl(site.url())).folder
    between = time.strftime("%Y%m%d%H%M%S", time.gmtime())
    await asyncio.sleep(1.01 - time.time() % 1)
    await next_pass(folder, site.url(), fetch={"max_retries": 0})
    for until, first in (between, "old"), ("", "new"):
        async with answers_of(folder, until) as answers:
            await ask(answers, site.url(), is_page=True)
            found = [await ask(answers, site.url(target)) for target in ("/a", "/b", "/c", "/d", "/late")]
        assert found == [(200, body) for body in (first, "tagged", "same", "good", "late")]


async def test_only_cache_busters_and_the_order_of_fields_may_differ(serve, crawl):
    now = int(time.time() * 1000)
    found = {
        "/feed?page=2&_=1500000000000": f"/feed?_={now}&page=2",
        "/feed?page=3&_=1500000000000": f"/feed?page=3&_={now}",
        "/plain.json": f"/plain.json?{now}",
        "/any?stamp=1500000000&x=0.5": f"/any?stamp={now // 1000}&x=0.5",
        "/dice?x=0.123456789012": "/dice?x=0.98765432109876",
        "/q?a=1&b=2": "/q?b=2&a=1",
    }
    lacking = {"/topic?t=12345678": "/topic?t=12345679", "/app.js?v=1": "/app.js?v=2", "/v?id=aB": "/v?id=Ab"}
    lacking |= {"/Case": "/case", "/dir": "/dir/", "/day?from=1500000000": "/day?from=1500086400"}
    site = serve({"/": links(*found, *lacking, "/big"), "*": lambda request: text(request.target)})
    site.routes["/big"] = reply(
        gzip.compress(b"0123456789" * 300_000), "video/mp4", headers={"Content-Encoding": "gzip"}
    )
    async with answers_of((await crawl(site.url(), **NO_TRAPS)).folder) as answers:
        assert [await ask(answers, site.url(asked)) for asked in found.values()] == [(200, each) for each in found]
        assert {await ask(answers, site.url(asked)) for asked in lacking.values()} == {"not in the archive"}
        assert await ask(answers, site.url(f"/feed?page=4&_={now}")) == "not in the archive"
        assert await ask(answers, site.url("/q?a=1&b=2"), body=b"x") == "not in the archive"
        parts = ["1048574-1048577", "2999997-", "-2", "3000000-"]
        ranges = [await ask(answers, site.url("/big"), Range=f"bytes={part}") for part in parts]
        assert ranges == [(206, "4567"), (206, "789"), (206, "89"), (416, "")]


@needs_chromium
async def test_a_scripts_requests_get_their_own_answers(serve, crawl):
    script = """
        const post = body => get("/api", {method: "POST", body: JSON.stringify(body)});
        const jsonp = new Promise(done => {
            const name = `jQuery${Date.now()}`;
            window[name] = done;
            document.body.append(Object.assign(document.createElement("script"), {src: `/p?callback=${name}`}));
        });
        const long = "x".repeat(5000);
        Promise.all([
            post({long, n: "one"}), post({long, n: "two"}), post({n: "six", sent: Date.now()}), jsonp,
            get("/", {headers: {Accept: "application/json"}}), get(`/moved?r=${Math.random()}`),
            new Promise(done => new Worker("/worker.js").onmessage = ({data}) => done(data)),
        ]).then(all => pic(all.join("-") + (location.hash ? "-again" : "")));"""

    def others(request):
        if request.target.startswith("/p?"):
            return js(request.target.partition("=")[2] + "('padded')")
        return redirect("/there") if request.target.startswith("/moved") else PNG

    routes = {"/": lambda request: data("json") if "json" in request.headers["accept"] else app(script), "*": others}
    routes |= {"/api": lambda request: data(json.loads(request.body)["n"]), "/there": data("there")}
    site = serve(routes | {"/worker.js": js("fetch('/there').then(r => r.json()).then(postMessage)")})
    folder = (await crawl(site.url(), browser=ALWAYS)).folder
    asked = len(site.requests)
    async with answers_of(folder) as answers:
        page = await take_picture("chromium", answers, site.url("/#again"), BrowserOrder())
    assert list(page.unanswered) == [("GET", site.url("/one-two-six-padded-json-there-there-again.png"))]
    assert len(site.requests) == asked


@needs_chromium
@pytest.mark.parametrize("has_window", [False, True])
async def test_nothing_reaches_the_network(serve, crawl, monkeypatch, has_window):
    monkeypatch.setattr(chromium, "_FLAGS", (*chromium._FLAGS, "--allow-loopback-in-peer-connection"))
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(tcp.getsockname())
        there = "{}:{}".format(*tcp.getsockname())
        calls = f'fetch("http://{there}/").catch(() => {{}}); new WebSocket("ws://{there}/");'
        script = f"""{calls}
            new Worker("/worker.js"); navigator.serviceWorker.register("/worker.js");
            if (window.SharedWorker) new SharedWorker("/worker.js");
            new WebTransport("https://{there}/"); navigator.sendBeacon("http://{there}/"); open("http://{there}/");
            const link = (rel, path) => add(`<link rel=${{rel}} href=http://{there}/${{path}}>`);
            link("preconnect", ""); link("prefetch", "p"); add("<iframe src=http://{there}/f></iframe>");
            const text = JSON.stringify({{prefetch: [{{urls: ["http://{there}/s"]}}]}});
            document.body.append(Object.assign(document.createElement("script"), {{type: "speculationrules", text}}));
            const urls = ["stun:{there}", "turn:{there}?transport=tcp"];
            const peer = new RTCPeerConnection({{iceServers: [{{urls, username: "u", credential: "p"}}]}});
            peer.createDataChannel("c");
            peer.setLocalDescription().then(() => setTimeout(() => pic("tried"), 900));"""
        site = serve({"/": app(script, "<a href=/worker.js>w</a>"), "/worker.js": js(calls)})
        folder = (await crawl(site.url())).folder
        asked = len(site.requests)
        async with answers_of(folder) as answers:
            if has_window:
                lacking = await lacks_in_a_window(answers, site.url(), site.url("/tried.png"))
            else:
                lacking = [
                    url for _, url in (await take_picture("chromium", answers, site.url(), BrowserOrder())).unanswered
                ]
        assert {site.url("/tried.png"), f"http://{there}/f"} <= set(lacking)
        assert len(site.requests) == asked
        for each, receive in (tcp, tcp.accept), (udp, lambda: udp.recv(1)):
            each.setblocking(False)
            with pytest.raises(BlockingIOError):
                receive()


async def lacks_in_a_window(answers, url, last):
    """Browse until `last` is asked for, and then close every tab, which must end it."""
    browser, lacking = await chromium.Chromium.start("chromium"), []
    try:
        async with asyncio.timeout(60):
            browsing = asyncio.create_task(browse(browser, answers, url, lambda _, url, cause: lacking.append(url)))
            while last not in lacking:
                await asyncio.sleep(0.05)
            for target in (await browser.devtools.ask("Target.getTargets"))["targetInfos"]:
                if target["type"] == "page":
                    browser.devtools.tell("Target.closeTarget", targetId=target["targetId"])
            await browsing
    finally:
        await browser.close()
    return lacking


@needs_chromium
def test_render_finds_what_scripts_load_and_patch_fetches_it(serve, tmp_path):
    script = 'get("/colour").then(colour => document.body.bgColor = colour); fetch("/log", {method: "POST"})'
    site = serve({"/": redirect("/home"), "/home": app(script, "<p>Some words. " * 99), "/colour": data("#0000ff")})
    folder, picture = tmp_path / "crawl", tmp_path / "page.png"
    assert toecrawl("crawl", write_job(tmp_path / "job.yaml", site.url()), "--dir", folder).returncode == 0
    said = toecrawl("completeness", folder, "--render").stdout
    assert f"  {site.url('/colour')}: not in the archive\n" in said
    assert f"  POST {site.url('/log')}: not in the archive\n" in said
    assert "1 seed: 1 missing embed, 1 partly rendered page." in said
    assert site.pages == ["/", "/home"]

    assert "1 seed: 1 partly rendered page." in toecrawl("patch", folder).stdout
    assert site.pages == ["/", "/home", "/colour"]
    assert toecrawl("replay", folder, "--screenshot", picture).stdout.startswith(f"{picture}: {site.url('/home')} of ")
    assert Image.open(io.BytesIO(picture.read_bytes())).convert("RGB").getpixel((1270, 2)) == (0, 0, 255)

    assert "is not in" in toecrawl("replay", folder, site.url("/none"), "--screenshot", picture).stderr
    assert "is later than that" in toecrawl("replay", folder, "--at", "2001", "--screenshot", picture).stderr
    if sys.platform != "darwin":
        blind = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
        assert "give --screenshot" in toecrawl("replay", folder, env=blind).stderr
