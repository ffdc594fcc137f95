import base64
import html
import json
import os
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toecrawl import CrawlURI, JobError
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.http1 import ResponseReader
from toecrawl.jobs.config.job import parse_job
from toecrawl.processors.fetch.login.form import FormError, fill_in
from toecrawl.processors.fetch.login.masking import ECHO_MASK, Secrets
from toecrawl.processors.fetch.login.signs import is_logout_url, read_signs


def page(markup, charset="utf-8"):
    curi = CrawlURI("https://a.test/bbs/login?x=1")
    curi.respond(200, {"Content-Type": f"text/html; charset={charset}"}, markup.encode(charset))
    return curi


def masker(secret):
    secrets = Secrets()
    secrets.add(secret)
    return secrets.masker()


def test_a_form_is_sent_as_a_browser_would():
    markup = """<base href="/app/">
        <form method=post action=join><input name=u><input type=password name=p><input type=password name=q></form>
        <table><form method=POST action="in?a=1"></form><tr><td><input type=hidden name=hash value="1 2">
        <input name=username><input name=code><input type=PASSWORD name=p><input name=off disabled>
        <select name=question><option value=0>none<option value=1>pet</select><input type=checkbox name=no>
        <input type=checkbox name=keep checked><button name=go value=1>In</button><input type=submit name=cancel>"""
    request = fill_in(page(markup, "gbk"), "张三", "p&w", {"question": "1", "answer": "cat"})
    assert (request.method, request.url) == ("POST", "https://a.test/app/in?a=1")
    assert request.body == b"hash=1+2&username=%D5%C5%C8%FD&code=&p=p%26w&question=1&keep=on&go=1&answer=cat"


def test_a_multipart_form_with_only_a_password():
    request = fill_in(page("<form method=post enctype=multipart/form-data><input type=password name=p>"), None, "w", {})
    boundary = request.content_type.partition("boundary=")[2]
    assert request.url == "https://a.test/bbs/login?x=1"
    assert (
        request.body.decode()
        == f'--{boundary}\r\nContent-Disposition: form-data; name="p"\r\n\r\nw\r\n--{boundary}--\r\n'
    )


MARKUP = [
    *("<form method=post>", "<form action=http://[>", "</form>", "<input name=u>", "<input type=password name=p>"),
    *("<select name=s>", "<option>", "<textarea name=t>", "<input type=image>", "<base href=x:y>", "<a href=//[>退出"),
]


@given(st.lists(st.sampled_from(MARKUP), max_size=10).map("".join))
def test_any_markup_gives_a_form_error_or_a_request_with_the_password(markup):
    read_signs(page(markup), None)
    try:
        request = fill_in(page(markup), "ann", "hush", {})
    except FormError:
        return
    assert "p=hush" in request.url + request.body.decode()


LOGOUTS = """/member.php?mod=logging&action=logout&formhash=1 /logging.php?action=logout /ucp.php?mode=logout&sid=1
    /login.php?do=logout&logouthash=1 /auth/logout?h=1 /logout/?t=1 /index.php?logout/&t=1 /wp-login.php?action=logout
    /users/sign_out /Account/LogOff /logout.aspx;jsessionid=1 /w/index.php?title=Special:UserLogout /login.php?logout=1
    /index.php?task=user.logout /login.php?action=quit /?r=site%2Flogout /index.php?route=account/logout"""
HARMLESS = """/ /threads/how-to-logout.12/ /images/logout.png /logout/icon.gif /search?q=logout /login?next=/logout
    /blog/outage /catalog-outlet /docs/exit /viewtopic.php?t=1&hilit=logout"""


def test_logout_urls():
    targets = LOGOUTS.split() + HARMLESS.split()
    assert [target for target in targets if is_logout_url("http://a.test" + target)] == LOGOUTS.split()


def test_logout_labels():
    labels = ["退出", "[ 安全退出 ]", "退出登录", "登出", "Logout [ ann ]", "Sign out", "<img alt=注销>"]
    markup = "".join(f"<a href=/{n}>{label}</a>" for n, label in enumerate([*labels, "苹果退出市场", "Log out fails"]))
    signs = read_signs(page(markup + "<a href=/>退出</a><a href=#>退出</a>"), None)
    assert signs.logout_links == [f"https://a.test/{n}" for n in range(len(labels))]


ESCAPES = [str, quote, quote_plus, html.escape, lambda text: quote(quote(text)), lambda text: json.dumps(text)[1:-1]]


@given(st.text("ab1 &%+/\\\"'é密", min_size=6, max_size=12), st.sampled_from(ESCAPES))
def test_a_secret_is_found_however_it_is_escaped(secret, escape):
    scrubbed = masker(secret).scrub(f"<{escape(secret)}>".encode())
    assert ECHO_MASK.encode() in scrubbed and escape(secret).encode() not in scrubbed


@pytest.mark.parametrize("before", ["", "u", "us"])
def test_a_secret_is_found_within_base64(before):
    assert ECHO_MASK.encode() in masker("a long secret").scrub(base64.b64encode(f"{before}a long secret!".encode()))


def test_only_cookies_that_could_hold_a_login_are_looked_for():
    harmless = ["/forum/thread-12.html", "https://a.test/page1", "2026-01-31T08:00:00", "collapsed-wide", "1700000000"]
    tokens = ["0b6f2c1e-93d4-4c1a-8f77-5a1d2e3f4a5b", "/Qx+7ZkW0pLm3Rt", "qwertzuiopasdfghjklyxcvb"]
    secrets = Secrets()
    secrets.add_cookies([*(("login", value) for value in harmless + tokens), ("last_read", "thread-123456-1")])
    values = [value.encode() for value in [*harmless, *tokens, "thread-123456-1"]]
    assert [value.decode() for value in values if secrets.masker().scrub(value) != value] == tokens


def test_odd_headers_and_trailers_are_masked():
    reader = ResponseReader(1000)
    reader.feed(b"HTTP/1.1 200 OK\r\nset-cookie :a=b\rc\r\n d; Path=/\r\nTransfer-Encoding: chunked\n\n")
    reader.feed(b"2\r\nhi\r\n0\r\nX-Password: top-secret\r\n\r\n")
    masked = masker("top-secret").mask(reader.capture(), ())
    assert masked.headers["Set-Cookie"] == "a=***; Path=/" and b"".join(masked.framed) == b"hi"


def test_a_weak_password_does_not_spoil_longer_numbers():
    assert masker("123456").scrub(b"t=1234567&p=123456") == b"t=1234567&p=" + ECHO_MASK.encode()


def test_a_secret_across_two_pieces_of_a_large_body():
    before, after = os.urandom((1 << 20) - 4), os.urandom(1 << 20)
    masked = masker("top-secret").mask(Capture.synthetic(200, {}, before + b"top-secret" + after), ())
    assert b"".join(masked.payload) == before + ECHO_MASK.encode() + after


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("site: a.test, user: u, password: hunter2", "write ${NAME}"),
        ("site: a.test, user: u, password: [hunter2]", "write ${NAME}"),
        ("site: 'https://u:hunter2@a.test', cookies_file: c", "write ${NAME}"),
        ("site: a.test, form: a.test/in, password: '${PW}', fields: {passwd: hunter2}", "write ${NAME}"),
        ("site: a.test, form: 'http://a.test/in', password: '${PW}'", "the form is not on https://a.test"),
        ("site: a.test/path, cookies_file: c", "without a path"),
        ("site: a.test, user: u", "needs user and password"),
        ("site: a.test, user: u, cookies_file: c", "one or the other"),
    ],
)
def test_bad_credentials_are_refused_without_showing_a_password(entry, message, tmp_path):
    with pytest.raises(JobError) as raised:
        parse_job(f"seeds: [a.test]\ncredentials:\n  - {{{entry}}}", "job.yaml", tmp_path)
    assert str(raised.value).startswith("job.yaml:3: credentials[0]")
    assert message in str(raised.value) and "hunter2" not in str(raised.value)
