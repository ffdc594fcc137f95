"""The pages Matches and Changes, the table of passes, and the API behind them."""

import contextlib
import csv
import io
import itertools
import json
import sqlite3
from urllib.parse import quote, urlencode

import lxml.html
import msgspec
import pytest

from support.console import Console, job_text
from support.items import write_items
from support.site import Site, reply
from toecrawl.jobs.views import PassView
from toecrawl.webui.pages import tabs
from toecrawl.webui.pages.findings import highlighted
from toecrawl.webui.pages.mentions import plot_mentions

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
HOSTILE = '"><script>alert(1)</script>'
_NAMES = (f"job{number}" for number in itertools.count())


def match(identity, day="2024-03-01T10:00:00", **fields):
    text = f"说说 Acme 吧 {identity}"
    return {
        "id": identity,
        "terms": ["Acme"],
        "url": f"http://forum.test/{identity}",
        "author": "小王",
        "date": day,
        "text": text,
        "snippet": text,
        "highlights": [[3, 7]],
        "attention": [],
        "change": "new",
        "found": "2024-06-01T00:00:00Z",
        "pass": 1,
    } | fields


MATCHES = [
    match("b", "2024-03-02", attention=["投诉"]),
    match("a"),
    match("undated", None, terms=["星河", "Acme"]),
    match("c", "2024-04", terms=["星河"]),
]


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, Console(tmp_path_factory.mktemp("watching")) as console:
        patch.setattr(tabs, "COUNT_SECONDS", 30)
        yield console


class Job:
    """It is never started: its items are written for it."""

    def __init__(self, console, **settings):
        self.console, self.name = console, next(_NAMES)
        self.folder = console.root / self.name
        self.folder.mkdir()
        (self.folder / "job.yaml").write_text(job_text("http://forum.test/", **settings))

    def write(self, items, name="matches"):
        write_items(self.folder, items, name)

    def api(self, path):
        return self.console.get(f"/api/jobs/{self.name}/{path}")

    def ids(self, query=""):
        return [each["item"]["id"] for each in self.api(f"matches?{query}").json["matches"]]

    def mark(self, **body):
        return self.console.request("POST", f"/api/jobs/{self.name}/matches/read", body).json["changed"]

    def page(self, path=""):
        answer = self.console.get(f"/jobs/{self.name}{path}")
        assert answer.status == 200, answer.text
        return lxml.html.fromstring(answer.text)

    def submit(self, form):
        fields = {each.get("name"): each.get("value") for each in form.xpath(".//*[@name]")}
        return self.console.request("POST", form.get("action"), urlencode(fields), FORM).headers["Location"]


@pytest.fixture
def job(console):
    (job := Job(console)).write(MATCHES)
    return job


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", "undated c b a"),
        (f"term={quote('星河')}", "undated c"),
        ("since=2024-03-02&until=2024-04-01", "c b"),
        ("since=2024-06-01", "undated"),
        ("attention=1", "b"),
        ("term=Acme&until=2024-03-01&unread=1", "a"),
        ("pass=2", ""),
    ],
)
def test_the_api_the_page_the_chart_and_the_export_follow_the_filter(job, query, expected):
    expected, page = expected.split(), job.page(f"/matches?{query}")
    assert job.ids(query) == expected
    assert [url.rpartition("/")[2] for url in page.xpath("//article//a[@rel='noreferrer']/@href")] == expected
    assert sum(map(int, page.xpath("//*[@id='mentions']//td[2]/text()"))) == len(expected)
    exported = job.api(f"matches/export?{query}").body.decode("utf-8-sig")
    assert [row["id"] for row in csv.DictReader(io.StringIO(exported))] == expected


def test_matches_are_sorted_and_filtered_by_negativity(console):
    scores = {"mild": 0.2, "angry": 0.95, "cross": 0.6}
    (job := Job(console)).write([*(match(name, negativity=score) for name, score in scores.items()), match("old")])
    first = job.api("matches?sort=negativity&limit=2").json
    assert job.ids("sort=negativity") == ["angry", "cross", "mild", "old"]
    assert job.ids(f"sort=negativity&before={first['before']}") == ["mild", "old"]
    assert first["tones"] == {"2024-03-01": [3, 2]}
    exported = job.api("matches/export?sort=negativity&negativity=0.5").body.decode("utf-8-sig")
    assert exported.splitlines()[0].endswith(",pass,id,read,text,negativity,thread_title,thread_url,board")
    assert [row["negativity"] for row in csv.DictReader(io.StringIO(exported))] == ["0.95", "0.6"]
    assert job.page("/matches").xpath("//*[@id='mentions']//td[4]/text()") == ["67%"]
    assert len(job.page("/matches?negativity=0.9&sort=negativity").xpath("//article")) == 1
    assert [job.api(f"matches?{query}").status for query in ("negativity=2", "negativity=nan", "sort=x")] == [422] * 3


@pytest.mark.parametrize("change", ["gone", "withdrawn"])
def test_a_match_that_has_ended_keeps_its_words_place_and_read_mark(job, change):
    job.mark(read=True, filter={"attention": True})
    job.write([*MATCHES, MATCHES[0] | {"attention": [], "change": change, "found": "2024-07-01T00:00:00Z", "pass": 2}])
    assert (job.ids(), job.ids("attention=1"), job.ids("unread=1")) == (
        ["undated", "c", "b", "a"],
        [],
        ["undated", "c", "a"],
    )
    shown = job.page("/matches").xpath("//article")[2].text_content()
    assert change.capitalize() in shown
    assert "说说 Acme 吧 b" in shown
    assert f",{change}," in job.api("matches/export").text


def test_paging_loses_nothing_when_matches_are_read_meanwhile(job):
    first = job.api("matches?unread=1&limit=2").json
    job.mark(read=True, ref=first["before"])
    assert job.ids(f"unread=1&before={first['before']}") == ["b", "a"]


def test_the_forms_mark_one_or_all_that_were_shown_and_keep_the_filter(job):
    page = job.page("/matches?term=Acme")
    assert page.xpath("//input[@type='date']/@name") == ["since", "until"]
    assert job.submit(page.xpath("//article[2]/form")[0]).endswith("/matches?term=Acme#row-2")
    assert job.ids("unread=1") == ["undated", "c", "a"]
    job.write([*MATCHES, match("late")])
    back = job.submit(page.xpath("//header//form[.//*[@name='upto']]")[0])
    assert "2 matches marked as read" in job.console.get(back).text
    assert job.ids("unread=1") == ["c", "late"]
    assert job.page().get_element_by_id("unread").text_content() == "2 unread"
    assert job.mark(read=False, filter={"attention": True}) == 1
    assert job.ids("unread=1") == ["c", "b", "late"]


def test_marks_outlast_the_index_and_an_edited_post_is_unread_again(job):
    assert job.mark(read=True) == 4
    (job.folder / "state/matches.v1.sqlite").write_bytes(b"damaged" * 1000)
    assert job.ids("unread=1") == []
    job.write([*MATCHES, match("a", text="now", change="edited", found="2024-06-02T00:00:00Z", **{"pass": 2})])
    assert (job.ids("unread=1"), job.ids()) == (["a"], ["a", "undated", "c", "b"])
    assert job.ids("pass=1") == ["undated", "c", "b", "a"]
    job.write([match("other"), MATCHES[0]])
    assert (job.ids("unread=1"), job.ids()) == (["other"], ["b", "other"])


def test_marks_that_cannot_be_read_are_named_and_kept(job):
    job.mark(read=True)
    with contextlib.closing(sqlite3.connect(path := job.folder / "state/read.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    assert "read.sqlite has format 2" in job.api("matches").json["error"]
    path.write_bytes(damaged := b"damaged" * 1000)
    assert "read.sqlite" in job.api("matches").json["error"]
    assert job.page().xpath("//nav/a[.='Matches']")
    assert path.read_bytes() == damaged


def test_crawled_text_stays_text_and_odd_items_do_no_harm(job):
    texts = dict.fromkeys(("author", "date", "snippet", "title", "kind", "change", "found"), HOSTILE)
    hostile = match("x", terms=[HOSTILE], attention=[HOSTILE], url="javascript:alert(1)", text="=1+1", **texts)
    odd = dict.fromkeys(hostile, 2**70), dict.fromkeys(hostile, ({}, [1, "a"])), {}, match("y", url=f"http://{HOSTILE}")
    for name in ("matches", "changes"):
        job.write([hostile | {"diff": f"+ {HOSTILE}"}, b"{broken\n", *odd], name)
        page = job.page(f"/{name}")
        assert len(page.xpath("//article")) == 5
        assert HOSTILE in page.text_content()
        assert "1 damaged line" in page.text_content()
        assert not page.xpath("//main//script | //*[@style] | //a[starts-with(@href, 'javascript')]")
    assert ",'=1+1,,,,\r\n" in job.api("matches/export").text


def test_a_text_too_long_for_a_cell_goes_on_in_further_columns(job):
    job.write([match("long", text="长" * 16_000 + "=1" + "😀" * 16_000), MATCHES[0]])
    job.mark(read=True, filter={"attention": True})
    short, long = csv.DictReader(io.StringIO(job.api("matches/export").body.decode("utf-8-sig")))
    assert (long["text"], long["text (part 2)"][:4], long["text (part 3)"]) == ("长" * 16_000, "'=1😀", "😀😀")
    assert (short["attention"], short["read"], short["text (part 3)"], long["read"]) == ("投诉", "true", "", "false")


@pytest.mark.parametrize("path", ["matches?since=May", "matches?pass=0", "matches?before=x", "changes?change=odd"])
def test_a_wrong_filter_is_refused(job, path):
    assert (job.api(path).status, job.console.get(f"/jobs/{job.name}/{path}").status) == (422, 422)


def test_marking_needs_the_token_or_the_csrf_token(job, console):
    cookie = console.request("POST", "/login", f"token={console.token}", FORM, token=None).headers["Set-Cookie"]
    for path, body in (("/jobs/{}/matches", "read=true"), ("/api/jobs/{}/matches/read", '{"read": true}')):
        for headers, status in (({}, 401), ({"Cookie": cookie.partition(";")[0]}, 403)):
            assert console.request("POST", path.format(job.name), body, FORM | headers, token=None).status == status
    assert len(job.ids("unread=1")) == 4


def test_changes_are_filtered_and_their_diffs_have_signs(job):
    rows = [(2, "page", "new"), (2, "posts", "changed"), (3, "posts", "gone"), (3, "posts", "changed")]
    changes = [
        {"id": n, "pass": p, "kind": k, "change": c, "diff": "- 旧\n+ 新\n…"} for n, (p, k, c) in enumerate(rows)
    ]
    job.write(changes, "changes")
    for query, expected in {"": [3, 2, 1, 0], "pass=2": [1, 0], "kind=posts&change=changed": [3, 1]}.items():
        assert [each["id"] for each in job.api(f"changes?{query}").json["changes"]] == expected
        assert len(job.page(f"/changes?{query}").xpath("//article")) == len(expected)
    assert job.api(f"changes?before={job.api('changes?limit=3').json['before']}").json["changes"] == changes[:1]
    diff = job.page("/changes").find_class("diff")[0]
    assert [line.text_content() for line in diff] == ["−Removed: 旧", "+Added: 新", "…"]


def test_the_tabs_are_there_for_jobs_that_will_have_such_items(console):
    watching = Job(console, processors=[{"use": "keywords", "terms": ["Acme"]}], recrawl={"mode": "adaptive"})
    query = "//nav[@aria-label='Job']/a[.='Matches' or .='Changes']"
    assert (len(watching.page().xpath(query)), len(Job(console).page().xpath(query))) == (2, 0)
    assert "No matches yet" in watching.page("/matches").text_content()
    assert "No changes yet" in watching.page("/changes").text_content()
    assert watching.mark(read=True) == 0


def test_the_passes_of_a_real_crawl_link_to_what_they_found(console):
    def page(text):
        return reply(f"<title>News</title><p>{text}, and there is much more to be said of it.</p><a href=/same>x</a>")

    with contextlib.closing(Site({"/": page("Acme is fine"), "/same": page("Nothing happens")})) as site:
        console.create("real", site.url(), processors=["article", {"use": "keywords", "terms": ["Acme"]}])
        for number, action in enumerate(("start", "again"), 1):
            console.act("real", action)
            console.wait("real", lambda job, n=number: (job["state"], job["totals"]["pass_number"]) == ("finished", n))
            site.routes["/"] = page("Acme is late")
    with (console.root / "real/items/matches.jsonl").open("a") as file:
        file.write(json.dumps(match("uncommitted")) + "\n")
    assert console.get("/api/jobs/real/matches").json["total"] == 1
    second, first = lxml.html.fromstring(console.get("/jobs/real").text).xpath("//*[@id='passes']//tbody/tr")
    assert [row.xpath("td[@data-unit='not stored again']/text()") for row in (first, second)] == [["0"], ["1"]]
    links = [link for row in (first, second) for link in row.xpath("td[@data-unit='match' or @data-unit='change']/a")]
    assert len(links) == 3
    for link in links:
        assert len(lxml.html.fromstring(console.get(link.get("href")).text).xpath("//article")) == int(link.text)


def test_a_stored_pass_without_these_counts_is_read():
    stored = dict.fromkeys(("number", "started", "ended", "fetched", "errors", "bytes", "seconds"), 1)
    view = msgspec.msgpack.decode(msgspec.msgpack.encode(stored | {"outcome": "complete"}), type=PassView)
    assert (view.revisits, view.items) == (None, None)


@pytest.mark.parametrize(
    ("last", "unit", "bars"),
    [("2024-02-02", "day", 3), ("2024-05-06", "week", 15), ("2025-03-01", "month", 15), ("2040-01-01", "year", 17)],
)
def test_the_chart_picks_its_unit_and_keeps_the_gaps(last, unit, bars):
    chart = plot_mentions({"2024-01-31": (3, 1), last: (2, 0)})
    assert (chart.unit, [bar.count for bar in chart.bars]) == (unit, [3, *[0] * (bars - 2), 2])


def test_highlights_count_characters_and_bad_ones_are_passed_over():
    assert highlighted("😀星河x", [[1, 3], [2, 4], [3, 99], "no"]) == [("😀", False), ("星河", True), ("x", False)]
