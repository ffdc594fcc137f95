from collections import Counter
from datetime import UTC, datetime

import pytest

from support.passes import next_pass
from support.site import links, reply, text
from toecrawl.engine.web.dom import parse_page
from toecrawl.processors.postprocess.recrawl.entries import find_entries

ADAPTIVE = {"recrawl": {"mode": "adaptive"}}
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
        [(103, ["/thread-103-3-2.html", "/thread-103-4-2.html"]), (107, ["/thread-107-2-3.html"])], 1
    ):
        forum.reply_to(t)
        before = len(site.pages)
        output = await next_pass(tmp_path, site.url("/forum-2-1.html"), **settings)
        assert [page for page in site.pages[before:] if "thread" in page] == expected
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
