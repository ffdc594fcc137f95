import gzip
import re
import ssl
from http.cookies import SimpleCookie

import pytest
import trustme

from support.console import Console, job_text
from toecrawl.webui.security import MAX_BODY

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
JOB = job_text("http://127.0.0.1:9/")
DRAFT = {"text": JOB}


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with Console(tmp_path_factory.mktemp("security") / "root", allowed_hosts=["Crawler.test"]) as console:
        console.request("PUT", "/api/jobs/x", JOB)
        yield console


def cookie_of(answer):
    (cookie,) = SimpleCookie(answer.headers["Set-Cookie"]).values()
    return cookie


class Browser:
    def __init__(self, console):
        self._console = console
        cookie = cookie_of(console.request("POST", "/login", f"token={console.token}", FORM, token=None))
        self.cookie = f"{cookie.key}={cookie.value}"
        self.csrf = re.search(r'name="csrf" value="([^"]+)"', self.request("GET", "/").text)[1]

    def request(self, method, path, body=None, headers=None):
        return self._console.request(method, path, body, {"Cookie": self.cookie, **(headers or {})}, token=None)


def guarded_routes(console):
    found = []
    for route in console.app.router.routes():
        path = re.sub(r"{.*?}", "x", route.resource.canonical)
        found.append((route.method, path + "/live.js" if path == "/static" else path))
    assert {("POST", "/api/jobs/x/start"), ("GET", "/metrics"), ("GET", "/"), ("POST", "/logout")} < set(found)
    return [(method, path) for method, path in found if path not in ("/login", "/language", "/static/console.css")]


def test_every_route_refuses_a_missing_or_wrong_token(console):
    attempts = [
        {"token": None},
        {"token": "wrong"},
        {"token": console.token[:-1]},
        {"token": "caf\xe9"},
        {"token": None, "headers": {"Cookie": f"toecrawl_{console.port}={console.token}"}},
    ]
    for method, path in [*guarded_routes(console), ("GET", "/nothing"), ("GET", "/static/console.css/../live.js")]:
        for attempt in attempts:
            answer = console.request(method, f"{path}?token={console.token}", **attempt)
            scheme = "Digest" if path.startswith("/engine") and not attempt["token"] else "Bearer"
            assert (answer.status, answer.headers["WWW-Authenticate"].split()[0]) == (401, scheme), (method, path)
            assert console.token not in answer.text
    assert console.job("x")["state"] == "new"


def test_a_stranger_gets_json_from_the_api_and_otherwise_the_login_form_and_its_style(console):
    assert "Bearer" in console.get("/api/jobs", token=None).json["error"]
    assert 'name="token"' in console.get("/", token=None).text
    assert console.get("/static/console.css", token=None).status == 200


def test_the_link_sets_a_strict_cookie_and_leaves_the_address_bar(console):
    typed = console.get(f"/login?token={console.token}", token=None, headers={"Sec-Fetch-Site": "none"})
    assert (typed.status, typed.headers["Location"]) == (303, "/")
    cookie = cookie_of(typed)
    assert (cookie.key, cookie["httponly"], cookie["samesite"]) == (f"toecrawl_{console.port}", True, "Strict")
    assert not cookie["secure"] and console.token not in cookie.value
    clicked = console.get(f"/login?token={console.token}", token=None, headers={"Sec-Fetch-Site": "cross-site"})
    assert clicked.status == 200 and 'content="0; url=/"' in clicked.text and cookie_of(clicked).value


@pytest.mark.parametrize("query", ["", "token=", "token=wrong", "token=%FF%00"])
def test_a_wrong_login_sets_no_cookie(console, query):
    for answer in (console.get(f"/login?{query}"), console.request("POST", "/login", query, FORM)):
        assert answer.status == 401 and "Set-Cookie" not in answer.headers


@pytest.mark.parametrize("kind", ["multipart/form-data", "multipart/form-data; boundary=b", FORM["Content-Type"]])
def test_a_broken_form_is_a_bad_request(console, kind):
    assert console.request("POST", "/login", b"\xff", {"Content-Type": kind}, token=None).status == 400


def test_every_change_by_cookie_needs_the_sessions_own_csrf_token(console):
    browser, other = Browser(console), Browser(console)
    for method, path in guarded_routes(console):
        if method not in ("GET", "HEAD"):
            for body, headers in [(None, {}), (None, {"X-CSRF-Token": other.csrf}), (f"csrf={other.csrf}", FORM)]:
                assert browser.request(method, path, body, headers).status == 403, (method, path)
    assert browser.request("POST", "/api/check", DRAFT, {"X-CSRF-Token": browser.csrf}).status == 200


def test_logging_out_ends_only_that_session(console):
    browser, other = Browser(console), Browser(console)
    assert browser.request("POST", "/logout", f"csrf={browser.csrf}", FORM).status == 303
    assert (browser.request("GET", "/api/jobs").status, other.request("GET", "/api/jobs").status) == (401, 200)


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ["localhost:1", "LOCALHOST.", "[::1]:8440", "127.0.0.1", "crawler.test:443"]),
        *((host, 403) for host in ["other.test", "localhost.other.test", "127.0.0.1.other.test", "a@localhost"]),
    ],
)
def test_only_known_host_names_are_answered(console, host, status):
    for path in ("/api/jobs", "/", f"/login?token={console.token}"):
        assert console.get(path, headers={"Host": host}).status == status


def test_another_origin_is_refused_even_with_the_token(console):
    assert console.request("POST", "/api/check", DRAFT, {"Origin": console.url}).status == 200
    for origin in ("null", "", "http://other.test", "http://127.0.0.1:1", f"{console.url}.other.test"):
        assert console.request("POST", "/api/check", DRAFT, {"Origin": origin}).status == 403
        assert console.request("POST", "/login", f"token={console.token}", FORM | {"Origin": origin}).status == 403


@pytest.mark.parametrize("path", ["/", "/login", "/nothing", "/api/jobs", "/static/console.css"])
def test_every_response_has_the_security_headers(console, path):
    headers = console.get(path).headers
    policy = headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    names = ("X-Content-Type-Options", "X-Frame-Options", "Referrer-Policy", "Cache-Control")
    assert [headers[name] for name in names] == ["nosniff", "DENY", "same-origin", "no-store"]


def test_bodies_have_a_size_limit(console):
    announced = console.request("PUT", "/api/jobs/big", None, {"Content-Length": str(MAX_BODY + 1)})
    assert announced.status == 413 and "32 MiB" in announced.json["error"]
    packed = gzip.compress(b"#" * (MAX_BODY + 1), 1)
    assert console.request("PUT", "/api/jobs/big", packed, {"Content-Encoding": "gzip"}).status == 413
    assert console.request("POST", "/login", "token=" + "x" * 20_000, FORM, token=None).status == 413


@pytest.mark.parametrize("name", ["..", "%2E%2E", "..%2Fout", "%2Ftmp", "a%5Cb", "a%00", ".lock", "x" * 300])
def test_no_name_leaves_its_folder(console, name):
    before = set(console.root.parent.rglob("*"))
    assert console.request("PUT", f"/api/jobs/{name}", JOB).status in (404, 422)
    assert console.request("PUT", f"/api/jobs/x/files/{name}", "text").status in (404, 422)
    assert console.request("POST", "/api/jobs/x/copy", {"name": name.replace("%2F", "/")}).status == 422
    assert console.request("DELETE", f"/api/jobs/{name}").status == 404
    assert console.get(f"/api/jobs/{name}/log").status == 404
    assert set(console.root.parent.rglob("*")) == before


def test_no_download_leaves_its_folder(console):
    (console.root / "x/logs").mkdir(exist_ok=True)
    (console.root / "x/logs/link").symlink_to(console.root / "x/job.yaml")
    for path in ("logs/link", "logs/../job.yaml", "logs/..%2Fjob.yaml", "./job.yaml", "../.lock", "%2E%2E/.lock"):
        assert console.get(f"/api/jobs/x/downloads/{path}").status == 404, path


def test_a_fault_shows_no_traceback_and_no_log_has_the_token(console, monkeypatch, caplog):
    caplog.set_level("DEBUG")
    monkeypatch.setattr(console.manager, "source", lambda name: 1 / 0)
    answer = console.get(f"/api/jobs/x/source?token={console.token}")
    assert answer.status == 500 and list(answer.json) == ["error"] and "ZeroDivisionError" not in answer.text
    assert console.get(f"/login?token={console.token}&{'x' * 9000}").status == 400
    assert "ZeroDivisionError" in caplog.text and console.token not in caplog.text


def test_under_tls_the_cookie_is_secure_and_a_plain_origin_is_foreign(tmp_path):
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    authority.issue_cert("127.0.0.1").configure_cert(tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
    with Console(tmp_path, tls=tls, trust=trust) as console:
        assert cookie_of(console.get(f"/login?token={console.token}"))["secure"]
        assert console.get("/api/jobs", headers={"Origin": console.url}).json == []
        assert console.get("/api/jobs", headers={"Origin": console.url.replace("https", "http")}).status == 403
