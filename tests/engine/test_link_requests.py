"""Links that carry a method, headers and a body."""

import asyncio
import json
import shutil

import pytest

from support.crawling import loopback_resolver, order, toecrawl
from support.passes import next_pass
from support.sharded import hosts_of
from support.site import in_turn, reply
from toecrawl import Hop, Link, Processor, Secret, open_crawl
from toecrawl.engine import link as link_module
from toecrawl.engine.link_requests import MAX_BODY_BYTES, PACKED
from toecrawl.engine.request import Request
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.archive.extent import measure
from toecrawl.jobs.output.archive.verify import verify
from toecrawl.testing import run_crawl, run_processor

HOME = "https://example.org"
TOKEN = "s3cr3t-of-the-api"
PAGER = """
import json
from toecrawl import Hop, Processor, Secret

class Pager(Processor):
    class Settings(Processor.Settings):
        api: str

    async def process(self, curi):
        if curi.method == "POST" and curi.status == 200:
            asked = json.loads(curi.request_body)["page"]
            curi.emit("pages", {"asked": asked, "got": json.loads(curi.text)["page"], "data": curi.data["n"]})
        if (curi.is_seed or curi.method == "POST") and (page := curi.data.get("n", 0) + 1) <= 5:
            headers = {"Content-Type": "application/json", "X-Key": Secret("${API_TOKEN}")}
            body = json.dumps({"page": page})
            curi.add_link(self.settings.api, Hop.PAGE, method="POST", headers=headers, body=body, data={"n": page})
"""


class Adds(Processor):
    """Adds these links to the seed, and records what each URI asked."""

    def __init__(self, *links):
        super().__init__()
        self.links = links

    async def process(self, curi):
        if curi.is_seed:
            curi.links += self.links
        else:
            curi.emit("asked", {"method": curi.method, "body": curi.request_body.decode(), "data": curi.data})


def post(body=b"a", url=f"{HOME}/api", **options):
    return Link(url, method="POST", body=body, **options)


def sent(result):
    return [each for each in result.requests[2:] if not each.url.endswith("/robots.txt")]


@pytest.mark.parametrize(
    "frontier", [{}, {"seen": {"use": "bloom"}}, {"order": "page_rank"}], ids=["plain", "bloom", "best-first"]
)
def test_requests_to_one_url_are_one_uri_only_if_they_are_equal(frontier):
    links = [post(b"a", f"{HOME}/"), post(b"b", f"{HOME}/", data={"n": 2}), post(b"a", f"{HOME}/")]
    result = run_crawl([Adds(*links)], {"/": "home"}, job={"frontier": frontier})
    assert [(each.method, each.url, each.body) for each in sent(result)] == [
        ("POST", f"{HOME}/", b"a"),
        ("POST", f"{HOME}/", b"b"),
    ]
    assert [(item["body"], item["data"]) for item in result.items["asked"]] == [("a", {}), ("b", {"n": 2})]


def test_a_request_passes_robots_scope_cookies_and_retries():
    routes = {
        "/robots.txt": (200, {"Content-Type": "text/plain"}, "User-agent: *\nDisallow: /private\nDisallow: /*?"),
        "/": (200, {"Set-Cookie": "visit=1"}, "home"),
        "/api": in_turn((503, {}, ""), {}),
    }
    result = run_crawl([Adds(post(), post(url=f"{HOME}/private"), post(url="https://other.example/"))], routes)
    assert [(each.url, each.body, each.headers["Cookie"]) for each in sent(result)] == [
        (f"{HOME}/api", b"a", "visit=1")
    ] * 2
    assert sorted(result.statuses[2:]) == [(f"{HOME}/api", 200), (f"{HOME}/private", -9998)]


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
@pytest.mark.parametrize("target", [f"{HOME}/new", "https://other.example/new", "http://example.org/new"])
def test_redirects(status, target, monkeypatch):
    monkeypatch.setenv("API_TOKEN", TOKEN)
    link = post(headers={"X-Key": Secret("${API_TOKEN}"), "Content-Type": "text/plain"}, data={"n": 1})
    routes = {"/": "", "/api": (status, {"Location": target}, ""), target: {}}
    result = run_crawl([Adds(link)], routes, job={"scope": {"prefixes": ["*"]}})
    first, second = sent(result)
    assert (first.headers["X-Key"], second.url) == (TOKEN, target)
    expected = ("POST", b"a", "text/plain") if status > 303 else ("GET", b"", None)
    assert (second.method, second.body, second.headers.get("Content-Type")) == expected
    assert second.headers.get("X-Key") == (TOKEN if target.startswith(HOME) else None)
    assert result.items["asked"][1]["data"] == {"n": 1}


def test_only_a_secret_names_a_variable(monkeypatch):
    monkeypatch.setenv("API_TOKEN", TOKEN)
    result = run_crawl([Adds(post(headers={"X-Cursor": "${API_TOKEN}"}))], {"/": ""})
    assert sent(result)[0].headers["X-Cursor"] == "${API_TOKEN}"


def test_an_identity_is_never_fetched():
    identity = Request("POST", {}, b"a").identity(f"{HOME}/api")
    result = run_crawl([], {"/": f'<a href="{identity}">x</a>'})
    assert (sent(result), result.statuses[-1]) == ([], (identity, -5002))


@pytest.mark.parametrize(
    ("link", "message"),
    [
        (post(bytes(MAX_BODY_BYTES + 1)), "may have 262,144 bytes"),
        (post(headers={"X-Long": "x" * 20_000}), "16,384 characters"),
        (post(headers={"Authorization": "Bearer abc"}), "must be a Secret"),
        (post(headers={"X-Key": Secret("abc")}), "must be a Secret"),
        (post(headers={"X-Key": "a\r\nb"}), "one line"),
        (post({"page": 1}), "must be bytes"),
        (Link(HOME, method="FETCH"), "not one of"),
        (Link(HOME, data={PACKED: ["POST", [], b""]}), "cannot have the key"),
    ],
)
def test_a_bad_request_is_its_processors_error(link, message):
    with pytest.raises((ValueError, TypeError), match=message):
        run_processor(Adds(link))


async def test_a_request_outlives_a_later_processor_that_spoils_it(serve, crawl):
    class Asks(Processor):
        async def process(self, curi):
            if curi.is_seed:
                curi.add_link("/api", method="POST", body="a")

    class Spoils(Processor):
        async def process(self, curi):
            for link in curi.links:
                link.method = "FETCH"

    site = serve({"/": "home", "/api": "ok"})
    await crawl(site.url(), processors=[{"use": Asks}, {"use": Spoils}])
    assert [(each.method, each.body) for each in site.asked("/api")] == [("POST", b"a")]


@pytest.mark.parametrize(
    ("scope", "count"),
    [({"max_hops": 2}, 8 + 2), ({"rules": [{"use": "max_hops", "limit": 2, "as_heritrix": True}]}, 2)],
    ids=["own", "heritrix counts every hop"],
)
def test_next_pages_pass_max_hops_up_to_their_own_bound(scope, count, monkeypatch):
    class Endless(Processor):
        async def process(self, curi):
            curi.add_link("/api", Hop.PAGE, method="POST", body=curi.hops)

    monkeypatch.setattr(link_module, "MAX_NEXT_PAGES", 8)
    assert len(sent(run_crawl([Endless()], {"/": "", "/api": {}}, job={"scope": scope}))) == count


class Api:
    """Five pages of an API that another shard owns than the seed's."""

    def __init__(self, serve, home):
        self.site = serve({"/": "home", "/api": self._answer})
        self.failing = None
        self.seed, self.url = self.site.url("/", "127.0.0.1"), self.site.url("/api", "127.0.0.1")
        self.folder = home / "out"
        (home / "pager.py").write_text(PAGER)
        self.settings = {"processors": [{"use": f"{home}/pager.py:Pager", "api": self.url}, {"use": "mirror"}]}

    def _answer(self, request):
        page = json.loads(request.body)["page"]
        answer = json.dumps({"page": page, "key": request.headers["x-key"]})
        return reply(answer, "application/json", 500 if page == self.failing else 200)

    @property
    def asked(self):
        assert {each.target for each in self.site.requests} == {"/robots.txt", "/", "/api"}
        assert {(each.method, each.headers["x-key"]) for each in self.site.asked("/api")} == {("POST", TOKEN)}
        return [json.loads(each.body)["page"] for each in self.site.asked("/api")]

    async def run(self, *arguments):
        return await asyncio.to_thread(toecrawl, *arguments)


def pages(*numbers):
    return [{"asked": n, "got": n, "data": n, "pass": 1} for n in numbers]


@pytest.fixture
def api(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("API_TOKEN", TOKEN)
    return Api(serve, tmp_path)


async def test_requests_wait_on_disk_without_their_secret_and_are_sent_once_a_pass(api, crawl):
    await crawl(api.seed, limits={"max_documents": 3}, **api.settings)
    assert api.asked == [1, 2]
    output = await crawl(api.seed, **api.settings)
    assert output.items("pages") == pages(1, 2, 3, 4, 5)
    await next_pass(api.folder, api.seed, **api.settings)
    assert api.asked == [1, 2, 3, 4, 5] * 2
    stored = [path.read_bytes() for path in api.folder.rglob("*") if path.is_file()]
    assert not any(TOKEN.encode() in each for each in stored + [record.block for record in output.records(None)])
    assert [path.name for path in api.folder.glob("mirror/*/*")] == ["index.html"]


async def test_requests_cross_shards_and_a_reshard(api, tmp_path):
    seed_host, api_host = hosts_of(0)[0], hosts_of(1)[0]
    api.settings["processors"][0]["api"] = api.site.url("/api", api_host)
    settings = api.settings | {"scope": {"prefixes": ["*"]}}
    seed = api.site.url("/", seed_host)
    await open_crawl(
        order(seed, processes=2, limits={"max_documents": 3}, **settings), api.folder, resolver=loopback_resolver
    ).run()
    assert (await api.run("reshard", api.folder, 1)).returncode == 0
    await open_crawl(order(seed, **settings), api.folder, resolver=loopback_resolver).run()
    assert api.asked == [1, 2, 3, 4, 5]


async def test_extract_and_repair_read_the_request_back(api, crawl):
    await crawl(api.seed, limits={"max_documents": 4}, **api.settings)
    extracted = await api.run("extract", "--job", api.folder / "job.yaml", "--item", "pages", api.folder)
    assert [json.loads(line)["asked"] for line in extracted.stdout.splitlines()] == [1, 2, 3]
    shutil.rmtree(api.folder / "state")
    assert (await api.run("repair", api.folder)).returncode == 0
    output = await crawl(api.seed, **api.settings)
    assert (api.asked, output.items("pages")) == ([1, 2, 3, 4, 5], pages(1, 2, 3, 4, 5))
    output = await next_pass(api.folder, api.seed, **api.settings)
    assert api.url not in [record.url for record in output.records("revisit")]  # pywb could not replay it


async def test_a_failed_request_is_reported_and_not_patched(api, crawl):
    api.failing = 5
    await crawl(api.seed, fetch={"max_retries": 0}, **api.settings)
    assert "POST 500 (1), POST 200 (4)" in (await api.run("why", api.folder, api.url)).stdout
    await api.run("patch", api.folder)
    await api.run("completeness", api.folder)
    assert "a POST request: HTTP 500" in (api.folder / "reports/completeness-report.txt").read_text()
    assert api.asked == [1, 2, 3, 4, 5]


async def test_many_requests_to_one_url_at_once_verify(serve, crawl):
    class FansOut(Processor):
        async def process(self, curi):
            for number in range(60 if curi.is_seed else 0):
                curi.add_link("/api", method="POST", body=str(number))

    site = serve({"/": "home", "/api": "the same"})
    output = await crawl(site.url(), processors=[{"use": FansOut}], frontier={"queue_policy": "elfhash"})
    assert sorted(int(each.body) for each in site.asked("/api")) == list(range(60))
    faults = []
    await asyncio.to_thread(lambda: verify(measure(CrawlFolder(output.folder)), lambda *fault: faults.append(fault)))
    assert faults == []
