import json
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.forums import TEXTS
from support.passes import next_pass, tagged
from support.site import links, reply
from toecrawl.processors.extract.posts.processor import ForumPosts
from toecrawl.processors.postprocess.changes.content import steady
from toecrawl.processors.postprocess.changes.diff import short_diff

PROSE = "The harbour was quiet that morning, and the boats lay still on the mud. " * 8
PHONES = {"use": "fields", "templates": [{"name": "phones", "each": "li", "fields": {"name": "b", "price": "i"}}]}


def article(last="It ends well.", visit=0):
    return (
        f"<title>Harbour</title><p>{PROSE}</p><p>{last}</p><p>Views: {visit}, updated {visit + 1} minutes ago</p>"
        f"<aside>Advert {visit}</aside><ul><li><a href='/'>Hot story {visit}</a></ul>"
    )


def shelf(**prices):
    return "<ul>" + "".join(f"<li><b>{name}</b> <i>{price}</i>" for name, price in prices.items()) + "</ul>"


def changes(output, kind="page"):
    latest = output.controller.statistics.pass_number
    items = [item for item in output.items("changes") if item["pass"] == latest and item["kind"] == kind]
    return sorted((item["change"], item["id"].rpartition("/")[2], item["diff"]) for item in items)


@pytest.mark.parametrize(
    "line",
    [
        "{} views",
        "Visitors: {},001",
        "浏览次数：{}",
        "阅读({})",
        "{}人在线",
        "{}分钟前",
        "Generated in 0.0{} s",
        "Updated at 10:30:0{}",
    ],
)
def test_counters_and_clocks_are_no_change(line):
    assert steady(line.format(3)) == steady(line.format(7))


@pytest.mark.parametrize("line", ["¥{},999", "{} in stock", "Opens at 10:{}0", "Reviews: {}", "2026-03-0{}"])
def test_other_numbers_are(line):
    assert steady(line.format(3)) != steady(line.format(7))


def test_a_diff_is_short_and_shows_where_a_long_line_differs():
    diff = short_diff([PROSE + "old end", "same"], [PROSE + "new end", "same", *map(str, range(50))]).splitlines()
    assert diff[0].endswith("old end") and diff[1].endswith("new end") and diff[1].startswith("+ …")
    assert len(diff) == 11 and max(map(len, diff)) < 210


@pytest.mark.parametrize("settings", [{}, {"recrawl": {"mode": "full"}}])
async def test_pages_that_are_new_changed_or_gone(serve, tmp_path, settings):
    routes = {"/a": article(), "/b": article(), "/c": tagged(article()), "/d": "<p>d", "/e": "<p>e"}
    site = serve({"/": links(*routes, "/f"), **routes})
    assert (await next_pass(tmp_path, site.url(), **settings)).items("changes") == []
    site.routes |= {"/a": article(visit=5), "/b": article("It ends badly.", 5), "/f": "<p>Hello"}
    site.routes |= {"/d": reply(status=410), "/e": reply(status=403)}
    assert changes(await next_pass(tmp_path, site.url(), **settings)) == [
        ("changed", "b", "- It ends well.\n+ It ends badly."),
        ("gone", "d", ""),
        ("new", "f", "+ Hello"),
    ]
    site.routes |= {"/e": "<p>e"}
    assert changes(await next_pass(tmp_path, site.url(), **settings)) == []
    site.routes |= {"/d": "<p>d"}
    assert changes(await next_pass(tmp_path, site.url(), **settings)) == [("new", "d", "+ d")]


async def test_records_that_are_new_changed_gone_or_only_moved(serve, tmp_path):
    site = serve({"/": links("/1", "/2"), "/1": shelf(a=1, b=2, c=3), "/2": shelf(d=4, e=5)})
    await next_pass(tmp_path, site.url(), processors=[PHONES])
    site.routes |= {"/1": shelf(a=9, d=4), "/2": shelf(b=2, e=5, f=6)}
    assert changes(await next_pass(tmp_path, site.url(), processors=[PHONES]), "phones") == [
        ("changed", "a", "- price: 1\n+ price: 9"),
        ("gone", "c", "- name: c\n- price: 3"),
        ("new", "f", "+ name: f\n+ price: 6"),
    ]


@pytest.mark.parametrize(
    ("second_page", "settings"),
    [
        (reply(status=403), {}),
        (reply(status=429), {"fetch": {"max_retries": 0}}),
        (reply("<p>Are you a robot?"), {}),
        (shelf(c=3, d=4, e=5), {"limits": {"max_documents": 2}}),
    ],
)
async def test_a_partial_or_blocked_pass_reports_no_removal(serve, tmp_path, second_page, settings):
    site = serve({"/": links("/1", "/2"), "/1": shelf(a=1, b=2, c=3, x=0), "/2": shelf(d=4, e=5)})
    await next_pass(tmp_path, site.url(), processors=[PHONES])
    site.routes |= {"/1": shelf(a=1, b=2), "/2": second_page}
    for _ in range(2):
        assert changes(await next_pass(tmp_path, site.url(), processors=[PHONES], **settings), "phones") == []
    site.routes["/2"] = shelf(c=3, d=4, e=5)
    assert [each[:2] for each in changes(await next_pass(tmp_path, site.url(), processors=[PHONES]), "phones")] == [
        ("gone", "x")
    ]


@pytest.mark.parametrize("bar", ["<title>Just a moment</title>", "<form><input type=password></form>"])
async def test_one_barred_page_among_many_removes_nothing(serve, tmp_path, bar):
    routes = {f"/{n}": shelf(**{f"a{n}": 1, f"b{n}": 2}) for n in range(12)}
    site = serve({"/": links(*routes), **routes})
    for page in routes["/3"], bar, routes["/3"]:
        site.routes["/3"] = page
        assert (await next_pass(tmp_path, site.url(), processors=[PHONES])).items("changes") == []


class OwnPosts(ForumPosts):
    pass


def talk(count):
    return "".join(
        f'<div class="post" id="post_500{n}"><a class="username" href="http://b.test/u/{n}">user{n}</a>'
        f'<span class="date">2024-05-14 09:0{n}</span><div class="content">{TEXTS[n]}</div></div>'
        for n in range(count)
    )


OWN = {"use": f"{__name__}:OwnPosts"}


@pytest.mark.parametrize(("first", "later"), [([OWN], [OWN]), ([], [OWN]), ([], ["posts"]), (["article"], ["posts"])])
async def test_posts_that_were_there_are_not_new_whoever_finds_them_and_whenever(serve, tmp_path, first, later):
    site = serve({"/": talk(2)})
    await next_pass(tmp_path, site.url(), processors=first)
    assert (await next_pass(tmp_path, site.url(), processors=later)).items("changes") == []
    site.routes["/"] = talk(3)
    found = changes(await next_pass(tmp_path, site.url(), processors=later), "posts")
    assert [change for change, _, _ in found] == ["new"]


async def test_a_post_is_gone_although_a_copy_of_its_page_is_no_longer_read(serve, tmp_path):
    site = serve({"/": talk(3) + "<a href=/?replytocom=1>Reply</a>", "/?replytocom=1": talk(3)})
    await next_pass(tmp_path, site.url(), processors=["posts"])
    site.routes["/"] = talk(2)
    output = await next_pass(tmp_path, site.url(), processors=["posts"], scope={"exclude": ["replytocom"]})
    assert [change for change, _, _ in changes(output, "posts")] == ["gone"]


async def test_an_article_above_its_comments_is_compared_too(serve, tmp_path):
    site = serve({})
    for last in "It ends well.", "It ends badly.":
        body = f"<article><h1>Harbour</h1><p>{PROSE}</p><p>{last}</p></article>"
        site.routes["/"] = f'<title>Harbour</title>{body}<div id="comments">{talk(3)}</div>'
        output = await next_pass(tmp_path, site.url(), processors=["posts"])
    assert len(output.items("posts")) == 3 and changes(output) == [("changed", "", "- It ends well.\n+ It ends badly.")]


async def test_a_product_changes_with_its_price_and_not_with_the_visit(serve, tmp_path):
    site, found = serve({}), []
    for visit, price in enumerate([20, 20, 18]):
        offer = {"@type": "Offer", "price": price, "priceCurrency": "EUR"}
        declared = json.dumps({"@type": "Product", "name": "Kettle", "offers": offer})
        site.routes["/"] = f'<script type="application/ld+json">{declared}</script><h1>Kettle</h1><p>{visit} views'
        found += changes(await next_pass(tmp_path, site.url(), processors=["product"]), "products")
    ((change, _, diff),) = found
    assert change == "changed" and [line.partition(".0")[0] for line in diff.splitlines()] == [
        "- price.amount: 20",
        "+ price.amount: 18",
    ]


async def test_a_template_that_is_added_altered_or_dropped_changes_no_record(serve, tmp_path):
    site = serve({"/": shelf(a=1, b=2)})
    phones, names = PHONES["templates"][0], {"name": "names", "each": "li", "fields": {"name": "b"}}
    for templates in [], [phones], [phones | {"fields": {"cost": "i"}}, names], [names]:
        processors = [{"use": "fields", "templates": templates}] if templates else []
        assert (await next_pass(tmp_path, site.url(), processors=processors)).items("changes") == []
    site.routes["/"] = shelf(a=1, c=3)
    found = changes(
        await next_pass(tmp_path, site.url(), processors=[PHONES | {"templates": [names, phones]}]), "names"
    )
    assert [each[:2] for each in found] == [("gone", "b"), ("new", "c")]


@given(
    st.lists(st.sampled_from(["12", "1,5k", " ", "views", ":", "3 days ago", "x", "10:11:12", "浏览"])),
    st.integers(1, 9),
)
def test_a_long_line_has_the_same_digest_in_pieces(words, piece):
    whole = steady("".join(words))
    with patch("toecrawl.processors.postprocess.changes.content.PIECE_CHARACTERS", piece):
        assert steady("".join(words)) == whole


@pytest.mark.parametrize("further", ["/kettle/comment-page-1/", "/kettle/page/2/"])
async def test_a_reply_is_listed_once_and_names_its_thread(serve, tmp_path, further):
    top = "<title>Kettle</title><h1>Kettle</h1>"
    site = serve({"/kettle/": top + talk(2), further: top + talk(3)})
    await next_pass(tmp_path, site.url("/kettle/"), processors=["posts"])
    site.routes["/kettle/"] = top + talk(3) + f'<a href="{further}">Comments</a>'
    output = await next_pass(tmp_path, site.url("/kettle/"), processors=["posts"])
    assert [(one["kind"], one["title"]) for one in output.items("changes")] == [("posts", "user2 · Kettle")]


async def test_an_adaptive_pass_shows_a_deleted_post_on_its_page(serve, tmp_path):
    site = serve({})
    for count in 3, 2:
        site.routes["/"] = talk(count)
        output = await next_pass(tmp_path, site.url(), processors=["posts"], recrawl={"mode": "adaptive"})
    assert changes(output) == [("changed", "", f"- {TEXTS[2]}")]
