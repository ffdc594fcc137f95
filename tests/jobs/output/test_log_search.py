import random

import pytest

from support.site import links, raw, redirect, reply, text
from toecrawl.engine.errors import JobError
from toecrawl.jobs.output import reverse_reader
from toecrawl.jobs.output.log_search import LogLine, LogPage, search_log, search_scope_log
from toecrawl.jobs.output.reverse_reader import LogRange
from toecrawl.jobs.output.shard_files import Cursor


def line(url, status=200, mime="text/html", notes="-"):
    size = 5 if status > 0 else "-"
    return (
        f"2026-01-02T03:04:05.678Z {status:5} {size:>10} {url} LE http://via.test/ {mime} #007 "
        f"20260102030405000+12 sha1:DIGEST http://seed.test/ {notes}\n"
    )


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setattr(reverse_reader, "BLOCK", 700)
    return tmp_path / "crawl.log"


def urls(page):
    return [found.url for found in page.lines]


def all_pages(log, **options):
    found, before = [], None
    for _ in range(2000):
        page = search_log(log, before=before, **options)
        found += page.lines
        if (before := page.before) is None:
            return found
    pytest.fail("the cursor does not advance")


def test_columns_are_parsed_and_torn_or_foreign_lines_are_not(log):
    first = line("http://a.test/", -2, "no-type")
    log.write_bytes(f"{first}{line('http://b.test/', notes='2t,中')}\n".encode() + b"\xff junk\n" + first[:-2].encode())
    page, when, via = search_log(log), "2026-01-02T03:04:05.678Z", "http://via.test/"
    assert page.lines == [
        LogLine(when, 200, 5, "http://b.test/", "LE", via, "text/html", 7, "2t,中", "crawl.log", len(first)),
        LogLine(when, -2, None, "http://a.test/", "LE", via, "no-type", 7, "", "crawl.log", 0),
    ]
    assert (page.before, page.after) == (None, str(log.stat().st_size - len(first) + 2))


def test_a_missing_or_empty_log_has_no_lines(log):
    assert search_log(log) == LogPage([], None, "0")
    log.touch()
    assert search_log(log, before="50", after="9") == LogPage([], None, "0")


@pytest.mark.parametrize("seconds", [0, 60])
def test_pages_hold_exactly_the_matching_lines(log, seconds):
    rng = random.Random(1)
    rows = [
        (rng.choice(["a.test", "aa.test"]), rng.choice(["Cat", "dog", "x" * 900]), rng.choice([200, 404, 410, -404]))
        for _ in range(200)
    ]
    lines = [line(f"http://{host}:81/{path}", status) for host, path, status in rows]
    log.write_text("".join(lines))
    offsets = [sum(map(len, lines[:index])) for index in range(len(lines))]
    for _ in range(40):
        host, word, status = rng.choice(["", "a.test"]), rng.choice(["", "cAT"]), rng.choice(["", "404", "4xx", "-404"])
        statuses, floor = (
            {"": [200, 404, 410, -404], "4xx": [404, 410]}.get(status) or [int(status)],
            rng.choice(offsets),
        )
        expected = [
            offset
            for offset, row in zip(offsets, rows, strict=True)
            if offset >= floor and host in ("", row[0]) and word.title() in ("", row[1]) and row[2] in statuses
        ]
        found = all_pages(
            log, host=host, text=word, status=status, within=LogRange(Cursor({0: floor})), limit=7, seconds=seconds
        )
        assert [each.offset for each in found] == expected[::-1]


def test_a_search_that_runs_out_of_time_gives_a_cursor(log):
    log.write_text(line("http://a.test/needle") + line("http://a.test/hay") * 50)
    page = search_log(log, text="needle", seconds=0)
    assert page.lines == [] and 0 < int(page.before) < int(page.after)


def test_tailing_gives_each_line_once_and_tells_of_a_gap(log):
    lines = [line(f"http://a.test/{number}") for number in range(5)]
    log.write_text(lines[0] + lines[1][:30])
    after = search_log(log).after
    assert urls(search_log(log, after=after)) == []
    log.write_text("".join(lines))
    page = search_log(log, after=after, limit=2)
    assert urls(page) == ["http://a.test/4", "http://a.test/3"]
    rest = search_log(log, after=after, before=page.before, limit=2)
    assert (urls(rest), rest.before) == (["http://a.test/2", "http://a.test/1"], None)
    log.write_text(lines[0])  # cut back by recovery
    assert search_log(log, after=page.after).after == after


@pytest.mark.parametrize(
    ("wanted", "path"),
    [
        ("电池", "%E7%94%B5%E6%B1%A0"),
        ("?q=电池", "?q=%b5%e7%b3%d8"),
        ("ÉTÉ 2", "%C3%A9t%C3%A9%202"),
        ("a.*[", "A.*["),
        ("a/b", "?to=a%2Fb"),
    ],
)
def test_text_is_a_literal_in_any_spelling(log, wanted, path):
    log.write_text(line(f"http://a.test/{path}") + line("http://a.test/other"))
    assert urls(search_log(log, text=wanted)) == [f"http://a.test/{path}"]


def test_a_host_is_the_urls_own_however_it_is_typed(log):
    log.write_text(line("http://xn--fsqu00a.test/") + line("http://[::1]:81/") + line("http://b.test/?via.test"))
    assert urls(search_log(log, host="例子.TEST")) == ["http://xn--fsqu00a.test/"]
    assert urls(search_log(log, host="[::1]")) == ["http://[::1]:81/"]
    assert urls(search_log(log, host="via.test")) == urls(search_log(log, host="not a host")) == []


def test_other_is_every_type_that_is_not_counted_by_name(log):
    log.write_text(
        line("http://a.test/") + line("http://b.test/", mime="x/rare") + line("http://c.test/", -2, "no-type")
    )
    assert urls(search_log(log, mime="other", counted_types=["text/html", "other"])) == ["http://b.test/"]


def test_a_wrong_status_is_refused(log):
    with pytest.raises(JobError, match="4xx"):
        search_log(log, status="bad")


async def test_every_count_of_a_real_crawl_opens_as_that_many_lines(serve, crawl):
    closed = serve({"/": "hello"})
    site = serve(
        {
            "/robots.txt": text("User-agent: *\nDisallow: /private"),
            "/": links("/missing", "/broken", "/moved", "/private", "/reset", "/untyped", "http://away.test/x"),
            "/broken": text("no", status=500),
            "/moved": redirect("/"),
            "/reset": raw(then="reset"),
            "/untyped": reply(b"?", kind=None),
        }
    )
    seeds = [site.url(), closed.url(host="b.test"), "http://nowhere.invalid/"]
    output = await crawl(seeds, fetch={"max_retries": 0})
    totals, path = output.controller.statistics, output.folder / "logs/crawl.log"
    for name in ("fetched", "errors", "failed", "disregarded"):
        assert len(search_log(path, status=name).lines) == getattr(totals, name) > 0, name
    assert {code: len(search_log(path, status=str(code)).lines) for code in totals.statuses} == totals.statuses
    assert {kind: len(search_log(path, mime=kind).lines) for kind in totals.types} == totals.types
    (rejected,) = search_scope_log(output.folder / "logs/scope.log").lines
    assert (rejected.url, rejected.via, [rejected.rule]) == ("http://away.test/x", site.url(), list(totals.rejected))


def test_the_scope_log_is_searched_by_rule_and_text(log):
    log.write_text(
        "exclude http://a.test/1 L http://a.test/\n"
        "prefixes http://b.test/exclude LL http://a.test/\n"
        "exclude http://a.test/%E4%B8%AD E http://a.test/\n"
    )
    page = search_scope_log(log, rule="exclude", limit=1)
    assert urls(page) == urls(search_scope_log(log, text="中")) == ["http://a.test/%E4%B8%AD"]
    assert urls(search_scope_log(log, rule="exclude", before=page.before)) == ["http://a.test/1"]
    assert urls(search_scope_log(log, within=LogRange(Cursor.parse(page.before, "before")))) == urls(page)


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ({"status": "404, 5xx"}, "cb"),
        ({"status": "404，200", "mime": "HTML"}, "ba"),
        ({"mime": "image/*, pdf"}, "dc"),
        ({"mime": "text/html"}, "a"),
        ({"mime": "text/htm"}, ""),
    ],
)
def test_statuses_and_types_may_be_lists_and_a_type_may_be_given_in_part(log, wanted, expected):
    rows = [(200, "text/html"), (404, "application/xhtml+xml"), (503, "image/png"), (200, "application/pdf")]
    log.write_text("".join(line(f"http://a.test/{name}", *row) for name, row in zip("abcd", rows, strict=True)))
    assert "".join(url[-1] for url in urls(search_log(log, **wanted))) == expected
