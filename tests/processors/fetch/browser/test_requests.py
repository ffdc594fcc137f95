"""Each request of the browser's is one of the crawl's."""

import asyncio
import contextlib
import itertools
import shutil
import socket
from collections import Counter

import pytest

from support.crawling import Output, toecrawl, write_job
from support.fetching import Proxy, server_tls, trust_the_authority
from support.logging_in import PASSWORD, Forum, assert_kept_secret
from support.rendering import ALWAYS, PNG, Texts, app, archived, data, js, markup, needs_chromium, notes, texts
from support.site import Reply, in_turn, reply, text
from toecrawl.engine.shard.partition import Shard
from toecrawl.engine.status import Status
from toecrawl.processors.fetch.browser import chromium, processor

pytestmark = needs_chromium


@pytest.mark.parametrize("connections", [1, 4])
async def test_a_resource_is_fetched_once_whoever_wants_it_first(serve, crawl, connections):
    """Plain pages queue the pictures that the rendered ones ask for, some before and some after."""
    pictures = "".join(f'<img src="/{n}.png">' for n in range(12))
    page = app('for (let n = 12; n--; ) pic(n); fetch("/missing")', '<script src="/shared.js"></script>')
    slow = Reply(PNG.parts, delay=0.05)
    routes = {f"/app{n}": page for n in range(4)} | {f"/{n}.png": slow for n in range(12)}
    site = serve({**routes, "/plain": reply(pictures, delay=0.3), "/shared.js": js("", delay=0.2)})
    output = await crawl(
        [site.url(target) for target in ("/app0", "/app1", "/plain", "/app2", "/app3")],
        browser={"pages": [{"when": "/app", "mode": "always"}], "tabs": 2},
        politeness={"max_connections_per_host": connections},
        frontier={"queue_policy": "elfhash", "seen": "leveldb" if connections == 1 else "memory"},
        limits={"max_documents_per_host": 19},
    )
    once = dict.fromkeys([*routes, "/plain", "/shared.js", "/missing"], 1)
    assert Counter(site.pages) == once
    once = {site.url(target): 1 for target in (*once, "/robots.txt")}
    assert archived(output) == Counter(line[3] for line in output.log) == once
    at_once = [sum(b.started <= a.started < b.answered for b in site.requests) for a in site.requests]
    assert max(at_once) <= connections
    assert output.controller.statistics.queued == 0


async def test_the_crawls_rules_hold_and_waiting_for_them_is_not_the_pages_time(serve, crawl):
    script = 'for (const name of ["closed", "excluded", 1, 2, 3, 4, 5]) pic(name)'
    robots = text("User-agent: *\nDisallow: /closed\nCrawl-delay: 1.2")
    site = serve({"/": app(script), "/robots.txt": robots, "*": PNG})
    output = await crawl(site.url(), browser=ALWAYS | {"max_time": 5}, scope={"exclude": ["excluded"]})
    assert sorted(site.pages) == ["/", *(f"/{n}.png" for n in range(1, 6))]
    assert all(b.started - a.answered > 1.1 for a, b in itertools.pairwise(site.requests))
    assert all("example.org/tests" in request.headers["user-agent"] for request in site.requests)
    assert (notes(output, site.url()), output.status(site.url("/closed.png"))) == (["rendered"], -9998)
    assert "exclude" in toecrawl("why", output.folder, site.url("/excluded.png")).stdout


async def test_the_usual_delay_is_between_pages_and_a_bandwidth_cap_is_not_the_pages_time(serve, crawl):
    script = 'fetch("/large").then(r => r.text()).then(() => [1, 2, 3].forEach(n => pic(n)))'
    site = serve({"/": app(script), "/large": text("x" * 600_000), "*": Reply(PNG.parts, delay=1)})
    politeness = {"min_delay": 0.5, "max_bandwidth": 100_000}
    output = await crawl(site.url(), browser=ALWAYS | {"max_time": 9}, politeness=politeness)
    pictures = [site.asked(f"/{n}.png")[0] for n in (1, 2, 3)]
    assert notes(output, site.url()) == ["rendered"]
    assert max(each.started for each in pictures) < min(each.answered for each in pictures)


async def test_failures_are_tried_again_and_silent_hosts_cost_only_the_first_page(serve, crawl):
    silent = serve({"/robots.txt": Reply(delay=100)}, host="silent.test")
    page = app('get("/flaky").then(pic); get("/long-poll")', f'<script src="{silent.url("/t.js")}?N"></script>')
    site = serve({"/flaky": in_turn(text("", status=500), data("recovered")), "/long-poll": Reply(delay=100), "*": PNG})
    site.routes |= {f"/{n}": Reply([page.parts[0].replace(b"?N", b"?%d" % n)]) for n in range(2)}
    output = await crawl(
        [site.url("/0"), site.url("/1")],
        browser={"mode": "always", "tabs": 1, "max_time": 9},
        overrides=[{"site": "silent.test", "fetch": {"idle_timeout": 4, "max_retries": 0}}],
    )
    assert notes(output, site.url("/0")) == notes(output, site.url("/1")) == ["rendered", "renderLacks:2"]
    assert (output.status(site.url("/recovered.png")), notes(output, site.url("/flaky"))[0]) == (200, "2t")
    assert {line[1] for line in output.log if line[3] == site.url("/long-poll")} == {"-4"}
    assert "hostGivenUp" in next(line[11] for line in output.log if line[3] == silent.url("/t.js?1"))


async def test_cookies_go_both_ways(serve, crawl):
    def gate(request):
        if "pass=42" not in request.headers.get("cookie", ""):
            return app('document.cookie = "pass=" + 6 * 7; location.reload()', status=403)
        script = 'fetch("/sets").then(() => { add(`<p>${document.cookie}`); document.cookie = "seen=; max-age=0" })'
        return app(script, '<a href="/file"></a>', headers={"Set-Cookie": "secret=1; HttpOnly"})

    site = serve({"/": gate, "/sets": data(1, headers={"Set-Cookie": "seen=1"}), "/file": text("")})
    output = await crawl(site.url(), browser=ALWAYS, processors=[Texts])
    assert texts(output)[site.url()] == "pass=42; seen=1"
    assert site.asked("/file")[0].headers["cookie"] == "pass=42; secret=1"
    assert site.pages == ["/", "/", "/sets", "/file"]


async def test_a_login_serves_its_own_pages_scripts_and_stays_secret(serve, crawl, monkeypatch):
    monkeypatch.setenv("PW", PASSWORD)
    forum = Forum(pages=0)
    forum.extra = markup(
        'fetch("/private").then(r => r.text()).then(t => add(`<p>${t.slice(0, 7)} [${document.cookie}]`))'
    )
    forum.extra += "<script>document.body.insertAdjacentHTML('afterbegin', '<a href=/bye>退出</a>')</script>"
    site = serve(forum.routes, host="forum.test")
    hostile = serve(
        {"/": app(f'fetch("{site.url("/act")}", {{method: "POST", mode: "no-cors"}}); fetch("{site.url("/read")}")')},
        host="evil.test",
    )
    settings = {"browser": ALWAYS, "credentials": forum.credentials(site), "processors": [Texts]}
    output = await crawl([site.url(), hostile.url()], **settings)
    assert texts(output)[site.url()].endswith("members [visit=1]")
    assert not any("member" in site.asked(target)[0].headers.get("cookie", "") for target in ("/act", "/read"))
    assert not [target for target in site.pages if target.startswith(("/logout", "/bye"))]
    assert_kept_secret(output.folder, PASSWORD, *forum.issued)


async def test_a_page_reaches_no_address_and_no_file_by_itself(serve, crawl, tmp_path, monkeypatch):
    # Without this flag WebRTC would leave loopback alone, and the test would prove nothing of it.
    monkeypatch.setattr(chromium, "_FLAGS", (*chromium._FLAGS, "--allow-loopback-in-peer-connection"))
    (secret := tmp_path / "secret.js").write_text('pic("read-a-file")')
    with socket.create_server(("127.0.0.2", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(tcp.getsockname())
        there = "{}:{}".format(*tcp.getsockname())
        script = f"""
            const quietly = work => {{ try {{ Promise.resolve(work()).catch(() => {{}}) }} catch {{}} }};
            quietly(() => fetch("http://{there}/", {{mode: "no-cors", keepalive: true}}));
            quietly(() => new WebSocket("ws://{there}/"));
            quietly(() => new WebTransport("https://{there}/").ready);
            quietly(() => new Worker(URL.createObjectURL(new Blob(['new WebSocket("ws://{there}/")']))));
            quietly(() => fetch("{secret.as_uri()}").then(() => pic("read-a-file")));
            const urls = ["stun:{there}", "turn:{there}?transport=tcp", "turn:{there}?transport=udp"];
            const peer = new RTCPeerConnection({{iceServers: [{{urls, username: "u", credential: "p"}}]}});
            peer.createDataChannel("c");
            peer.setLocalDescription().then(() => setTimeout(() => pic("tried"), 900));
            document.querySelectorAll("a").forEach(link => link.click());"""
        body = f"""<link rel=preconnect href="http://{there}"><link rel=prefetch href="http://{there}/p">
            <script type=speculationrules>{{"prefetch": [{{"urls": ["http://{there}/s"]}}]}}</script>
            <iframe src="http://{there}/f"></iframe><script src="{secret.as_uri()}"></script>
            <a href="http://{there}/w" target=_blank></a><a href="data:,x" download=toecrawl-download></a>"""
        site = serve({"/": app(script, body), "*": PNG})
        await crawl(site.url(), browser=ALWAYS, fetch={"allow_private": []})
        assert site.pages == ["/", "/tried.png"]
        for each, receive in (tcp, tcp.accept), (udp, lambda: udp.recv(1)):
            each.setblocking(False)
            with pytest.raises(BlockingIOError):
                receive()


def test_a_shard_fetches_what_its_pages_need_of_another_shards_site(serve, tmp_path):
    own, other = (
        next(a for a in (f"127.0.0.{n}" for n in range(1, 99)) if Shard(k, 2).owns(f"http://{a}/")) for k in (0, 1)
    )
    assets = serve({"/lib.js": js('add(`<a href="/next">x</a>`)')}, address=other)
    site = serve({"*": reply(markup("") + f'<script src="{assets.url("/lib.js")}"></script>')}, address=own)
    job = write_job(tmp_path / "job.yaml", site.url(), browser=ALWAYS, processes=2)
    result = toecrawl("crawl", job, "--dir", tmp_path / "out")
    assert result.returncode == 0, result.stderr
    assert (site.pages, assets.pages) == (["/", "/next"], ["/lib.js"])
    assert archived(Output(tmp_path / "out"))[assets.url("/lib.js")] == 1
    assert toecrawl("verify", tmp_path / "out").returncode == 0


def test_the_tools_know_routes_and_a_repair_fetches_nothing_again(serve, tmp_path):
    page = app("""pic("at" + location.hash.slice(2)); add(`<a href="#/${location.hash ? "b" : "a"}"></a>`)""")
    site, folder = serve({"/": page, "*": PNG}), tmp_path / "out"
    command = "crawl", write_job(tmp_path / "job.yaml", site.url(), browser=ALWAYS), "--dir", folder
    assert toecrawl(*command).returncode == 0
    assert site.url("/#/a") in toecrawl("why", folder, site.url("/#/b")).stdout
    assert "nothing missing" in toecrawl("completeness", folder).stdout
    shutil.rmtree(folder / "state")
    for arguments in ("repair", folder), command, ("verify", folder):
        result = toecrawl(*arguments)
        assert result.returncode == 0, result.stdout + result.stderr
    assert site.pages == ["/", "/at.png", "/ata.png", "/atb.png"]
    assert [line[3] for line in Output(folder).log if "#" in line[3]] == [site.url("/#/a"), site.url("/#/b")]


async def test_requests_that_wait_for_their_host_do_not_hold_the_quota_that_the_first_needs(serve, crawl):
    robots = text("User-agent: *\nCrawl-delay: 3")
    site = serve({"/": app("for (let n = 6; n--; ) pic(n)"), "/robots.txt": robots, "*": PNG})
    async with asyncio.timeout(25):
        output = await crawl(site.url(), browser=ALWAYS, limits={"max_documents_per_host": 3})
    assert len(site.pages) == 3
    assert [output.status(site.url(f"/{n}.png")) for n in range(6)].count(Status.OVER_QUOTA) == 4


async def test_a_secure_page_is_rendered_through_the_proxy(serve, crawl, tmp_path, monkeypatch):
    trust_the_authority(tmp_path, monkeypatch)
    page = app('get("/api", {method: "POST", body: "q"}).then(word => add(`<p>${word} ${isSecureContext}`))')
    site = serve({"/": page, "/api": data("secure")}, host="far.invalid", tls=server_tls("far.invalid"))
    with contextlib.closing(Proxy(site)) as proxy:
        fetch = {"proxy": f"http://{proxy.host}:{proxy.port}", "allow_private": []}
        output = await crawl(site.url(), browser=ALWAYS, fetch=fetch, processors=[Texts])
    assert texts(output) == {site.url(): "secure true"}
    assert {request.method for request in proxy.requests} == {"CONNECT"}
    assert output.record(site.url("/api"), "request").block == site.asked("/api")[0].raw


@pytest.mark.parametrize(("most_aside", "fetched"), [(128, 6), (2, 4)])
async def test_so_many_pages_wait_for_a_tab_without_a_toe(serve, crawl, monkeypatch, most_aside, fetched):
    monkeypatch.setattr(processor, "_MOST_ASIDE", most_aside)
    site = serve({"/": app('get("/api")'), "/api": in_turn(data(1, delay=3), data(1))})
    seeds = [site.url("/", f"site{n}.test") for n in range(6)]
    output = await crawl(seeds, browser={"mode": "always", "tabs": 1}, toe_threads=2)
    first_rendered = site.asked("/api")[0].answered
    assert sum(request.started < first_rendered for request in site.asked("/")) == fetched
    assert [notes(output, url) for url in seeds] == [["rendered"]] * 6


async def test_a_route_does_not_fetch_a_document_that_the_scope_excludes(serve, crawl):
    site = serve({"/": app("""add('<a href="/closed#/a"></a><a href="/open#/a"></a>')"""), "*": app("")})
    output = await crawl(site.url(), browser=ALWAYS, scope={"exclude": ["/closed$"]})
    assert site.pages == ["/", "/open"]
    assert output.status(site.url("/closed#/a")) == Status.OUT_OF_SCOPE
