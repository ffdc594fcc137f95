"""What only looks like a change, and what looks like none. Each case is a page of one site."""

import json
import zlib
from datetime import UTC, datetime, timedelta

import pytest

from support.passes import next_pass
from support.site import links, reply
from toecrawl.processors.postprocess.changes import pages
from toecrawl.processors.postprocess.changes.days import differ_by_the_visit, without_days

FULL = {"recrawl": {"mode": "full"}}
PROSE = "".join(
    f"<p>The harbour was quiet on morning {n}, and the boats lay still on the mud for hours." for n in range(7)
)
NAMES = ["Pilot", "Clerk", "Diver", "Welder"]
TODAY = datetime.now(UTC)
YESTERDAY = TODAY - timedelta(1)


def story(middle=""):
    return f"<title>Harbour</title><article><h1>Harbour</h1>{PROSE}{middle}{PROSE.upper()}</article>"


def shuffled(form, around="{}", between=""):
    entries = [form.format(name=name, pay=len(name) * 10 + n) for n, name in enumerate(NAMES)]
    return [around.format(between.join(order)) for order in (entries, entries[1:] + entries[:1])]


def swapped(form, around="{}"):
    return [around.format(form.format("Pilot", a) + form.format("Clerk", b)) for a, b in [(10, 20), (20, 10)]]


def days(form):
    return [f"<p>{day.strftime(form)}<p>Tides" for day in (YESTERDAY, TODAY)]


def both(form, *values):
    return [form.format(value) for value in values]


def data(*values):
    return [reply(json.dumps(value), "application/json") for value in values]


def xml(*texts):
    return [reply(text, "application/xml") for text in texts]


HASHES = "0cc175b9c0f1b6a831c399e269772661", "92eb5ffee6ae2fec3ad71c777531578f"
LINK = '<p>The charges are set out in <a href="{}">the price list</a>, which the board revises every year.</p>'
SAME = {
    "list": shuffled("<li>{name}, full time", "<ul>{}</ul>"),
    "table": shuffled("<tr><td>{name}<td>£{pay}", "<table><tr><th>Job<th>Pay{}</table>"),
    "cards": shuffled("<div><h3>{name}</h3><p>Pays {pay}</p></div>"),
    "sections": shuffled("<h3>{name}</h3><p>Pays {pay}</p>"),
    "terms": shuffled("<dt>{name}<dd>Pays {pay}", "<dl>{}</dl>"),
    "breaks": shuffled("{name}, {pay}<br>"),
    "commas": shuffled("{name}", "<p>We are looking for a {}.", ", "),
    "chinese commas": shuffled("{name}员", "<p>招聘：{}。", "、"),
    "chinese sentence": both("<p>本公司产品有{}。", "手机、电脑、平板、手表", "电脑、手表、手机、平板"),
    "empty answer": [story(), ""],
    "tags": shuffled("<span>{name}</span>", "<p>Tags: {}"),
    "list in prose": shuffled("<li>{name}, full time, at the harbour office", story("<ul>{}</ul>")),
    "json": data({"jobs": NAMES, "token": "a81f3c99d2"}, {"token": "07be55aa31", "jobs": NAMES[::-1]}),
    "xml": xml(*shuffled("<job><name>{name}</name><pay>{pay}</pay></job>", "<jobs>{}</jobs>")),
    "key of a named file": both(story(LINK.format("http://b.test/get?id=7&key={}")), *HASHES),
    "key in a named path": both(story(LINK.format("http://b.test/files/7/download?key={}")), *HASHES),
    "key with an expiry": both(story(LINK.format("http://b.test/get?expires=1&key={}")), *HASHES),
    "today is": both("<p>Today is {}<p>Tides", "Tuesday, 3 March 2026", "Wednesday, April 1st, 2026"),
    "chinese today": both("<p>今天是{}<p>潮汐", "2026年3月3日 星期二 农历正月十五", "2026年3月4日 星期三 农历正月十六"),
    "masthead": both("<header>{}</header><p>Tides", "Tuesday, 3 March 2026", "Wednesday, 4 March 2026"),
    "bare day": days("%A, %d %B %Y"),
    "american day": days("Prices as of %m/%d/%Y"),
    "chinese day": days("%Y年%m月%d日 欢迎光临"),
    "day and order": [day + jobs for day, jobs in zip(days("%Y-%m-%d"), shuffled("<li>{name}"), strict=True)],
    "signed file": both(story(LINK), "http://c1.b.test/a.pdf?Expires=1&Signature=x", "http://c2.b.test/a.pdf?e=2&s=y"),
    "signed script": both(story(LINK), "http://b.test/get?id=7&token=ab", "http://b.test/get?token=cd&id=7&utm_id=1"),
    "stamped image": both(story('<img src="http://b.test/a.png?{}">'), 1, 2),
    "banner": both(story('<div class="banner"><img src="http://b.test/{}.png"></div>'), 1, 2),
    "random link": both('<p>Tides<p><a href="http://b.test/{}">Random page</a>', 1, 2),
    "feed": [reply(f"<rss><channel><title>{n}</title></channel></rss>", "application/rss+xml") for n in (1, 2)],
    "oembed": data(*({"version": "1.0", "provider_name": "Blog", "html": f"<b>{n}</b>"} for n in (1, 2))),
}
CHANGED = {
    "swapped cells": swapped("<tr><td>{}<td>{}", "<table>{}</table>"),
    "swapped in cards": swapped("<div><h3>{}</h3><p>Pays {}</p></div>"),
    "swapped lines": swapped("<p>{}<p>£{}"),
    "numbered": shuffled("<li>{name}", "<ol>{}</ol>"),
    "ranking": shuffled("<li>{name}", "<h2>Top 10</h2><ul>{}</ul>"),
    "moved": [
        "<h2>Open</h2><p>Pilot<p>Clerk<h2>Filled</h2><p>Diver",
        "<h2>Open</h2><p>Pilot<h2>Filled</h2><p>Clerk<p>Diver",
    ],
    "votes": ["<p>Ann approved, Bob refused, Cy abstained.", "<p>Ann refused, Bob approved, Cy abstained."],
    "route": both("<p>The ferry calls at Oban, then {}.", "Mull, then Iona", "Iona, then Mull"),
    "page of a file": both(story('<p><a href="http://b.test/{}.pdf#page=2">Prices</a></p>'), 2025, 2026),
    "file by name": both(story(LINK), "http://b.test/view.pdf?doc=a", "http://b.test/view.pdf?doc=b"),
    "shown file": both(story('<object data="http://b.test/{}.pdf"></object>'), 1, 2),
    "deadline": days("Deadline: %d %B %Y"),
    "other day": both("<p>{}<p>The fair", "Saturday, 7 March 2020", "Saturday, 14 March 2020"),
    "file": both(story(LINK), "http://b.test/2025.pdf", "http://b.test/2026.pdf"),
    "file by id": both(story(LINK), "http://b.test/get?id=7&token=ab", "http://b.test/get?id=8&token=cd"),
    "file by hash": both(story(LINK.format("http://b.test/download?key={}")), *HASHES),
    "swapped in xml": xml(*swapped("<job><name>{}</name><pay>{}</pay></job>", "<jobs>{}</jobs>")),
    "time": both("<p>The ferry leaves at {}", "10:30:00", "11:15:00"),
    "weekday": both("<p>Bins are emptied on {}", "Monday", "Thursday"),
    "lone file": both(story('<p><a href="http://b.test/{}.xlsx">Prices</a></p>'), 2025, 2026),
    "image": both(story('<img src="http://b.test/plan-{}.png">'), 1, 2),
    "bytes": [reply(f"%PDF-1.4 {n}", "application/pdf") for n in (1, 2)],
    "value": data({"price": 1}, {"price": 2}),
    "announcement": [story(), story("<p>The site will be down for maintenance on Sunday, so try again later.</p>")],
    "out of stock": both(
        "<h1>Kettle</h1><p>A steel kettle that holds two litres.<p>{}", "In stock", "Sold out, check back soon"
    ),
}


def listed(output):
    latest = output.controller.statistics.pass_number
    assert not output.controller.statistics.processor_errors
    found = [item for item in output.items("changes") if item["pass"] == latest]
    assert all(item["diff"] for item in found if item["change"] != "gone")
    return sorted((item["change"], item["url"].split("/", 3)[3]) for item in found)


@pytest.mark.parametrize("settings", [{}, FULL, {"processors": ["article"]}])
async def test_only_real_changes_are_listed(serve, tmp_path, settings):
    cases = {name.replace(" ", "-"): versions for name, versions in (SAME | CHANGED).items()}
    if "processors" in settings:
        cases = {name: versions for name, versions in cases.items() if "<article>" in str(versions[0])}
    site = serve({"/": links(*(f"/{name}" for name in cases))})
    for version in (0, 1):
        site.routes |= {f"/{name}": versions[version] for name, versions in cases.items()}
        output = await next_pass(tmp_path, site.url(), **settings)
    assert listed(output) == [("changed", name) for name in sorted(cases) if name.replace("-", " ") in CHANGED]


TEMPLATE = (
    '<title>Harbour</title><div>The harbour board, since 1887</div><div><a href="/">Home</a></div>{}<div>© Us</div>'
)
NOTICES = [
    "<title>Server busy</title><p>We have too many visitors.",
    "<p>服务器繁忙，请稍后再试",
    "<h1>Error establishing a database connection</h1>",
    TEMPLATE.format("<p>We are carrying out maintenance, and will be back shortly."),
    TEMPLATE.format("<p>网站正在升级维护，给您带来不便敬请谅解。"),
    TEMPLATE.format("<p>You are in a queue. It will take about five minutes."),
    TEMPLATE.format("<p>您的访问过于频繁，请休息一下"),
    TEMPLATE.format("<p>Le serveur est surchargé."),
    reply('{"error": "The service is temporarily unavailable"}', "application/json"),
]


@pytest.mark.parametrize("settings", [{}, FULL, {"processors": ["article"]}])
async def test_a_notice_is_no_change_and_hides_none(serve, tmp_path, settings):
    paths = [f"/{n}" for n in range(len(NOTICES))]
    site = serve({"/": links(*paths)})
    good = dict.fromkeys(paths, TEMPLATE.format(PROSE))
    for routes in good, dict(zip(paths, NOTICES, strict=True)), {}:
        site.routes |= routes
        assert listed(await next_pass(tmp_path, site.url(), **settings)) == []
    site.routes |= good | {"/0": TEMPLATE.format(PROSE.replace("morning 3", "evening 3"))}
    output = await next_pass(tmp_path, site.url(), **settings)
    assert listed(output) == [("changed", "0")] and len(output.items("changes")[0]["diff"].splitlines()) == 2


async def test_a_row_of_the_first_release_gives_only_real_news(serve, tmp_path, monkeypatch):
    def store_as_then(self, key, content, era):
        self._state[f"page {key}"] = content.basis, 1, content.title, zlib.compress(b"Read another way"), era

    site = serve({"/": links("/same", "/edited"), "/same": story("<p>1 views"), "/edited": story("<p>Old")})
    with monkeypatch.context() as patched:
        patched.setattr(pages.PageComparer, "_store", store_as_then)
        await next_pass(tmp_path, site.url(), **FULL)
    site.routes |= {"/same": story("<p>2 views"), "/edited": story("<p>New")}
    assert listed(await next_pass(tmp_path, site.url(), **FULL)) == [("changed", "edited")]


async def test_a_notice_that_stays_is_listed_once(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "_NOTICE_PASSES", 2)
    site, found = serve({}), []
    for page in story(), *[NOTICES[0]] * 4:
        site.routes["/"] = page
        found.append(listed(await next_pass(tmp_path, site.url(), **FULL)))
    assert found == [[], [], [], [("changed", "")], []]


@pytest.mark.parametrize("settings", [{}, FULL])
async def test_a_page_under_several_addresses_is_one_page(serve, tmp_path, settings):
    def page(said):
        return '<link rel="canonical" href="/news/wall">' + story(f"<p>{said}</p>")

    copies = ["/news/wall", "/news/wall?replytocom=5", "/news/wall?via=front", "/news/wall?utm_source=a"]
    site = serve({"/": links("/news/wall?page=2", *copies), "/news/wall?page=2": page("Later")})
    site.routes |= dict.fromkeys(copies, page("Old"))
    await next_pass(tmp_path, site.url(), **settings)
    site.routes |= dict.fromkeys(copies, page("New")) | {"/news/wall?page=2": page("Much later")}
    assert listed(await next_pass(tmp_path, site.url(), **settings)) == [
        ("changed", "news/wall"),
        ("changed", "news/wall?page=2"),
    ]
    site.routes |= {"/news/wall?utm_source=b": page("New"), copies[1]: reply(status=404)}
    assert listed(await next_pass(tmp_path, [site.url(), site.url("/news/wall?utm_source=b")], **settings)) == []
    site.routes |= dict.fromkeys([*copies, "/news/wall?utm_source=b"], reply(status=404))
    assert listed(await next_pass(tmp_path, site.url(), **settings)) == [("gone", "news/wall")]


@pytest.mark.parametrize(
    ("old", "new", "is_the_visit"),
    [
        ("Happy Monday!", "Happy Tuesday!", True),
        ("星期一", "星期二", True),
        ("Monday", "Friday", False),
        ("Closed Monday", "Closed Tuesday", False),
        ("17:10:20", "18:17:41", True),
        ("Ends in 30:00:10", "Ends in 04:52:50", True),
        ("Lap record 01:10:20", "Lap record 01:10:12", False),
    ],
)
def test_a_weekday_or_a_time_may_be_the_visits(old, new, is_the_visit):
    monday = datetime(2026, 3, 2, 9, 10, 20, tzinfo=UTC).timestamp()
    assert without_days(old) == without_days(new)
    assert differ_by_the_visit(old, monday, new, monday + 25 * 3600 + 440) == is_the_visit


def paged(numbers):
    rows = [f'<li><a href="http://b.test/{n}">Story {n}</a><p>By the editor' for n in numbers]
    paths = ["/", *(f"/page/{n}/" for n in range(2, (len(rows) + 2) // 3 + 1))]
    pager = " ".join(f'<a href="{path}">{n}</a>' for n, path in enumerate(paths, 1))
    routes = {}
    for n, path in enumerate(paths):
        others = pager.replace(f'<a href="{path}">', "<a>")
        routes[path] = f"<h1>News</h1><ul>{''.join(rows[3 * n : 3 * n + 3])}</ul><p>{others}"
    return routes


async def test_entries_that_move_between_a_lists_pages_are_no_change(serve, tmp_path):
    site = serve(paged(range(2, 8)))
    await next_pass(tmp_path, site.url(), **FULL)
    for numbers, path, diff in [
        (range(1, 8), "", "+ Story 1"),
        (range(8), "", "+ Story 0"),
        ([0, 1, 2, 3, 5, 6, 7], "page/2/", "- Story 4"),
    ]:
        site.routes |= paged(numbers)
        output = await next_pass(tmp_path, site.url(), **FULL)
        assert listed(output) == [("changed", path)] and output.items("changes")[-1]["diff"] == diff


async def test_an_index_under_two_addresses_is_listed_once(serve, tmp_path):
    site = serve({})
    for count in 3, 4, 5:
        rows = "".join(f'<li><a href="http://b.test/{n}">Story {n}</a>' for n in range(count))
        site.routes |= {path: f"<title>{path}</title><ul>{rows}</ul>" for path in ("/", "/forum-1.html")}
        output = await next_pass(tmp_path, [site.url(), site.url("/forum-1.html")], **FULL)
        assert len(listed(output)) == (count > 3)


async def test_opposite_edits_on_two_pages_of_a_list_are_no_move(serve, tmp_path):
    site = serve({})
    for states in ("In stock", "Sold out"), ("Sold out", "In stock"):
        site.routes |= {
            path: f"{page}<p>{state}" for (path, page), state in zip(paged(range(6)).items(), states, strict=True)
        }
        output = await next_pass(tmp_path, site.url(), **FULL)
    assert listed(output) == [("changed", ""), ("changed", "page/2/")]
