import base64
import hashlib
from urllib.request import parse_http_list, parse_keqv_list

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.crawling import order
from support.logging_in import PASSWORD, assert_kept_secret, paused
from support.site import links, redirect, reply, text
from toecrawl.processors.fetch.login.challenges import best_challenge

TOKEN = base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
REFUSED = text("no", status=401, headers={"WWW-Authenticate": 'Basic realm="r"'})


def credentials(site):
    return [{"site": site.url(""), "user": "ann", "password": "${PW}"}]


def basic(answer):
    return lambda request: answer if request.headers.get("authorization") == f"Basic {TOKEN}" else REFUSED


async def test_basic_is_sent_when_asked_for_and_then_unasked(serve, crawl):
    site = serve({"/": basic(links("/a", "/closed")), "/a": basic(f"you sent {TOKEN}"), "/closed": REFUSED})
    output = await crawl(site.url(), credentials=credentials(site))
    assert ["authorization" in request.headers for request in site.asked("/")[:2]] == [False, True]
    assert len(site.asked("/a")) == 1
    assert [output.status(site.url(path)) for path in site.routes] == [200, 200, 401]
    assert b"\r\nAuthorization: ***\r\n" in output.record(site.url("/a"), "request").block
    assert_kept_secret(output.folder, PASSWORD, TOKEN)


async def test_a_wrong_password_is_tried_once(serve, opened):
    site = serve({"*": REFUSED})
    seeds = [site.url(f"/{number}") for number in range(20)]
    controller = opened(seeds, credentials=credentials(site), frontier={"queue_policy": "elfhash"})
    async with paused(controller):
        assert "refused the user and password" in controller.reason
    assert sum("authorization" in request.headers for request in site.requests) == 1
    assert controller.statistics.queued == 20


async def test_digest_with_nonces_that_go_stale(serve, crawl):
    used = []

    def sha(*parts):
        return hashlib.sha256(":".join(parts).encode()).hexdigest()

    def answer(request):
        nonce = f"n{len(used) // 3}"
        sent = parse_keqv_list(parse_http_list(request.headers.get("authorization", "Digest a=b")[7:]))
        if sent.get("nonce") == nonce and (nonce, sent["nc"]) not in used:
            middle = (nonce, sent["nc"], sent["cnonce"], "auth")
            if sent["response"] == sha(sha("ann", "a, b", PASSWORD), *middle, sha("GET", request.target)):
                used.append((nonce, sent["nc"]))
                return links(*(f"/{number}?x=1" for number in range(7)))
        offer = f'Basic realm="a", Digest realm="a, b", qop="auth", algorithm=SHA-256, nonce="{nonce}", stale=true'
        return text("no", status=401, headers={"WWW-Authenticate": offer})

    site = serve({"*": answer})
    output = await crawl(site.url(), credentials=credentials(site))
    assert [line[1] for line in output.log] == ["404"] + ["200"] * 8
    assert_kept_secret(output.folder, PASSWORD, "response=")


@pytest.mark.parametrize(
    ("algorithm", "response"),
    [
        ("MD5", "8ca523f5e9506fed4657c9700eebdbec"),
        ("SHA-256", "753927fa0e85d155564e2e272a28d1802ca10daf4496794697cf8db5856cb6c1"),
    ],
)
def test_the_examples_of_rfc_7616(algorithm, response):
    nonce, cnonce = "7ypf/xlj9XXwfDPEoM4URrv/xwf94BcCAzFZH4GiTo0v", "f2/wE4q74E6zIJEtWaHKaf5wv/H5QzzpXusqGemxURZJ"
    offer = f'Digest realm="http-auth@example.org", qop="auth, auth-int", algorithm={algorithm}, nonce="{nonce}"'
    answer = best_challenge(["Negotiate", offer]).answer(
        "Mufasa", "Circle of Life", "GET", "/dir/index.html", b"", cnonce
    )
    assert f'response="{response}"' in answer


PIECES = ["Digest ", "Basic ", "nonce=", "realm=", "algorithm=", "qop=", "auth", "MD5-sess", *'"\\, \r\xe9x']


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_challenge_is_passed_over_or_answered_in_one_line(header):
    if challenge := best_challenge([header]):
        answer = challenge.answer("安", "p", "GET", "/", b"", "c").encode("latin-1")
        assert b"\r" not in answer and b"\n" not in answer


async def test_nothing_follows_a_redirect_to_another_site_or_port(serve, crawl):
    others = [serve({"*": REFUSED}, host=host) for host in ("b.test", "a.test")]
    routes = {f"/{number}": basic(redirect(other.url())) for number, other in enumerate(others)}
    site = serve({"/": basic(links(*routes, headers={"Set-Cookie": "k=earned"})), **routes}, host="a.test")
    output = await crawl(site.url(), credentials=credentials(site), scope={"prefixes": ["*"]})
    assert site.asked("/0")[0].headers["cookie"] == "k=earned"
    for other in others:
        assert other.pages == ["/"] and not {"authorization", "cookie"} & other.asked("/")[0].headers.keys()
    assert output.line(others[1].url())[11] == "credentialsWithheld"


@pytest.mark.parametrize(
    ("site", "covered", "others"),
    [
        (
            "a.test",
            ["https://a.test/", "https://x.a.test/"],
            ["http://a.test/", "https://ba.test/", "https://a.test:8/"],
        ),
        ("http://a.test", ["http://a.test/", "https://a.test/"], ["http://a.test.b.test/", "http://a.test@b.test/"]),
    ],
)
def test_what_a_site_covers(site, covered, others):
    (credential,) = order("a.test", credentials=[{"site": site, "user": "u", "password": "${PW}"}]).credentials
    assert list(filter(credential.covers, covered + others)) == covered


async def test_secret_headers_stay_with_their_hosts_and_off_plain_http(serve, crawl, tls, monkeypatch):
    monkeypatch.setenv("KEY", "key-0f-the-0verride")
    hosts = ("a.test", "b.test", "c.test")
    plain, stranger, partner = (serve({"*": reply("x")}, host=host) for host in hosts)
    page = links("/down", "/logout", stranger.url(), partner.url(), headers={"Set-Cookie": "k=earned-value"})
    site = serve({"/": page, "/down": redirect(plain.url())}, host="a.test", tls=tls)
    output = await crawl(
        site.url(),
        scope={"prefixes": ["*"]},
        fetch={"headers": {"Authorization": "Bearer ${PW}", "Cookie": "a=b", "X-All": "1"}},
        overrides=[{"site": "c.test", "fetch": {"headers": {"X-Key": "${KEY}"}, "user_agent": "guest"}}],
    )

    def sent(server):
        headers = server.asked("/")[0].headers
        return {name: headers[name] for name in ("authorization", "cookie", "x-all", "x-key") if name in headers}

    assert sent(site) == {
        "authorization": f"Bearer {PASSWORD}".encode().decode("latin-1"),
        "cookie": "a=b",
        "x-all": "1",
    }
    assert sent(plain) == sent(stranger) == {"x-all": "1"}
    assert sent(partner) == {"x-all": "1", "x-key": "key-0f-the-0verride"}
    assert partner.asked("/")[0].headers["user-agent"] == "guest" and not site.asked("/logout")
    assert_kept_secret(output.folder, PASSWORD, "key-0f-the-0verride", "earned-value")
