"""Connections that never finish a request."""

import contextlib
import socket
import ssl
import time

import pytest
import trustme

from support.console import TOKEN, Console
from toecrawl.webui import connections, server

HEAD = "HTTP/1.1\r\nHost: localhost\r\n"
WITH_TOKEN = f"{HEAD}Authorization: Bearer {TOKEN}\r\n"


@pytest.fixture(autouse=True)
def short_deadlines(monkeypatch):
    monkeypatch.setattr(connections, "STRANGER_SECONDS", 1)
    monkeypatch.setattr(connections, "_CHECK_SECONDS", 0.05)
    for module in (connections, server):
        monkeypatch.setattr(module, "IDLE_SECONDS", 1.5)


def connect(console, sent):
    client = socket.create_connection(("127.0.0.1", console.port), timeout=20)
    client.sendall(sent.encode())
    return client


def read_to_the_end(client):
    received = b""
    with client, contextlib.suppress(ConnectionResetError):
        while more := client.recv(65536):
            received += more
    return received


def test_a_connection_that_stalls_at_any_point_is_closed(tmp_path, caplog):
    body = "Content-Type: application/x-www-form-urlencoded\r\nContent-Length: 99\r\n\r\nto"
    unanswered = ["", f"GET / {HEAD}", f"POST /login {HEAD}{body}", f"PUT /api/jobs/x {WITH_TOKEN}{body}"]
    answered = [f"GET /login {HEAD}\r\n", f"GET /api/jobs {WITH_TOKEN}\r\n", f"GET / {WITH_TOKEN}\r\nGET / {HEAD}"]
    with Console(tmp_path) as console:
        clients = [connect(console, sent) for sent in unanswered + answered]
        assert [bool(read_to_the_end(client)) for client in clients] == [False] * 4 + [True] * 3
        assert console.get("/api/jobs").status == 200
    assert not caplog.records


def test_a_stalled_or_broken_tls_handshake_is_closed(tmp_path, caplog):
    authority, tls, trust = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.configure_trust(trust)
    with Console(tmp_path, tls=tls, trust=trust) as console:
        clients = [connect(console, sent) for sent in ("", "\x16\x03\x01", f"GET / {HEAD}\r\n")]
        assert not any(b"HTTP" in read_to_the_end(client) for client in clients)
        assert console.get("/api/jobs").status == 200
    assert not caplog.records


def test_a_users_slow_upload_outlasts_the_deadlines_and_a_flood(tmp_path, monkeypatch):
    monkeypatch.setattr(connections, "_MAX_STRANGERS", 4)
    lines = ["seeds: [http://127.0.0.1:1/]\n", *["# more\n"] * 20]
    head = f"PUT /api/jobs/x {WITH_TOKEN}Connection: close\r\nContent-Length: {len(''.join(lines))}\r\n\r\n"
    with Console(tmp_path) as console, contextlib.ExitStack() as strangers:
        client = connect(console, head)
        assert console.get("/api/jobs").status == 200
        for line in lines:
            time.sleep(0.1)
            strangers.enter_context(connect(console, "GET"))
            client.sendall(line.encode())
        assert read_to_the_end(client).startswith(b"HTTP/1.1 200")
