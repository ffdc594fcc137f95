import asyncio
import contextlib
import os
import socket
import ssl
import threading
from datetime import datetime

import pytest
import trustme
import uvloop

from support.crawling import toecrawl, write_job
from support.fetching import client_of, fetch, old_cipher_tls, server_tls, tls_1_0, trust_the_authority, weak_dh_tls
from support.site import links, raw
from toecrawl.processors.fetch.failure import FetchFailed

both_loops = pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])


@pytest.fixture(autouse=True)
def _trust(tmp_path, monkeypatch):
    trust_the_authority(tmp_path, monkeypatch)


@pytest.mark.parametrize("secure", [False, True], ids=["http", "https"])
@pytest.mark.parametrize(
    ("written", "sent", "certified"),
    [
        ("论坛.test", "xn--kfsr23j.test", "xn--kfsr23j.test"),
        ("faß.test", "xn--fa-hia.test", "xn--fa-hia.test"),
        ("my_bbs.h.test", "my_bbs.h.test", "*.h.test"),
        ("ab--1.h.test", "ab--1.h.test", "*.h.test"),
        ("a.test.", "a.test.", "a.test"),
        ("[0:0::1]", "[::1]", "::1"),
        ("six.test", "six.test", "six.test"),
    ],
)
async def test_hosts_of_every_kind(serve, crawl, written, sent, certified, secure):
    address, names = "::1" if sent in ("[::1]", "six.test") else "127.0.0.1", []

    async def resolver(host):
        assert host == sent
        return [address]

    context = server_tls(certified)
    context.sni_callback = lambda connection, name, context: names.append(name)
    site = serve({"/": links("/a"), "/a": "x"}, address=address, host=written, tls=context if secure else None)
    output = await crawl(site.url(), resolver=resolver, fetch={"allow_private": []})
    assert site.pages == ["/", "/a"]
    assert {request.headers["host"] for request in site.requests} == {f"{sent}:{site.port}"}
    assert output.record(site.url("/a", sent)).headers["WARC-IP-Address"] == address
    assert names == ([None if sent == "[::1]" else sent.rstrip(".")] if secure else [])


@pytest.mark.parametrize(
    ("host", "certified", "options", "reason"),
    [
        ("a.test", "b.test", {}, "mismatch"),
        ("a.test", "a.test", {"issuer": trustme.CA()}, "issuer"),
        ("a.test", "a.test", {"not_after": datetime(2001, 1, 1)}, "expired"),
        ("a_b.h.test", "*.other.test", {}, "mismatch"),
        ("a_b.c.h.test", "*.h.test", {}, "mismatch"),
        ("a_b.h.test", "*.h.test", {"issuer": trustme.CA()}, "issuer"),
    ],
)
async def test_a_bad_certificate_is_allowed_for_one_site_only(serve, opened, host, certified, options, reason):
    site = serve({"/": "x"}, tls=server_tls(certified, **options))
    overrides = [{"site": "lax.test", "fetch": {"verify_certificates": False}}]
    async with client_of(opened(site.url(), overrides=overrides)) as client:
        assert (await fetch(client, site.url(host="www.lax.test"))).status == 200
        with pytest.raises(FetchFailed, match=f"bad certificate: .*{reason}.*fetch.verify_certificates") as failure:
            await fetch(client, site.url(host=host))
    assert (failure.value.status, failure.value.retry, len(site.requests)) == (-2, False, 1)


@both_loops
@pytest.mark.parametrize("old_tls", [weak_dh_tls, old_cipher_tls, tls_1_0])
def test_old_tls_is_allowed_for_one_site_only(serve, opened, tmp_path, old_tls, run):
    site = serve({"/": "x"}, tls=old_tls("*.h.test", tmp_path))
    overrides = [{"site": site, "fetch": {"legacy_tls": True}} for site in ("old.h.test", "wrong.test")]

    async def visit():
        async with client_of(opened(site.url(), overrides=overrides)) as client:
            assert (await fetch(client, site.url(host="old.h.test"))).status == 200
            with pytest.raises(FetchFailed, match=r"TLS: .*fetch\.legacy_tls"):
                await fetch(client, site.url(host="new.h.test"))
            with pytest.raises(FetchFailed, match="bad certificate"):
                await fetch(client, site.url(host="wrong.test"))

    run(visit())


@pytest.mark.parametrize("cipher", ["AES128-SHA", "AES256-GCM-SHA384", "ECDHE-RSA-AES256-SHA"])
async def test_the_older_ciphers_that_browsers_offer_need_no_setting(serve, opened, tmp_path, cipher):
    site = serve({"/": "x"}, tls=old_cipher_tls("127.0.0.1", tmp_path, cipher))
    async with client_of(opened(site.url())) as client:
        assert (await fetch(client, site.url())).status == 200


def test_the_summary_names_the_setting(serve, tmp_path):
    untrusted = serve({"/": "x"}, tls=server_tls("127.0.0.1", issuer=trustme.CA()))
    weak = serve({"/": "x"}, tls=old_cipher_tls("127.0.0.1", tmp_path))
    done = toecrawl("crawl", write_job(tmp_path / "job.yaml", [untrusted.url(), weak.url()]), cwd=tmp_path)
    lines = (done.stdout + done.stderr).splitlines()
    assert done.returncode == 1
    assert any(untrusted.url() in line and "fetch.verify_certificates" in line for line in lines)
    assert any(weak.url() in line and "fetch.legacy_tls" in line for line in lines)


@contextlib.contextmanager
def abrupt_server(response):
    """Answers once, and closes the socket without TLS's close_notify."""
    context = server_tls("127.0.0.1")

    def answer():
        with context.wrap_socket(listener.accept()[0], server_side=True) as connection:
            connection.recv(1 << 16)
            connection.sendall(response)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        yield f"https://127.0.0.1:{listener.getsockname()[1]}/"


@both_loops
@pytest.mark.parametrize("cap", [None, "2MB"])
@pytest.mark.parametrize(("length", "truncated"), [(None, ""), (600_000, ""), (600_001, "disconnect")])
def test_a_close_without_close_notify_ends_a_body_as_in_a_browser(opened, run, cap, length, truncated):
    head, body = b"HTTP/1.1 200 OK\r\n" + (b"Content-Length: %d\r\n" % length if length else b""), os.urandom(600_000)

    async def visit(url):
        async with client_of(opened(url, politeness={"max_bandwidth": cap}, fetch={"idle_timeout": 5})) as client:
            return await fetch(client, url)

    with abrupt_server(head + b"\r\n" + body) as url:
        capture = run(visit(url))
    assert (capture.truncated, b"".join(capture.payload) == body) == (truncated, True)


@both_loops
@pytest.mark.parametrize("secure", [False, True], ids=["http", "https"])
def test_a_capped_body_that_ends_with_its_connection_is_whole(serve, opened, run, secure):
    body = os.urandom(600_000)
    site = serve({"/": raw(b"HTTP/1.0 200 OK\r\n\r\n" + body)}, tls=server_tls("127.0.0.1") if secure else None)

    async def visit():
        async with client_of(opened(site.url(), politeness={"max_bandwidth": "2MB"})) as client:
            return await fetch(client, site.url())

    capture = run(visit())
    assert (capture.truncated, b"".join(capture.payload) == body) == ("", True)


@pytest.mark.parametrize("newest", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
async def test_a_host_that_closes_every_connection_has_its_session_resumed(serve, opened, newest):
    context = server_tls("*.h.test")
    context.maximum_version = newest
    site = serve({"*": raw(b"HTTP/1.0 200 OK\r\n\r\nx")}, host="my_bbs.h.test", tls=context)
    async with client_of(opened(site.url())) as client:
        statuses = [(await fetch(client, site.url())).status for _ in range(5)]
    assert (statuses, context.session_stats()["hits"]) == ([200] * 5, 3)


async def test_a_damaged_record_ends_a_body_as_cut_short(opened):
    context = server_tls("127.0.0.1")

    def answer():
        with context.wrap_socket(listener.accept()[0], server_side=True) as connection:
            connection.recv(1 << 16)
            connection.sendall(b"HTTP/1.0 200 OK\r\n\r\nstart")
            os.write(connection.fileno(), b"\x17\x03\x03\x00\x20" + bytes(32))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        url = f"https://127.0.0.1:{listener.getsockname()[1]}/"
        async with client_of(opened(url)) as client:
            capture = await fetch(client, url)
    assert (capture.truncated, b"".join(capture.payload)) == ("disconnect", b"start")


async def test_a_handshake_that_gets_no_answer_ends_at_the_connect_timeout(opened):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"https://127.0.0.1:{listener.getsockname()[1]}/"
        async with client_of(opened(url, fetch={"connect_timeout": 0.2})) as client:
            with pytest.raises(FetchFailed) as failure:
                await fetch(client, url)
    assert (failure.value.status, failure.value.retry) == (-2, True) and "no answer in" in failure.value.reason
