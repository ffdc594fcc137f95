"""New job: the four uses, "Try it", the console's secrets, uploads by name, and the manual."""

import json
import os
import runpy
import shutil
from pathlib import Path
from urllib.parse import urlencode, urljoin

import lxml.html
import pytest
from aiosmtpd.smtp import AuthResult
from playwright.sync_api import expect, sync_playwright

from support.alerting import MailServer
from support.console import Console, job_text
from support.site import links, redirect, reply, text
from toecrawl.cli.commands.job_files import Use
from toecrawl.cli.job_files import write_starter
from toecrawl.engine.errors import JobError
from toecrawl.engine.order.secrets import KEPT
from toecrawl.jobs.config.job import load_job, parse_job
from toecrawl.jobs.config.starters import STARTERS
from toecrawl.jobs.config.validate import check_job
from toecrawl.webui.manual import book

ROOT = Path(__file__).parents[2]
STORY = "<title>News</title><h1>News</h1><p>" + "Acme sold me a kettle, and I have made a complaint about it. " * 6
PLUGIN = """
from pathlib import Path
from toecrawl import Processor

class Mine(Processor):
    async def process(self, curi):
        curi.emit("notes", {"note": "<b>seen</b>"})

    async def committed(self, batch):
        Path(%r).touch()
"""


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with Console(tmp_path_factory.mktemp("jobs")) as console:
        yield console
    for name in [name for name in os.environ if name.startswith(KEPT)]:
        del os.environ[name]


def post(console, path, fields):
    answer = console.request("POST", path, urlencode(fields), {"Content-Type": "application/x-www-form-urlencoded"})
    return lxml.html.fromstring((console.get(answer.headers["Location"]) if answer.status == 303 else answer).text)


def form_of(console, use):
    (form,) = lxml.html.fromstring(console.get(f"/new?use={use}").text).xpath("//form[@action='/new']")
    return dict(form.form_values())


def words(page, name):
    return " ".join(page.get_element_by_id(name).text_content().split())


@pytest.mark.parametrize("use", Use)
def test_the_form_and_init_write_the_same_job(console, tmp_path, use):
    write_starter(path := tmp_path / "job.yaml", use)
    typed = {"seeds": "https://example.org/", "keywords.terms": "Example Company | ExampleCo", "then": "yaml"}
    page = post(console, "/new", form_of(console, use) | typed)
    assert page.get_element_by_id("text").text.strip() == path.read_text().strip()
    assert {step.name for step in check_job(load_job(path)).chain.steps} >= set(STARTERS[use].processors)
    assert list(Use) == list(STARTERS)


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"keywords.terms": " "}, "keywords.terms"),
        ({"keywords.terms": "a\n/(/"}, "keywords.terms"),
        ({"alerts.use": "slack", "alerts.url": "hooks"}, "alerts.url"),
        ({"alerts.use": "email", "mail_server": "smtp://mail.test", "alerts.to": "nobody"}, "alerts.to"),
        ({"alerts.use": "slack", "alerts.url": "http://127.0.0.1:9/refused", "schedule": "often"}, "schedule"),
    ],
)
def test_a_watch_says_which_field_is_wrong_and_keeps_no_secret(console, typed, field):
    given = {"use": "watch", "seeds": "http://a.test/", "keywords.terms": "Acme"} | typed
    assert post(console, "/new", given).xpath("//*[@aria-invalid]/@name") == [field]
    assert "http://127.0.0.1:9/refused" not in os.environ.values()


def test_a_webhook_is_kept_out_of_the_job_and_can_be_changed(console, serve):
    hooks = serve({"*": "ok"})
    typed = {"use": "watch", "name": "hooked", "seeds": "http://a.test/", "keywords.terms": "Acme"}
    post(console, "/new", typed | {"alerts.use": "webhook", "alerts.url": hooks.url("/first-key")})
    name = console.manager.order("hooked").alerts[0].url.strip("${}")
    assert "first-key" not in console.manager.source("hooked") + console.get("/secrets").text
    assert (console.root / ".secrets.json").stat().st_mode & 0o077 == 0
    post(console, "/jobs/hooked/alerts/test", {})
    post(console, "/secrets", {"secret": name, "value": hooks.url("/second-key")})
    post(console, "/secrets", {"remove": name})  # refused, since the job names it
    del os.environ[KEPT + name]  # as on the command line
    check_job(load_job(console.root / "hooked/job.yaml"))
    post(console, "/jobs/hooked/alerts/test", {})
    assert hooks.pages == ["/first-key", "/second-key"]


def test_a_mailbox_is_set_up_in_the_form(console):
    passwords = []

    def admit(server, session, envelope, mechanism, login):
        passwords.append(login.password)
        return AuthResult(success=True)

    with MailServer(authenticator=admit, auth_require_tls=False) as server:
        typed = {"use": "watch", "name": "mailed", "seeds": "http://a.test/", "keywords.terms": "Acme"}
        typed |= {
            "alerts.use": "email",
            "mail_server": f"smtp://127.0.0.1:{server.port}",
            "alerts.to": "a@x.test，b@x.test",
        }
        post(console, "/new", typed | {"alerts.user": "me@x.test", "alerts.password": "open ${sesame} "})
        post(console, "/jobs/mailed/alerts/test", {})
    assert passwords == [b"open ${sesame} "] * 2
    assert "sesame" not in console.manager.source("mailed")


def test_a_try_fetches_one_page_and_leaves_nothing(console, serve, tmp_path):
    hooks, before = serve({"*": "ok"}), sorted(console.root.iterdir())
    page = STORY + "".join(f'<a href="{url}">x</a>' for url in ("next", "private", "/shop", "a.zip"))
    site = serve(
        {
            "/robots.txt": text("User-agent: *\nDisallow: /news/private\nSitemap: /news/map.xml"),
            "/news/old": redirect("/news/story"),
            "/news/story": page,
        }
    )
    (plugin := tmp_path / "mine.py").write_text(PLUGIN % str(tmp_path / "side effect"))
    job = job_text(
        [site.url("/news/"), site.url("/news/second")],
        scope={"skip_suffixes": [".zip"]},
        processes=2,
        processors=[{"use": "keywords", "terms": ["Acme"], "warning_words": ["complaint"]}, f"{plugin}:Mine"],
        alerts=[{"use": "webhook", "url": hooks.url()}],
    )
    result = post(console, "/new/try", {"text": job, "try_url": site.url("/news/old")})
    assert "attentioncomplaint" in words(result, "tried-matches")
    assert "<b>seen</b>" in words(result, "tried-notes")
    for group, path in {"followed": "/news/next", "robots": "/news/private", "prefixes": "/shop"}.items():
        assert site.url(path) in words(result, f"tried-links-{group}")
    assert "a.zip" in words(result, "tried-links-skip_suffixes")
    assert (site.pages, hooks.pages) == (["/news/old", "/news/story"], [])
    assert sorted(console.root.iterdir()) == before
    assert not (tmp_path / "side effect").exists()


@pytest.mark.parametrize(("path", "advice"), [("/news/private", "politeness.robots"), ("/shop", "scope.prefixes")])
def test_a_try_is_refused_what_the_crawl_would_be(console, serve, path, advice):
    site = serve({"/robots.txt": text("User-agent: *\nDisallow: /news/private"), "*": links()})
    result = post(console, "/new", {"seeds": site.url("/news/"), "then": "try", "try_url": site.url(path)})
    assert advice in words(result, "trial")
    assert site.pages == []


def test_a_try_does_not_make_a_private_host_a_seed(console, serve):
    site = serve({"*": reply("inside")})
    job = job_text(["http://a.test/"], scope={"prefixes": ["*"]}, fetch={"allow_private": []})
    assert "allow_private" in words(post(console, "/new/try", {"text": job, "try_url": site.url()}), "trial")
    assert site.requests == []


def test_a_pasted_job_finds_its_uploads_by_name(tmp_path):
    (tmp_path / "files").mkdir()
    uploads = {"my-seeds.txt": "http://a.test/", "terms.txt": "Acme", "mine.py": PLUGIN % ""}
    for name, content in uploads.items():
        (tmp_path / "files" / name).write_text(content)
    processors = [{"use": "keywords", "terms_file": "C:\\lists\\terms.txt"}, "plugins/mine.py:Mine"]
    job = f"seeds_file: my seeds.txt\nprocessors: {json.dumps(processors)}"
    checked = check_job(parse_job(job, "job.yaml", tmp_path))
    assert {named.path for named in checked.paths} == {tmp_path / "files" / name for name in uploads}
    (tmp_path / "my seeds.txt").write_text("http://named.test/")
    assert check_job(parse_job(job, "job.yaml", tmp_path)).seeds.first == "http://named.test/"
    with pytest.raises(JobError, match="no file"):
        check_job(parse_job("seeds_file: other.txt", "job.yaml", tmp_path))


def test_the_manuals_links_lead_to_its_pages_and_headings(console):
    names = [book.manual_path(name) for name in book.files() if name.endswith(".md")]
    pages = {path: lxml.html.fromstring(console.get(path).text) for path in names}
    for path, page in pages.items():
        assert not page.xpath("//article//*[@style] | //article//script"), path
        for link in page.xpath("//article//a/@href[not(contains(., ':'))]"):
            target, _, anchor = urljoin(path, link).partition("#")
            assert not anchor or pages[target].xpath("//*[@id=$anchor]", anchor=anchor), (path, link)
    assert console.get("/manual/images/console.png").headers["Content-Type"] == "image/png"
    assert [console.get(f"/manual/{name}").status for name in ("make_reference.py", "..%2FREADME.md")] == [404, 404]


def test_each_setting_has_an_anchor_of_its_own(console):
    reference = runpy.run_path(ROOT / "docs/make_reference.py")["reference"]()
    anchors = lxml.html.fromstring(book.render_page(reference).html).xpath("//@id")
    assert len(anchors) == len(set(anchors))
    assert {"seeds", "scope", "scope.max_hops", "alerts.url", "keywords.terms"} <= set(anchors)
    target = console.get("/manual?setting=overrides[0].politeness.min_delay").headers["Location"]
    assert target.startswith("/manual/job-reference.md#politeness")


def test_the_form_is_checked_before_it_continues_in_yaml(console):
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"]).new_page()
        page.goto(console.login_url)
        page.get_by_role("link", name="New job").first.click()
        page.get_by_role("link", name="Watch for a name").click()
        onward, wrong = page.get_by_role("button", name="Continue in YAML"), page.locator("[aria-invalid=true]")
        page.get_by_label("Seed URLs").fill("nonsense")
        page.get_by_label("Most pages").fill("many")
        corrections = {"seeds": "http://a.test/", "keywords.terms": "Acme", "limits.max_documents": "5"}
        for name, value in corrections.items():
            onward.click()
            expect(wrong).to_have_attribute("name", name, timeout=20_000)
            wrong.fill(value)
        onward.click()
        assert "- Acme" in page.get_by_label("Job file").input_value()
