from collections import Counter
from datetime import UTC, datetime

import pytest

from support.crawling import loopback_resolver, order
from support.passes import next_pass
from support.site import links, reply, text
from toecrawl.engine.web.dom import parse_page
from toecrawl.jobs.config.job import Job
from toecrawl.jobs.config.validate import check_job
from toecrawl.jobs.launch.open_crawl import assemble
from toecrawl.jobs.runtime.open_shard import Environment
from toecrawl.processors.postprocess.recrawl.entries import find_entries

ADAPTIVE = {"recrawl": {"mode": "adaptive", "reread_within": 1_000_000}}  # without a rolling share
NOW = datetime(2026, 3, 5, 12, tzinfo=UTC)
ROWS = {
    "table": '<tr><td><a href="/t?t={t}">Topic</a><td>{replies}<td>{views}<td>2026-03-01</tr>',
    "discuz": '<tbody><tr><th><a href="/thread-{t}-1-1.html">话题</a><td><a href="/space-uid-1.html">网友</a>'
    '<td><a href="/thread-{t}-1-1.html">{replies}</a><em>{views}</em><td><span>昨天 10:30</span></tbody>',
    "labels first": '<div class="row"><div class="main"><a href="/threads/x.{t}/">Topic</a><a href=/all>All</a></div>'
    '<div class="meta"><dl><dt>Replies<dd>{replies}</dl><dl><dt>Views<dd>{views}K</dl></div></div>',
    "list": '<li><a href="/topic/{t}">Topic</a> {replies} replies, {views} views, 3 hours ago',
}


def signatures(row, **numbers):
    markup = "".join(row.format(t=t, **numbers) for t in (11, 12, 13))
    dom = parse_page((f"<table>{markup}</table>" if "<tr" in row else markup).encode(), "")[0]
    return [entry.signature for entry in find_entries(dom, lambda href: "http://a.test" + href, NOW).values()]


@pytest.mark.parametrize("row", ROWS.values(), ids=ROWS)
def test_a_reply_changes_an_entry_and_a_view_does_not(row):
    before = signatures(row, replies=3, views=40)
    assert len(before) == 3 and signatures(row, replies=3, views=77) == before
    assert not set(signatures(row, replies=4, views=40)) & set(before)


class Forum:
    """Two posts to a page, three threads to an index page. As in Discuz!, a thread's URL names its index page."""

    def __init__(self):
        self.threads, self.visits = {t: [(t, n) for n in range(1 + t % 7)] for t in range(100, 109)}, 0

    def reply_to(self, t):
        self.threads = {t: [*self.threads.pop(t), (t, 50 + self.visits)], **self.threads}

    def __call__(self, request):
        self.visits += 1
        if request.target.startswith("/forum-"):
            page = int(request.target[9:-5])
            rows = "".join(
                f'<tr><td><a href="thread-{t}-1-{page}.html">Topic {t}</a>'
                f"<td>{len(posts)}<td>{99 + self.visits}<td>2026-03-01"
                for t, posts in list(self.threads.items())[3 * page - 3 : 3 * page]
            )
            return reply(f"<table>{rows}</table>" + f'<a href="forum-2-{page + 1}.html">下一页</a>' * (page < 3))
        if not request.target.startswith("/thread-"):
            return reply(status=404)
        t, page, index = map(int, request.target[8:-5].split("-"))
        posts = "".join(
            f'<div class="post" id="post_{t}{n:03}"><a class="author" href="http://b.test/u/{n}">user{n}</a>'
            f'<p class="date">2026-03-01 10:{n % 60:02}</p>'
            f'<div class="body">This is what was said in {t}, number {n}.</div></div>'
            for _, n in self.threads[t][2 * page - 2 : 2 * page]
        )
        more = f'<a href="thread-{t}-{page + 1}-{index}.html">Next</a>' * (len(self.threads[t]) > 2 * page)
        return reply(f"<title>Topic</title><div>{posts}</div>{more}")


async def test_only_threads_with_replies_are_fetched_and_from_their_last_page(serve, tmp_path):
    site = serve({"*": (forum := Forum())})
    settings = {"processors": ["posts"], "scope": {"max_hops": 1}, **ADAPTIVE}
    output = await next_pass(tmp_path, site.url("/forum-2-1.html"), **settings)
    assert len(output.items("posts")) == (count := sum(map(len, forum.threads.values())))
    for number, (t, expected) in enumerate(
        [
            (103, ["/thread-103-3-2.html", "/thread-103-4-2.html"]),
            (107, ["/thread-103-4-2.html", "/thread-107-2-3.html"]),
        ],
        1,
    ):
        forum.reply_to(t)
        before = len(site.pages)
        output = await next_pass(tmp_path, site.url("/forum-2-1.html"), **settings)
        assert sorted(page for page in site.pages[before:] if "thread" in page) == expected  # 103 is still recent
        assert len(output.items("posts")) == count + number


async def test_a_change_that_a_limit_cut_off_is_fetched_in_the_next_pass(serve, tmp_path):
    site = serve({"*": (forum := Forum())})
    settings = {"processors": ["posts"], **ADAPTIVE}
    count = len((await next_pass(tmp_path, site.url("/forum-2-1.html"), **settings)).items("posts"))
    forum.reply_to(104)
    await next_pass(tmp_path, site.url("/forum-2-1.html"), limits={"max_documents": 1}, **settings)
    assert len((await next_pass(tmp_path, site.url("/forum-2-1.html"), **settings)).items("posts")) == count + 1


async def test_it_learns_how_often_pages_change_and_spends_a_budget_there(serve, tmp_path):
    site = serve({"/": links("/still", "/quiet"), "/quiet": links("/busy"), "/still": "<p>The same."})
    for number in range(8):
        site.routes["/busy"] = f"<p>Edition {number}."
        await next_pass(tmp_path, site.url(), **ADAPTIVE)
    assert Counter(site.pages) == {"/": 8, "/busy": 8, "/still": 4, "/quiet": 4}
    await next_pass(tmp_path, site.url(), limits={"max_documents": 2}, **ADAPTIVE)
    assert site.pages[-2:] == ["/", "/busy"]


@pytest.mark.parametrize(
    "form",
    [
        ("<urlset>", "<url><loc>{}</loc><lastmod>2020-01-0{}</lastmod></url>", "</urlset>"),
        ("<rss>", "<item><link>{}</link><pubDate>0{} Jan 2020 10:00:00 GMT</pubDate></item>", "</rss>"),
    ],
)
async def test_dates_in_sitemaps_and_feeds_say_what_to_fetch(serve, tmp_path, form):
    site = serve({"*": "<p>A page."})
    site.routes["/robots.txt"] = text(f"Sitemap: {site.url('/map.xml')}")
    for days in (1, 1), (1, 1), (1, 2):
        entries = "".join(form[1].format(site.url(f"/{name}"), day) for name, day in zip("ab", days, strict=True))
        site.routes["/map.xml"] = reply(form[0] + entries + form[2], "application/xml")
        await next_pass(tmp_path, site.url(), **ADAPTIVE)
    assert Counter(site.pages) == {"/": 3, "/map.xml": 3, "/a": 1, "/b": 2}


def quiet_forum(count):
    def thread(t, said="Nothing much to say about this one.", day="2020-03-01"):
        return "".join(
            f'<div class="post" id="post_{t}00{n}"><a class="author" href="http://b.test/u/{n}">user{n}</a>'
            f'<p class="date">{day} 00:0{n}</p><div class="body">{said} Number {n} in {t}.</div></div>'
            for n in range(2)
        )

    rows = "".join(
        f'<tr><td><a href="/t?t={t}">Topic {t}</a><td>1 replies<td>2020-03-01' for t in range(10, 10 + count)
    )
    return thread, {"/": f"<table>{rows}</table>"} | {f"/t?t={t}": thread(t) for t in range(10, 10 + count)}


async def test_recent_pages_are_read_in_every_pass_and_the_others_in_turn(serve, tmp_path):
    thread, routes = quiet_forum(20)
    routes["/t?t=10"] = thread(10, "Acme did well, I have to say.")
    routes["/t?t=11"] = thread(11, day=datetime.now(UTC).date())
    site = serve(routes)
    settings = {"processors": ["posts", {"use": "keywords", "terms": ["Acme"]}]}
    await next_pass(tmp_path, site.url(), recrawl={"mode": "adaptive", "reread_within": 5}, **settings)
    asked = Counter()
    for _ in range(5):
        before = len(site.pages)
        output = await next_pass(tmp_path, site.url(), recrawl={"mode": "adaptive", "reread_within": 5}, **settings)
        asked.update(site.pages[before:])
        assert output.controller.statistics.skipped == len(routes) - len(site.pages[before:]) > 0
    assert asked == dict.fromkeys(routes, 1) | dict.fromkeys(["/", "/t?t=10", "/t?t=11"], 5)


@pytest.mark.parametrize("processes", [1, 2])
async def test_a_page_that_matches_a_later_term_is_recent(serve, tmp_path, processes):
    thread, routes = quiet_forum(6)
    site = serve(routes | {"/t?t=12": thread(12, "Zenith did well, I have to say.")})
    for terms in ["Acme"], ["Acme", "Zenith"], ["Acme", "Zenith"]:
        processors = ["posts", {"use": "keywords", "terms": terms}]
        await next_pass(tmp_path, site.url(), processors=processors, processes=processes, **ADAPTIVE)
    assert Counter(site.pages) == dict.fromkeys(routes, 1) | {"/": 3, "/t?t=12": 3}


@pytest.mark.parametrize("processes", [1, 2])
async def test_a_full_pass_skips_nothing_even_when_it_is_resumed(serve, tmp_path, processes):
    thread, routes = quiet_forum(6)
    site, settings = serve(routes), {"processors": ["posts"], "processes": processes, **ADAPTIVE}
    await next_pass(tmp_path, site.url(), **settings)
    before = len(site.pages)
    site.routes["/t?t=12"] = thread(12).replace("post_12001", "post_12002").replace("Nothing much", "A great deal")
    for number, limits in (None, {"max_documents": 2}), (1, {}):
        checked = check_job(Job(order(site.url(), limits=limits, **settings), tmp_path))
        environment = Environment(loopback_resolver)
        await assemble(checked, tmp_path, environment, pass_number=number, is_full=number is None).run()
    assert sorted(site.pages[before:]) == sorted(routes)
    output = await next_pass(tmp_path, site.url(), **settings)
    assert output.controller.statistics.skipped == 5
    assert "gone" in [item["change"] for item in output.items("changes")]
