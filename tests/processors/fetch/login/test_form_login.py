import gzip
import subprocess
import time
from urllib.parse import quote

import pytest

from support.crawling import COMMAND, Output, sha1, toecrawl, write_job
from support.logging_in import PASSWORD, Forum, assert_kept_secret, paused
from support.site import in_turn, links, redirect, reply, text
from toecrawl import Processor, Stage

MANY_AT_ONCE = {"queue_policy": "elfhash"}
GUESTS_FORM = reply("<form><input name=nick><input type=password name=pw></form>")


@pytest.mark.parametrize("method", ["post", "get"])
async def test_the_form_is_sent_once_and_nothing_secret_is_kept(serve, crawl, method):
    forum = Forum(method=method)
    site = serve(forum.routes)
    output = await crawl(site.url(), credentials=forum.credentials(site), processors=["mirror"])
    forum.assert_all_archived(site, output)
    assert len(forum.tries) == 1 and output.line(site.url())[11] == "loggedIn"
    assert b"\r\nCookie: visit=***; member=***\r\n" in output.record(site.url("/t1"), "request").block
    assert b"secretsMasked: request\r\n" in output.record(site.url("/t1"), "metadata").block
    assert f"logout {site.url('/logout?t=1')} L" in (output.folder / "logs/scope.log").read_text()
    assert not site.asked("/logout?t=1")
    assert not [request for request in site.requests if "pw=" in request.headers.get("referer", "")]
    assert_kept_secret(output.folder, PASSWORD, *forum.issued)
    assert (output.folder / "state").stat().st_mode & 0o777 == 0o700


async def test_secrets_that_the_server_echoes_are_masked(serve, crawl):
    forum = Forum(pages=1)
    forum.extra = '<a href="/t9?sid=TOKEN&amp;p=2">x</a><a href=/echo>x</a><a href=/packed>x</a>'
    packed = {"Content-Encoding": "gzip", "Set-Cookie": "sessid=0123456789abcdef0123; Path=/"}
    echoes = {
        "/echo": redirect(f"/t8?pw={quote(PASSWORD)}"),
        "/packed": reply(gzip.compress(f"<p>{PASSWORD} 0123456789abcdef0123".encode()), headers=packed),
    }
    site = serve(forum.routes | echoes)
    output = await crawl(site.url(), credentials=forum.credentials(site), processors=["mirror"])
    assert_kept_secret(output.folder, PASSWORD, "s3cr3t", "0123456789abcdef0123", *forum.issued)
    assert site.asked("/t9?p=2") and site.asked("/t8")
    record = output.record(site.url("/packed"))
    head, _, body = record.block.partition(b"\r\n\r\n")
    assert body == b"<p>" + b"x" * 32 + b" " + b"x" * 32 and record.headers["WARC-Payload-Digest"] == sha1(body)
    assert head.endswith(b"Set-Cookie: sessid=***; Path=/\r\nContent-Length: 68") and b"\nContent-Enc" not in head
    assert b"request, response-headers, response-body" in output.record(site.url("/packed"), "metadata").block


@pytest.mark.parametrize(
    ("options", "more"),
    [
        ({}, {}),
        ({"logout": ""}, {}),
        ({"wall": GUESTS_FORM}, {}),
        ({"wall": text("no", status=403)}, {}),
        ({"wall": reply("<a href=/login>Log in</a>")}, {}),
        ({"wall": reply("Guests see nothing"), "logout": ""}, {"logged_in": "members"}),
    ],
)
async def test_a_lost_login_is_got_back_and_no_page_is_lost(serve, crawl, options, more):
    forum = Forum(pages=30, lifetime=12, **options)
    site = serve(forum.routes)
    output = await crawl(site.url(), credentials=forum.credentials(site, **more), frontier=MANY_AT_ONCE)
    forum.assert_all_archived(site, output)
    assert 3 <= len(forum.tries) <= 4


async def test_a_page_that_is_closed_to_this_user_costs_no_login(serve, crawl):
    forum = Forum()
    forum.extra = "<a href=/staff>x</a>"
    site = serve(forum.routes)
    output = await crawl(site.url(), credentials=forum.credentials(site))
    assert output.line(site.url("/staff"))[1::10] == ["302", "loginDoubted"]
    assert len(forum.tries) == 1


async def test_a_wrong_password_is_tried_once_and_again_on_resume(serve, opened):
    forum = Forum(pages=20)
    site, forum.password = serve(forum.routes), "another"
    seeds = [site.url(f"/t{number}") for number in range(20)]
    controller = opened(seeds, credentials=forum.credentials(site), frontier=MANY_AT_ONCE)
    async with paused(controller) as running:
        assert "asks for the password again" in controller.reason and len(forum.tries) == 1
        forum.password = PASSWORD
        controller.resume()
        await running
    forum.assert_all_archived(site, Output(controller.crawl.folder))


async def test_a_refusal_that_does_not_show_is_not_tried_endlessly(serve, opened):
    forum = Forum()
    closed = [f"/closed{number}" for number in range(20)]
    site = serve(forum.routes | {"/enter": reply("Hello"), "/": links(*closed)})
    controller = opened(site.url(), credentials=forum.credentials(site))
    async with paused(controller):
        assert "made no difference" in controller.reason
        assert len(site.asked("/enter")) == 3


async def test_a_login_page_that_is_down_is_waited_for(serve, crawl):
    forum = Forum()
    site = serve(forum.routes | {"/login": in_turn(text("busy", status=503), forum.form())})
    forum.assert_all_archived(site, await crawl(site.url(), credentials=forum.credentials(site)))


@pytest.mark.parametrize("by_redirect", [False, True])
async def test_the_password_does_not_go_to_another_site(serve, opened, by_redirect):
    forum, other = Forum(), serve({"*": "x"}, address="127.0.0.2")
    astray = f"<form method=post action={other.url()}><input name=u><input type=password name=p></form>"
    site = serve(forum.routes | ({"/enter": redirect(other.url(), 307)} if by_redirect else {"/login": astray}))
    controller = opened(site.url(), credentials=forum.credentials(site))
    async with paused(controller):
        assert controller.reason.startswith("cannot log in")
    assert other.requests == []


async def test_a_link_that_only_its_text_gives_away_is_not_followed(serve, crawl):
    forum = Forum(logout='<a href="/u.php?c=9">[退出]</a>')
    site = serve(forum.routes)
    output = await crawl(site.url(), credentials=forum.credentials(site))
    assert not site.asked("/u.php?c=9")
    assert output.controller.statistics.rejected["logout"]


async def test_without_credentials_a_logout_link_is_a_link(serve, crawl):
    site = serve({"/": links("/logout"), "/logout": "x"})
    await crawl(site.url())
    assert site.asked("/logout")


def test_the_login_survives_a_kill_and_no_command_shows_it(serve, tmp_path, monkeypatch):
    forum, folder = Forum(pages=20), tmp_path / "out"
    site = serve(forum.routes)
    job = write_job(
        tmp_path / "j.yaml", site.url(), credentials=forum.credentials(site), politeness={"min_delay": 0.02}
    )
    with subprocess.Popen([*COMMAND, "crawl", job, "--dir", folder], stderr=subprocess.DEVNULL) as process:
        deadline = time.monotonic() + 60
        while len(site.pages) < 12 and time.monotonic() < deadline:
            time.sleep(0.01)
        process.kill()
    runs = [toecrawl("crawl", folder), toecrawl("check", job)]
    assert [run.returncode for run in runs] == [0, 0] and "password: ${PW}" in runs[1].stdout
    forum.assert_all_archived(site, Output(folder))
    assert len(forum.tries) == 1
    assert_kept_secret(folder, PASSWORD, *forum.issued, also="".join(run.stdout + run.stderr for run in runs))
    assert not [path for path in folder.glob("state/leveldb/*") if b"s3cr3t" in path.read_bytes()]
    monkeypatch.delenv("PW")
    assert "it would log the crawl out" in toecrawl("why", folder, site.url("/logout?t=1")).stdout
    refused = toecrawl("crawl", job, "--dir", tmp_path / "new")
    assert refused.returncode == 2 and "credentials[0].password: the environment variable PW is not" in refused.stderr
    assert not (tmp_path / "new").exists()


async def test_a_redirect_from_https_to_http_goes_without_the_login(serve, crawl):
    class CameByHttps(Processor):
        """No server speaks both on one port."""

        stage = Stage.PREFETCH

        async def process(self, curi):
            if curi.url.endswith("/down"):
                curi.via = curi.via.replace("http:", "https:")

    forum = Forum(pages=1)
    site = serve(forum.routes | {"/t0": redirect("/down")})
    output = await crawl(site.url(), credentials=forum.credentials(site), processors=[CameByHttps])
    assert "cookie" not in site.asked("/down")[0].headers
    assert output.line(site.url("/down"))[11] == "credentialsWithheld"
