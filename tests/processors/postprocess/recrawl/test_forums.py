"""No reply is missed, whatever the forum's addresses, rows and order."""

import re
from datetime import UTC, datetime

import pytest

from support.passes import next_pass
from support.site import redirect, reply

TODAY = datetime.now(UTC).date()
NO_ROLLING_SHARE = {"mode": "adaptive", "reread_within": 1_000_000}
ROWS = {
    "phpbb": '<li class="row"><dl><dt><a href="{first}">Topic {t}</a><dd class="posts">{replies} <dfn>Replies</dfn>'
    '<dd class="views">{views} <dfn>Views</dfn><dd><a href="/viewtopic.php?t={t}&p={last}#p{last}">Go</a></dl></li>',
    "xenforo": '<div class="item"><div class="main"><a href="{first}">Topic {t}</a></div><div class="meta">'
    "<dl><dt>Replies<dd>{replies}</dl><dl><dt>Views<dd>{views}</dl></div>"
    '<div class="latest"><a href="{first}latest">2020-03-01</a></div></div>',
    "discuz": '<tbody><tr><th><a href="{first}">话题 {t}</a><td><a href="{first}">{replies}</a><em>{views}</em>'
    "<td>3 天前</tbody>",
    "columns": '<tr><td><a href="{first}">Topic {t}</a><td>{views}<td>{replies}</tr>',
    "count": '<tr><td><a href="{first}">Topic {t}</a><td>{replies}<td>2020-03-01</tr>',
    "likes": '<li><a href="{first}">Topic {t}</a> <b>{replies} replies</b> <b>0 likes</b></li>',
    "day": f'<tr><td><a href="{{first}}">Topic {{t}}</a><td>{TODAY}</tr>',
}
HEADS = {"columns": "<tr><th>Topic<th>Views<th>Replies</tr>", "discuz": "<tr><th>主题<td>回复/查看<td>最后发表</tr>"}


class Forum:
    """A board above one forum. Two posts to a page, three threads to an index page."""

    def __init__(self, style, bumps=True, sidebar=False):
        self.style, self.bumps, self.sidebar = style, bumps, sidebar
        self.threads, self.said, self.visits, self.latest, self.is_blocked = {}, [], 0, [], False
        for t in range(101, 110):
            for _ in range(2 + t % 2):
                self.post(t)

    def post(self, t):
        self.said.append(number := 5000 + len(self.said))
        posts, self.latest = [*self.threads.get(t, []), number], [t]
        self.threads = ({t: []} if self.bumps or t not in self.threads else {}) | self.threads | {t: posts}

    def address(self, t, page):
        if self.style == "phpbb":
            return f"/viewtopic.php?t={t}" + f"&start={2 * page - 2}" * (page > 1)
        return (
            f"/thread-{t}-{page}-1.html" if self.style == "discuz" else f"/threads/x.{t}/" + f"page-{page}" * (page > 1)
        )

    def index(self, page):
        rows = "".join(
            ROWS[self.style].format(
                t=t, first=self.address(t, 1), replies=len(posts) - 1, views=90 + self.visits, last=posts[-1]
            )
            for t, posts in list(self.threads.items())[3 * page - 3 : 3 * page]
        )
        rows = HEADS.get(self.style, "") + rows
        aside = "".join(f'<li><a href="{self.address(t, 1)}">Topic {t}</a> 2020-03-01' for t in self.latest)
        more = f'<a href="/list?page={page + 1}">Next</a>' * (len(self.threads) > 3 * page)
        return (
            (f"<table>{rows}</table>" if "<tr" in rows else f"<div>{rows}</div>")
            + more
            + f"<ul>{aside}</ul>" * self.sidebar
        )

    def thread(self, t, page):
        posts = "".join(
            f'<div class="post" id="post_{n}"><a class="author" href="http://b.test/u/{n}">user{n}</a>'
            f'<p class="date">2020-03-01 10:{n % 60:02}</p><div class="body">This is what was said as {n}.</div></div>'
            for n in self.threads[t][2 * page - 2 : 2 * page]
        )
        pages = range(1, (len(self.threads[t]) + 3) // 2)
        return f"<div>{posts}</div>" + "".join(f'<a href="{self.address(t, n)}">{n}</a> ' for n in pages if n != page)

    def __call__(self, request):
        self.visits += 1
        target, numbers = request.target, [int(each) for each in re.findall(r"\d+", request.target)]
        if target == "/":
            markup = '<a href="/list">The forum</a>'
        elif target.startswith("/list"):
            markup = self.index(numbers[0] if numbers else 1)
        elif not numbers:
            return reply(status=404)
        elif self.is_blocked:
            markup = "<title>Just a moment</title>"
        elif target.endswith("latest"):
            return redirect(self.address(numbers[0], (len(self.threads[numbers[0]]) + 1) // 2))
        else:
            t, page = [*numbers, 1][:2]
            page = (
                self.threads[t].index(page) // 2 + 1
                if "&p=" in target
                else page // 2 + 1
                if "start" in target
                else page
            )
            markup = self.thread(t, page)
        return reply(markup.encode("gbk"), "text/html; charset=gbk")


async def missed(folder, site, forum):
    output = await next_pass(folder, site.url(), processors=["posts"], recrawl=NO_ROLLING_SHARE)
    return set(forum.said) - {
        int(n) for post in output.items("posts") for n in re.findall(r"said as (\d+)", post["text"])
    }


@pytest.mark.parametrize(
    ("style", "options"),
    [*((style, {}) for style in ROWS), ("xenforo", {"bumps": False}), ("likes", {"sidebar": True})],
)
async def test_every_reply_is_found_in_the_next_pass(serve, tmp_path, style, options):
    site = serve({"*": (forum := Forum(style, **options))})
    for threads in [], [], [101], [101, 110], [101, 102], [101]:
        for t in threads:
            forum.post(t)
        before = len(site.pages)
        assert not await missed(tmp_path, site, forum)
    assert style == "day" or not [page for page in site.pages[before:] if re.search("10[3-9]", page)]


async def test_replies_behind_a_captcha_are_found_once_it_is_lifted(serve, tmp_path):
    site = serve({"*": (forum := Forum("discuz"))})
    await missed(tmp_path, site, forum)
    forum.post(101)
    forum.post(110)
    forum.is_blocked = True
    assert len(await missed(tmp_path, site, forum)) == 2
    forum.is_blocked = False
    assert not await missed(tmp_path, site, forum)


@pytest.mark.parametrize("style", ["phpbb", "xenforo", "discuz", "columns"])
async def test_views_of_its_threads_are_no_change_of_a_list(serve, tmp_path, style):
    site = serve({"*": (forum := Forum(style))})
    for _ in range(2):
        output = await next_pass(tmp_path, site.url("/list"), scope={"max_hops": 0})
    assert output.items("changes") == []
    forum.threads[109].append(6000)
    output = await next_pass(tmp_path, site.url("/list"), scope={"max_hops": 0})
    assert [item["change"] for item in output.items("changes")] == ["changed"]
