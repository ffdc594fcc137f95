import contextlib
import os
import re
import resource
import signal
import socket
import stat
import subprocess
from urllib.parse import parse_qs, urlsplit

import pytest
import trustme
from typer.testing import CliRunner

from support.console import TOKEN, Client, Console
from support.crawling import COMMAND, toecrawl
from support.site import links, text
from toecrawl.cli.commands import app
from toecrawl.cli.console_address import Address, published
from toecrawl.cli.serving import risks
from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.webui.server import bind, tls_context


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("TOECRAWL_TOKEN", raising=False)


@pytest.fixture
def start_console(tmp_path):
    """Gives the process and the address that it printed."""
    processes = []

    def start(*options, files=None, **environment):
        command = [*COMMAND, "serve", "--dir", tmp_path / "root", "--port", "0", *options]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        if files:
            pipes["preexec_fn"] = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, files)
        processes.append(process := subprocess.Popen(command, env=os.environ | environment, text=True, **pipes))
        link = re.search(r"https?://\S+", process.stdout.readline())
        assert link, process.stderr.read()
        return process, urlsplit(link[0])

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def pem(tmp_path):
    leaf = trustme.CA().issue_cert("crawler.test")
    leaf.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    leaf.private_key_pem.write_to_path(tmp_path / "key.pem")
    return tmp_path / "cert.pem", tmp_path / "key.pem"


def jobs(*words):
    return CliRunner().invoke(app, ["jobs", *map(str, words)], catch_exceptions=False).stdout


def test_a_console_is_controlled_from_the_command_line_and_stops_cleanly(start_console, serve, tmp_path):
    process, link = start_console()
    assert (link.hostname, link.path) == ("127.0.0.1", "/login")
    console, root = Client(link.port, parse_qs(link.query)["token"][0]), tmp_path / "root"
    assert stat.S_IMODE((root / ".console").stat().st_mode) == 0o600
    site = serve({"/": links(*(f"/{number}" for number in range(500))), "*": text("x", delay=0.05)})
    console.create("论坛", site.url())
    assert jobs("list", "--dir", root).splitlines()[1] == "论坛  new    0        0       -"
    with pytest.raises(CrawlError, match="cannot pause 论坛: it is new"):
        jobs("pause", "论坛", "--dir", root)
    for action, state in [("start", "running"), ("pause", "paused"), ("resume", "running"), ("stop", "stopped")]:
        assert jobs(action, "论坛", "--dir", root).startswith("论坛: ")
        console.wait("论坛", lambda job, state=state: job["state"] == state and job["fetched"] > 1)
    jobs("start", "论坛", "--again", "--dir", root)
    console.wait("论坛", lambda job: job["totals"]["pass_number"] == 2 and job["fetched"] > 1)

    second = toecrawl("serve", "--dir", root, "--port", "0")
    assert second.returncode == 1 and "in use by another console" in second.stderr
    assert "running" in jobs("list", "--dir", root)

    process.send_signal(signal.SIGTERM)
    _, messages = process.communicate()
    assert process.returncode == 0 and "Traceback" not in messages and console.token not in messages
    assert not (root / ".console").exists() and not list(root.glob("*/warcs/*.open"))


def test_a_given_token_is_not_printed_and_jobs_trusts_its_own_consoles_certificate(start_console, pem, tmp_path):
    process, link = start_console("--cert", pem[0], "--key", pem[1], TOECRAWL_TOKEN=TOKEN)
    assert (link.scheme, link.query) == ("https", "")
    assert jobs("list", "--dir", tmp_path / "root").startswith("NAME")
    stranger = toecrawl("jobs", "list", "--url", link.geturl(), env=os.environ | {"TOECRAWL_TOKEN": TOKEN})
    assert stranger.returncode == 1 and "certificate verify failed" in stranger.stderr
    process.send_signal(signal.SIGINT)
    assert TOKEN not in "".join(process.communicate()) and process.returncode == 0


def test_a_url_takes_its_token_from_the_environment(tmp_path, monkeypatch, serve):
    with Console(tmp_path) as console:
        with pytest.raises(JobError, match="TOECRAWL_TOKEN"):
            jobs("list", "--url", console.url)
        monkeypatch.setenv("TOECRAWL_TOKEN", "wrong")
        with pytest.raises(CrawlError, match="the token is wrong"):
            jobs("list", "--url", console.url)
        monkeypatch.setenv("TOECRAWL_TOKEN", console.token)
        with pytest.raises(JobError, match="no job called 'a/b'"):
            jobs("stop", "a/b", "--url", console.url)
        with pytest.raises(JobError, match="only the console's address"):
            jobs("list", "--url", console.login_url)
    with pytest.raises(CrawlError, match="not a toecrawl console"):
        jobs("list", "--url", serve({"*": "hello"}).url())
    with socket.socket() as deaf, pytest.raises(CrawlError, match="cannot reach"):
        deaf.bind(("127.0.0.1", 0))
        jobs("list", "--url", f"http://127.0.0.1:{deaf.getsockname()[1]}")


def test_the_token_is_not_sent_to_the_port_of_a_killed_console(tmp_path, serve):
    site = serve()
    with published(tmp_path, Address(site.url(), TOKEN)):
        left_behind = (tmp_path / ".console").read_bytes()
    (tmp_path / ".console").write_bytes(left_behind)
    with pytest.raises(CrawlError, match="no console"):
        jobs("list", "--dir", tmp_path)
    assert site.requests == []


def test_a_busy_port_is_named():
    with bind("127.0.0.1", 0) as taken, pytest.raises(CrawlError, match="already in use; choose another with --port"):
        bind("127.0.0.1", taken.getsockname()[1])


def test_a_bad_certificate_is_named(pem, tmp_path):
    cert, key = pem
    trustme.CA().private_key_pem.write_to_path(other := tmp_path / "other.pem")
    for files, words in [((key, cert), "PEM"), ((cert, other), "mismatch"), ((cert, tmp_path / "no"), "no: No such")]:
        with pytest.raises(JobError, match=words):
            tls_context(*files)
    alone = toecrawl("serve", "--dir", tmp_path, "--port", "0", "--cert", cert)
    assert (alone.returncode, alone.stderr) == (2, "error: --cert and --key go together\n")


def test_an_open_port_without_tls_and_a_short_token_are_warned_of():
    assert [*risks("127.0.0.1", False, TOKEN), *risks("::1", False, ""), *risks("0.0.0.0", True, "")] == []
    exposed, short = risks("0.0.0.0", False, "secret")
    assert "--cert" in exposed and "short" in short


@pytest.fixture
def many_files():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < limits[1] < 2048:
        pytest.skip("this system allows too few open files")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def connect_many(port, count, sent, stack):
    for _ in range(count):
        stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=30)).sendall(sent)


@pytest.mark.parametrize("has_tls", [False, True])
def test_1100_half_sent_requests_do_not_lock_a_user_out(start_console, many_files, pem, tmp_path, has_tls):
    options = ("--cert", pem[0], "--key", pem[1]) if has_tls else ()
    process, link = start_console(*options, files=(1024, 1024), TOECRAWL_TOKEN=TOKEN)
    with contextlib.ExitStack() as stack:
        for _ in range(2):
            connect_many(link.port, 1100 // 2, b"\x16\x03\x01" if has_tls else b"GET / HTTP/1.1\r\nHost: loc", stack)
            assert jobs("list", "--dir", tmp_path / "root").startswith("NAME")
        process.terminate()
        assert (process.communicate()[1].count("\n"), process.returncode) == (1, 0)


def test_the_limit_on_files_is_raised_and_running_out_takes_one_line(start_console):
    process, link = start_console(files=(40, 100), TOECRAWL_TOKEN=TOKEN)
    request = f"GET /api/openapi.json HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n\r\n".encode()
    with contextlib.ExitStack() as stack:
        connect_many(link.port, 60, request, stack)
        assert Client(link.port).get("/api/jobs").status == 200
        connect_many(link.port, 200, request, stack)
        assert "cannot take a connection: Too many open files" in process.stderr.readline()
    assert Client(link.port).get("/api/jobs").status == 200
    process.terminate()
    messages = process.communicate()[1]
    assert "Traceback" not in messages and "cannot take" not in messages
