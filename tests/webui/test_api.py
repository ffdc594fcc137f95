import gzip
import re
from pathlib import Path
from urllib.parse import quote

import jsonschema
import openapi_spec_validator
import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.console import Console, job_text
from support.site import Site, links, text
from toecrawl.engine.statistics import Statistics
from toecrawl.jobs.views import JobStatus
from toecrawl.webui.api.metrics import METRICS, metric_lines
from toecrawl.webui.api.routes import ROUTES

NAME = "论坛"
DONE = f"/api/jobs/{quote(NAME)}"


@pytest.fixture(scope="module")
def site():
    site = Site({"/": links("/a", "/missing", "http://away.test/"), "/a": text("hello")})
    yield site
    site.close()


@pytest.fixture(scope="module")
def console(tmp_path_factory, site):
    """It has one finished job."""
    with Console(tmp_path_factory.mktemp("api")) as console:
        console.create(NAME, site.url())
        console.act(NAME, "start")
        console.wait(NAME, "finished")
        yield console


@pytest.fixture(scope="module")
def document(console):
    return console.get("/api/openapi.json").json


@pytest.fixture
def call(console, document):
    """Makes a request that must succeed with the JSON that the OpenAPI document promises."""

    def request(method, path, body=None):
        answer = console.request(method, path, body)
        assert answer.status == 200, answer.text
        (template,) = [each for each in document["paths"] if re.match(re.sub("{.*?}", "[^/]+", each) + r"(\?|$)", path)]
        schema = document["paths"][template][method.lower()]["responses"]["200"]["content"]["application/json"][
            "schema"
        ]
        jsonschema.Draft202012Validator(schema | {"components": document["components"]}).validate(answer.json)
        return answer.json

    return request


def test_the_openapi_document_is_valid_and_has_every_route(console, document):
    openapi_spec_validator.validate(document, cls=openapi_spec_validator.OpenAPIV31SpecValidator)
    served = {(route.method.lower(), route.resource.canonical) for route in console.app.router.routes()}
    served = {(method, path) for method, path in served if method != "head"}
    described = {(method, path) for path, methods in document["paths"].items() for method in methods}
    assert described == {(method, path) for method, path in served if path.startswith(("/api/", "/metrics"))}


def test_the_manual_has_every_route_and_metric_and_no_other():
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text()
    routes = {(route.method, re.sub("{(.*?)}", lambda match: match[1].upper(), route.path)) for route in ROUTES}
    assert set(re.findall(r"^\| `([A-Z]+) (\S+)` \|", manual, re.MULTILINE)) == routes
    assert set(re.findall(r"^\| `toecrawl_(\w+)` \|", manual, re.MULTILINE)) == {metric.name for metric in METRICS}


@pytest.mark.parametrize("charset", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_job_is_read_in_any_charset_that_people_save(console, call, site, charset):
    source = f"# 每天晚上抓取手机论坛的帖子\nseeds: [{site.url()}]\n"
    saved = call("PUT", "/api/jobs/saved", source.replace("\n", "\r\n").encode(charset))
    assert "contact" in saved["warnings"][0]
    assert console.get("/api/jobs/saved/source").text == source


def test_a_wrong_job_is_refused_by_key_and_line(console, call, site):
    source = f"seeds: [{site.url()}]\ntoe_thread: 5\n"
    answer = console.request("PUT", "/api/jobs/wrong", source)
    assert answer.status == 422 and "toe_thread" in answer.json["error"]
    assert [(problem["line"], problem["key"]) for problem in answer.json["problems"]] == [(2, "toe_thread")]
    assert call("POST", "/api/check", {"name": "wrong", "text": source})["problems"] == answer.json["problems"]
    assert console.get("/api/jobs/wrong").status == 404


def test_a_job_is_given_a_file_changed_copied_and_deleted(console, call, site):
    call("PUT", "/api/jobs/first", "# kept\n" + job_text(site.url()))
    call("PUT", "/api/jobs/first/files/seeds.txt", site.url("/a"))
    values = {"seeds_file": "files/seeds.txt", "politeness.min_delay": 2}
    call("PATCH", "/api/jobs/first", {"values": values, "seeds": [site.url("/b")], "exclude": ["x$"]})
    assert call("POST", "/api/jobs/first/copy", {"name": "second"})["state"] == "new"
    assert console.request("DELETE", "/api/jobs/first").status == 204
    order = console.manager.order("second")
    assert (order.politeness.min_delay, order.scope.exclude, order.seeds[-1]) == (2, ["x$"], site.url("/b"))
    assert console.get("/api/jobs/second/source").text.startswith("# kept")
    assert (console.root / "second/files/seeds.txt").read_text() == site.url("/a")
    assert {"first", "second"} & {job["name"] for job in call("GET", "/api/jobs")} == {"second"}


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("GET", "/api/jobs/nobody", None, 404, "no job called"),
        ("POST", "/api/jobs/nobody/start", None, 404, "no job called"),
        ("GET", "/api/nothing", None, 404, "not found"),
        ("GET", DONE + "/start", None, 405, "not allowed"),
        ("POST", DONE + "/pause", None, 409, "it is finished"),
        ("POST", DONE + "/copy", {"name": NAME}, 409, "already"),
        ("PUT", DONE, b"", 422, "job.yaml"),
        ("PUT", DONE, b"PK\x03\x04", 422, "spreadsheet"),
        ("PATCH", DONE, "{", 422, "JSON"),
        ("PATCH", DONE, b'{"seeds": ["\xff"]}', 422, "JSON"),
        pytest.param("PATCH", DONE, '{"values": {"a": ' + "[" * 400 + "]" * 400 + "}}", 422, "JSON", id="nested"),
        ("PATCH", DONE, {"values": {"a." * 2000: 1}}, 422, "length"),
        ("PATCH", DONE, {"seed": []}, 422, "`seed`"),
        ("PATCH", DONE, {"seeds": ["ftp://a.test/"]}, 422, "cannot be a seed"),
        ("PATCH", DONE, {"exclude": ["("]}, 422, "scope.exclude"),
        ("PATCH", DONE, {"values": {"toe_threads": 0}}, 422, "toe_threads"),
        ("PATCH", DONE, {"values": {"seeds.x.y": 1}}, 422, "seeds"),
        ("GET", DONE + "/log?limit=5000", None, 422, "limit"),
        ("GET", DONE + "/log?before=-1", None, 422, "before"),
        ("GET", DONE + "/log?status=bad", None, 422, "4xx"),
        ("GET", DONE + "/log?stats=404", None, 422, "stats"),
        ("GET", DONE + "/why", None, 422, "url"),
    ],
)
def test_a_refusal_gives_its_reason(console, method, path, body, status, words):
    answer = console.request(method, path, body)
    assert answer.status == status and words in answer.json["error"], answer.text


def test_a_finished_job_tells_what_it_did(call, site):
    job = call("GET", DONE + "?details=1")
    assert (job["fetched"], job["queued"], job["details"]["seeds"][0]["status"]) == (4, 0, 200)
    assert call("GET", DONE)["details"] is None
    page = call("GET", DONE + "/log?status=errors&host=127.0.0.1&text=")
    assert [line["url"] for line in page["lines"]] == [site.url("/missing")]
    assert call("GET", f"{DONE}/log?after={page['after']}")["lines"] == []
    assert [line["url"] for line in call("GET", DONE + "/rejected")["lines"]] == ["http://away.test/"]


def test_a_running_job_is_controlled_and_queried(console, call, serve):
    site = serve({"/": links(*(f"/{number}" for number in range(500))), "*": text("x", delay=0.05)})
    console.create("live", site.url())
    call("POST", "/api/jobs/live/start")
    console.wait("live", lambda job: job["fetched"] > 2)
    call("POST", "/api/jobs/live/pause")
    queued = console.wait("live", "paused")["queued"]
    assert [queue["size"] for queue in call("GET", "/api/jobs/live/queues")["queues"]] == [queued]
    assert len(call("GET", "/api/jobs/live/queued?limit=3&host=127.0.0.1")["urls"]) == 3
    assert call("GET", "/api/jobs/live/exclude-preview?pattern=/499$")["urls"] == [site.url("/499")]
    assert call("GET", "/api/jobs/live/why?url=" + quote(site.url("/499")))["state"] == "queued"
    assert console.get("/api/jobs/live/exclude-preview?pattern=(").status == 422
    assert console.get("/api/jobs/live/queued?after=junk").status == 422
    assert console.request("DELETE", "/api/jobs/live").status == 409
    assert call("POST", "/api/jobs/live/resume")["state"] == "running"
    call("POST", "/api/jobs/live/stop")
    console.wait("live", "stopped")


def test_downloads_are_attachments_sent_as_they_are(console, call):
    (console.root / NAME / "logs/crawl.log.gz").write_bytes(gzip.compress(b"an older log"))
    (console.root / NAME / 'reports/报告 "1".html').write_text("<b>text</b>")
    paths = [download["path"] for download in call("GET", DONE + "/downloads")]
    assert {"logs/crawl.log", 'reports/报告 "1".html'} < set(paths) and paths[-1].startswith("reports/")
    assert paths[0].endswith(".warc.gz")
    for path in paths:
        answer = console.get(f"{DONE}/downloads/{quote(path)}", headers={"Accept-Encoding": "gzip"})
        assert answer.body == (console.root / NAME / path).read_bytes()
        assert (answer.headers["Content-Type"], answer.headers["Content-Encoding"]) == (
            "application/octet-stream",
            None,
        )
        disposition = answer.headers["Content-Disposition"]
        assert disposition.startswith("attachment;") and disposition.endswith("''" + quote(Path(path).name))
    part = console.get(f"{DONE}/downloads/{quote(paths[0])}", headers={"Range": "bytes=0-1"})
    assert (part.status, part.body) == (206, b"\x1f\x8b")


def samples(text):
    families = text_string_to_metric_families(text)
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def test_prometheus_reads_the_metrics(console):
    found = samples(console.get("/metrics").text)
    assert (found["toecrawl_fetched_total", NAME], found["toecrawl_finished_total", NAME, "404"]) == (4, 2)
    assert (found["toecrawl_state", NAME, "finished"], found["toecrawl_state", NAME, "running"]) == (1, 0)
    assert ("toecrawl_next_run_timestamp_seconds", NAME) not in found


def test_a_label_stays_text():
    rule = 'a"} 9\n\\n'
    job = JobStatus("x", "new", "", 0, 0, 0, "", None, [], Statistics(rejected={rule: 2}))
    assert samples("\n".join(metric_lines([job])))["toecrawl_rejected_total", "x", rule] == 2
