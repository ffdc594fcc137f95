import asyncio
import gzip
import logging
import socket
from base64 import b64encode

import pytest
import trustme

from support.crawling import toecrawl
from support.fetching import Proxy, client_of, fetch, server_tls, trust_the_authority
from support.site import links, raw, text
from toecrawl.engine.web import dns
from toecrawl.processors.fetch.failure import FetchFailed

PASSWORD = "p@ss:/茶 word"
TOKEN = b64encode(f"a@b:{PASSWORD}".encode()).decode()
both_schemes = pytest.mark.parametrize("secure", [False, True], ids=["http", "https"])


@pytest.fixture(autouse=True)
def _environment(tmp_path, monkeypatch):
    trust_the_authority(tmp_path, monkeypatch)
    monkeypatch.setenv("PROXY_PASSWORD", PASSWORD)


@pytest.fixture
def proxy_to():
    proxies = []

    def start(*sites, **options):
        proxies.append(Proxy(*sites, **options))
        return proxies[-1]

    yield start
    for proxy in proxies:
        proxy.close()


def through(proxy, **settings):
    return {"proxy": f"http://a%40b:${{PROXY_PASSWORD}}@{proxy.host}:{proxy.port}", "allow_private": [], **settings}


def assert_no_secret(output, caplog):
    files = [path for path in output.folder.rglob("*") if path.is_file()]
    contents = [gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in files]
    everything = b"".join(contents) + caplog.text.encode()
    assert TOKEN.encode() not in everything and b"p@ss" not in everything


@both_schemes
async def test_a_site_that_only_the_proxy_can_find_is_crawled(serve, crawl, proxy_to, caplog, secure):
    caplog.set_level(logging.DEBUG)
    site = serve(
        {"/": links("/a?%7e"), "*": "x"}, host="far.invalid", tls=server_tls("far.invalid") if secure else None
    )
    proxy = proxy_to(site, authorization=f"Basic {TOKEN}")
    output = await crawl(site.url(), fetch=through(proxy))
    assert site.pages == ["/", "/a?%7e"]
    assert not any("proxy-authorization" in request.headers for request in site.requests)
    archived = output.record(site.url("/a?%7e"), "request").block
    if secure:
        (connect,) = proxy.requests
        assert (connect.method, connect.target) == ("CONNECT", f"far.invalid:{site.port}")
        assert connect.headers["user-agent"].startswith("toecrawl/")
        assert archived == site.requests[-1].raw
    else:
        assert [request.target for request in proxy.requests] == [site.url(each.target) for each in site.requests]
        assert archived == proxy.requests[-1].raw.replace(f"Proxy-Authorization: Basic {TOKEN}\r\n".encode(), b"")
    assert "WARC-IP-Address" not in output.record(site.url()).headers
    assert_no_secret(output, caplog)


@both_schemes
async def test_a_wrong_password_is_not_the_sites_status(serve, crawl, proxy_to, caplog, secure):
    site = serve({"/": "x"}, host="a.test", tls=server_tls("a.test") if secure else None)
    proxy, direct = proxy_to(site, authorization="Basic other"), serve({"/": "x"})
    overrides = [{"site": "a.test", "fetch": {"proxy": through(proxy)["proxy"]}}]
    output = await crawl([site.url(), direct.url()], overrides=overrides)
    line = output.line(site.url("/robots.txt"))
    assert line[1] == "-2" and line[11].startswith("the_proxy_answered_HTTP_407") and "fetch.proxy" in line[11]
    assert (len(proxy.requests), site.requests, direct.pages) == (1, [], ["/"])
    assert_no_secret(output, caplog)


@pytest.mark.parametrize("in_head", [False, True])
async def test_an_answer_that_quotes_the_password_is_not_kept(serve, crawl, proxy_to, caplog, in_head):
    def echo(request):
        quoted = {"X-Got": request.headers["proxy-authorization"]}
        return text("", headers=quoted) if in_head else text(request.raw, status=400)

    site = serve({"/": links("/echo")}, host="a.test")
    output = await crawl(site.url(), fetch=through(proxy_to(site, routes={site.url("/echo"): echo})))
    assert output.line(site.url("/echo"))[1::10] == ["-2", "the_answer_quotes_the_proxy's_password"]
    assert_no_secret(output, caplog)


@pytest.mark.parametrize(
    ("secure", "answer", "reason", "retry"),
    [
        (True, text("no", status=403), "the proxy answered HTTP 403 Forbidden", False),
        (True, text("no", status=503), "the proxy answered HTTP 503 Service Unavailable", True),
        (True, raw(TOKEN.encode() + b"\r\n\r\n"), "the proxy: no proper answer to CONNECT", True),
        (True, raw(), "the proxy: no proper answer to CONNECT", True),
        (True, raw(then="keep"), "the proxy: no answer in 0.5 s", True),
        (False, text("no", status=502), "the proxy answered HTTP 502 Bad Gateway", True),
        (False, text("", status=403, headers={"X-Squid-Error": "ERR_ACCESS_DENIED 0"}), "answered HTTP 403", False),
        (False, text("", status=503, headers={"Proxy-Status": "p; error=dns_timeout"}), "answered HTTP 503", True),
    ],
)
async def test_the_proxys_own_refusals(serve, opened, proxy_to, secure, answer, reason, retry):
    site = serve(host="a.test", tls=server_tls("a.test") if secure else None)
    proxy = proxy_to(routes={site.url(): answer, f"a.test:{site.port}": answer})
    async with client_of(opened(site.url(), fetch=through(proxy, connect_timeout=0.5))) as client:
        with pytest.raises(FetchFailed) as failure:
            await fetch(client, site.url())
    assert (failure.value.status, failure.value.retry) == (-2, retry)
    assert reason in failure.value.reason


@both_schemes
async def test_a_post_and_the_sites_own_refusal_pass_through(serve, opened, proxy_to, secure):
    site = serve({"/": text("no", status=403)}, address="::1", tls=server_tls("::1") if secure else None)
    async with client_of(opened(site.url(), fetch=through(proxy_to(site)))) as client:
        assert (await fetch(client, site.url(), b"a\r\n\r\nb")).status == 403
    assert site.requests[0].body == b"a\r\n\r\nb"


async def test_certificates_are_checked_inside_the_tunnel(serve, opened, proxy_to):
    site = serve({"/": "x"}, host="a.test", tls=server_tls("a.test", issuer=trustme.CA()))
    async with client_of(opened(site.url(), fetch=through(proxy_to(site)))) as client:
        with pytest.raises(FetchFailed, match=r"bad certificate: .*issuer"):
            await fetch(client, site.url())


@pytest.mark.parametrize(("host", "reason"), [("127.0.0.1", "connection refused"), ("gone.invalid", "not known")])
async def test_a_proxy_that_is_down_is_named_and_not_gone_around(serve, opened, host, reason):
    site = serve({"/": "x"})
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        async with client_of(opened(site.url(), fetch={"proxy": f"{host}:{closed.getsockname()[1]}"})) as client:
            with pytest.raises(FetchFailed, match=f"the proxy: .*{reason}") as failure:
                await fetch(client, site.url())
    assert (failure.value.status, site.requests) == (-2, [])


@pytest.mark.parametrize("with_dns", [True, False])
async def test_the_guard_holds_behind_a_proxy(serve, crawl, proxy_to, with_dns):
    async def resolver(host):
        if host == "mixed.test":
            return ["127.0.0.3", "127.0.0.2"]
        raise socket.gaierror(socket.EAI_NONAME, "unknown")

    site = serve({"*": "x"}, host="far.invalid")
    proxy = proxy_to(site)
    hosts = ["127.0.0.1", "127.0.0.1..", "0x7f000001..", "[::ffff:7f00:1]", "mixed.test", "app.localhost"]
    private = [proxy.url(), *(site.url("/x", host) for host in hosts)]
    site.routes["/"] = links(*private, site.url("/x", "other.invalid"))
    output = await crawl(
        site.url(),
        fetch=through(proxy, allow_private=["127.0.0.3"]),
        scope={"prefixes": ["*"]},
        politeness={"robots": "ignore"},
        processors=[{"use": "dns", "enabled": with_dns}],
        resolver=resolver,
    )
    assert [output.status(url) for url in private] == [-5001] * 7
    assert proxy.pages == [site.url(), site.url("/x", "other.invalid")]


async def test_dead_local_dns_is_asked_once_and_not_waited_out(serve, crawl, proxy_to, monkeypatch):
    monkeypatch.setattr(dns, "BRIEF_SECONDS", 0.01)
    site, asked = serve({"/": links("/a"), "/a": "x"}, host="far.invalid"), []

    async def resolver(host):
        asked.append(host)
        await asyncio.Event().wait()

    await crawl(site.url(), fetch=through(proxy_to(site), connect_timeout="1h"), resolver=resolver)
    assert (site.pages, asked) == (["/", "/a"], ["far.invalid"])


@pytest.mark.parametrize(
    "setting", ["fetch:\n\n  proxy: PROXY", "overrides:\n  - site: a.test\n    fetch: {proxy: 'PROXY'}"]
)
def test_a_missing_variable_is_an_error_at_its_line(tmp_path, setting):
    job = "seeds: [http://a.test/]\n" + setting.replace("PROXY", "http://me:${UNSET_PASSWORD}@proxy.test:3128")
    (tmp_path / "job.yaml").write_text(job)
    done = toecrawl("check", "job.yaml", cwd=tmp_path)
    assert done.returncode == 2
    assert "job.yaml:4" in done.stderr and "UNSET_PASSWORD is not set" in done.stderr
