"""Each kind of destination gets what it specifies, and nothing that a post could turn against its readers."""

import base64
import hashlib
import hmac
import json
import ssl
import time
from urllib.parse import parse_qs, urlsplit

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from support.alerting import MailServer, free_port
from support.crawling import toecrawl, write_job
from support.site import text
from toecrawl import JobError, open_crawl
from toecrawl.engine.order.alerts import AlertOrder
from toecrawl.processors.postprocess.alerts import smtp
from toecrawl.processors.postprocess.alerts.alert import of_match
from toecrawl.processors.postprocess.alerts.channel import NotDelivered
from toecrawl.processors.postprocess.alerts.destinations import destinations_of
from toecrawl.processors.postprocess.alerts.format import Digest
from toecrawl.processors.postprocess.alerts.outbox import AlertOutbox
from toecrawl.processors.postprocess.alerts.sender import channel_to

HOSTILE = '@everyone <!channel> <at user_id="all">\r\nBcc: x\u202e <https://evil.example|here> www.evil.example &lt;'
OK = text('{"errcode": 0, "code": 0}')


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("SECRET", "SEChush")


def channel(use, url, **settings):
    return channel_to(*destinations_of([AlertOrder(use=use, url=url, **settings)]))


def match(words="青峰 Acme", url="https://bbs.example.org/t?a=1&b=2"):
    fields = {"terms": [words], "attention": [words], "snippet": words, "author": words, "date": words}
    fields |= {"thread_title": words, "negativity": 0.875}
    return of_match(0, {"pass": 2, "url": url, **fields})


async def sent(serve, use, alert=None, **settings):
    hook = serve({"*": OK})
    await channel(use, hook.url("/send?access_token=t"), **settings).send(Digest("job", [alert or match()]))
    return hook.requests[0], json.loads(hook.requests[0].body)


async def test_plain_json_is_signed_over_its_body(serve):
    request, body = await sent(serve, "webhook", secret="${SECRET}")
    assert (
        request.headers["x-toecrawl-signature"] == "sha256=" + hmac.new(b"SEChush", request.body, "sha256").hexdigest()
    )
    assert (body["version"], body["job"], body["alerts"][0]["text"]) == (1, "job", "青峰 Acme")


async def test_dingtalk_is_signed_in_the_query_in_milliseconds(serve):
    request, body = await sent(serve, "dingtalk", secret="${SECRET}")
    query = {key: value for key, (value,) in parse_qs(urlsplit(request.target).query).items()}
    signature = hmac.new(b"SEChush", f"{query['timestamp']}\nSEChush".encode(), hashlib.sha256).digest()
    assert base64.b64decode(query["sign"]) == signature and query["access_token"] == "t"
    assert abs(int(query["timestamp"]) / 1000 - time.time()) < 60
    assert body["msgtype"] == "text" and "青峰" in body["text"]["content"]


async def test_feishu_is_signed_in_the_body_in_seconds(serve):
    _, body = await sent(serve, "feishu", secret="${SECRET}")
    assert base64.b64decode(body["sign"]) == hmac.new(f"{body['timestamp']}\nSEChush".encode(), b"", "sha256").digest()
    assert abs(int(body["timestamp"]) - time.time()) < 60
    assert body["msg_type"] == "text" and "青峰" in body["content"]["text"]


async def test_slack_gets_escaped_text_without_markup_or_previews(serve):
    _, body = await sent(serve, "slack")
    assert body.pop("text").endswith("\nhttps://bbs.example.org/t?a=1&amp;b=2")
    assert body == {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


@pytest.mark.parametrize("use", ["slack", "dingtalk", "feishu", "wecom"])
@pytest.mark.parametrize("url", ["javascript:alert(1)", "https://a.test@evil.example/", "https://a.test/<!here> @all"])
async def test_a_post_stays_text(serve, use, url):
    request, _ = await sent(serve, use, match(HOSTILE, url))
    assert b"everyone" in request.body
    for harm in ["@", "<", "evil.example", "://evil", "\\nBcc", "\u202e", "javascript"]:
        assert harm not in request.body.decode()


@pytest.mark.parametrize(("use", "limit"), [("slack", 4000), ("dingtalk", 20_000), ("feishu", 20_000), ("wecom", 2048)])
@pytest.mark.parametrize("words", ["峰" * 5000, '"a.bc' * 5000, "short"], ids=["wide", "growing", "short"])
def test_a_digest_fits_and_says_how_many_more_there_are(use, limit, words):
    made = channel(use, "https://chat.test/")
    digest = made.digest("名" * 100, [match(words, "https://a.test/" + "x" * 680)] * 100, 1234)
    assert made.size(digest) <= limit and digest.text.endswith(f"{1234 - len(digest.alerts):,} more to follow.")


@pytest.mark.parametrize(
    ("use", "answer", "reason", "wait"),
    [
        ("dingtalk", text('{"errcode": 130101, "errmsg": "too fast"}'), "130101: too fast", 600),
        ("feishu", text('{"code": 19021, "msg": "sign match fail"}'), "19021: sign match fail", 0),
        ("wecom", text('{"errcode": 93000, "errmsg": "bad key-0123456789"}'), r"93000: bad \*\*\*$", 0),
        ("wecom", text("<html>a portal</html>"), "not that of a wecom robot", 0),
        ("slack", text("rate_limited", status=429, headers={"Retry-After": 30}), "429.*rate_limited", 30),
        ("webhook", text("", status=302, headers={"Location": "/elsewhere"}), "302", 0),
    ],
)
async def test_a_refusal_is_noticed_even_within_a_200(serve, use, answer, reason, wait):
    with pytest.raises(NotDelivered, match=reason) as caught:
        await channel(use, serve({"*": answer}).url("/?key=key-0123456789")).send(Digest("job", [match()]))
    assert caught.value.wait == wait


@pytest.mark.parametrize(
    ("use", "status", "answer", "verdict"),
    [
        ("feishu", 200, {"code": 9499, "msg": "too many request"}, "wait"),
        ("feishu", 400, {"code": 9499, "msg": "too many request"}, "wait"),
        ("feishu", 400, {"code": 9499}, "wait"),
        ("feishu", 200, {"code": 11232, "msg": "frequency limited"}, "wait"),
        ("feishu", 400, {"code": 99991400, "msg": "request trigger frequency limit"}, "wait"),
        ("feishu", 400, {"code": 9499, "msg": "Bad Request"}, "halve"),
        ("feishu", 200, {"StatusCode": 9499, "StatusMessage": "Bad Request"}, "halve"),
        ("feishu", 400, {"code": 19021, "msg": "sign match fail"}, "retry"),
        ("dingtalk", 200, {"errcode": 660026, "errmsg": "sending too many messages per minute"}, "wait"),
        ("dingtalk", 200, {"errcode": 90030, "errmsg": "webhook over limit"}, "wait"),
        ("dingtalk", 200, {"errcode": 1, "errmsg": "发送速度太快而限流"}, "wait"),
        ("dingtalk", 200, {"errcode": 430102, "errmsg": "含有不合适的文本"}, "halve"),
        ("wecom", 200, {"errcode": 45009, "errmsg": "api freq out of limit"}, "wait"),
        ("wecom", 200, {"errcode": 45002, "errmsg": "content size out of limit"}, "halve"),
        ("slack", 429, {}, "wait"),
        ("webhook", 413, {}, "halve"),
    ],
)
def test_a_limit_is_told_from_a_refusal_of_the_content(use, status, answer, verdict):
    refusal = channel(use, "https://chat.test/").refusal(status, json.dumps(answer).encode())
    assert (refusal.wait > 0, refusal.for_content) == (verdict == "wait", verdict == "halve")


async def test_feishus_older_answer_is_a_success(serve):
    hook = serve({"*": text('{"StatusCode":0,"StatusMessage":"success"}')})
    await channel("feishu", hook.url()).send(Digest("job", [match()]))
    assert "[Negativity: 0.88] New match" in hook.requests[0].body.decode()
    assert "Thread: 青峰 Acme" in hook.requests[0].body.decode()


@pytest.mark.parametrize(
    ("answer", "is_a_limit"),
    [
        ("550 5.4.5 Daily user sending limit exceeded.", True),
        ("550 Connection frequency limited", True),
        ("554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException", True),
        ("552 5.3.4 Message size exceeds fixed limit", False),
        ("554 5.7.1 Spam message rejected", False),
    ],
)
async def test_a_mail_servers_limit_at_data_is_waited_for(answer, is_a_limit):
    class Refusing(MailServer):
        async def handle_DATA(self, *_):
            return answer

    with Refusing() as server, pytest.raises(NotDelivered) as caught:
        await channel("email", f"smtp://127.0.0.1:{server.port}", to="a@b.test").send(Digest("job", [match()]))
    assert (caught.value.wait > 0, caught.value.for_content) == (is_a_limit, not is_a_limit)


async def test_the_job_says_how_to_treat_tls():
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("elsewhere.test").configure_cert(context)

    async def send(server, tls):
        await channel("email", f"smtp://127.0.0.1:{server.port}", to="a@b.test", tls=tls).send(Digest("job", [match()]))

    with MailServer(tls_context=context, require_starttls=True) as strict, MailServer() as plain:
        await send(strict, "unverified")
        await send(plain, "none")
        for server, tls, reason in [
            (strict, "none", "530"),
            (strict, "required", "certificate"),
            (plain, "required", "STARTTLS"),
        ]:
            with pytest.raises(NotDelivered, match=reason):
                await send(server, tls)
    assert len(strict.messages) == len(plain.messages) == 1


def test_the_rate_limit_outlasts_a_run(tmp_path):
    (tmp_path / "state").mkdir()
    assert [AlertOutbox(tmp_path).reserve_request(name, 2) > 0 for name in "aaab"] == [False, False, True, False]


@pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")
@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
async def test_mail_logs_in_over_tls_and_takes_no_header_from_a_post(scheme, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    tls = {"tls_context": context} if scheme == "smtp" else {"ssl_context": context, "auth_require_tls": False}

    def log_in(server, session, envelope, mechanism, given):
        return AuthResult(success=tuple(given) == (b"bot@example.org", b"SEChush"), handled=False)

    with MailServer(authenticator=log_in, auth_required=True, **tls) as server:
        account = {"to": "me@example.org", "user": "bot@example.org", "password": "${SECRET}"}
        made = channel("email", f"{scheme}://127.0.0.1:{server.port}", **account)
        digest = Digest("青峰", [match(HOSTILE), match()])
        with pytest.raises(NotDelivered, match=r"certificate.*`tls: unverified`"):
            await made.send(digest)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        await made.send(digest)
        monkeypatch.setenv("SECRET", "wrong")
        with pytest.raises(NotDelivered, match="SMTP 535"):
            await made.send(digest)
    (message,) = server.messages
    assert (message["Subject"], message["From"]) == ("toecrawl 青峰: 2 matches, 2 for attention", "bot@example.org")
    assert "Bcc" not in message and digest.id in message["Message-ID"] and "青峰 Acme" in server.text


async def test_a_password_goes_to_no_other_machine_without_tls(monkeypatch):
    monkeypatch.setattr(smtp, "THIS_MACHINE", ())
    with MailServer(auth_require_tls=False) as server, pytest.raises(NotDelivered, match="STARTTLS"):
        made = channel("email", f"smtp://127.0.0.1:{server.port}", to="a@b.test", user="me", password="${SECRET}")
        await made.send(Digest("job", [match()]))


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"use": "slak", "url": "${SECRET}"}, "did you mean slack"),
        ({"use": "feed", "daily_report": 1110}, "time of day in quotes"),
        ({"use": "feed", "daily_report": "09:00 Mars/Base"}, "known time zone"),
        ({"use": "feed", "min_negativity": 70}, "1"),
        ({"use": "slack", "url": "https://a.test", "tls": "none"}, "slack takes no tls"),
        ({"use": "email", "url": "smtps://a.test", "to": "a@b.test", "tls": "none"}, "always uses TLS"),
        (
            {
                "use": "email",
                "url": "smtp://a.test",
                "to": "a@b.test",
                "tls": "none",
                "user": "u",
                "password": "${SECRET}",
            },
            "only over TLS",
        ),
        ({"use": "slack"}, "slack needs url"),
        ({"use": "slack", "url": "hooks.test/hush"}, "url must be such as"),
        ({"use": "slack", "url": "${SECRET}"}, "url must be such as"),
        ({"use": "slack", "url": "${UNSET_HOOK}"}, "UNSET_HOOK is not set"),
        ({"use": "wecom", "url": "https://a.test", "secret": "${SECRET}"}, "wecom takes no secret"),
        ({"use": "feishu", "url": "https://a.test", "secret": "hush"}, "environment variable"),
        ({"use": "email", "url": "smtp://me:hush@a.test", "to": "a@b.test"}, "give user and password"),
        ({"use": "email", "url": "smtp://a.test", "to": "a@b.test\nBcc: c@d.test"}, "one e-mail address"),
    ],
)
def test_a_wrong_destination_is_explained_without_its_secret(tmp_path, entry, message):
    with pytest.raises(JobError, match=rf"job.yaml:\d+: alerts\[0\].*{message}") as caught:
        open_crawl(write_job(tmp_path / "job.yaml", "http://a.test/", alerts=[entry]), tmp_path / "out")
    assert "hush" not in str(caught.value)


def test_destinations_can_be_tried_and_their_urls_are_written_nowhere(serve, tmp_path, monkeypatch):
    hook, site = serve({"*": OK}), serve({"/": "hello"})
    monkeypatch.setenv("UP", hook.url("/hush"))
    monkeypatch.setenv("DOWN", f"http://127.0.0.1:{free_port()}/hush")
    alerts = [{"use": "dingtalk", "url": "${UP}", "secret": "${SECRET}"}, {"use": "slack", "url": "${DOWN}"}, "feed"]
    job = write_job(tmp_path / "job.yaml", site.url(), alerts=alerts)
    tried = toecrawl("check", job, "--send-alert")
    assert (tried.returncode, tried.stdout) == (1, "alerts[0] (dingtalk): delivered\n")
    assert "connection refused" in tried.stderr and not site.requests
    crawled = toecrawl("crawl", job, "--dir", tmp_path / "out")
    assert crawled.returncode == 0 and "1 alert stays in the outbox for alerts[1] (slack)" in crawled.stdout
    assert "hush" not in tried.stderr + crawled.stdout + crawled.stderr
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"hush" in path.read_bytes()]
