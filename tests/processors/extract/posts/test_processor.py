import json
import threading
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from support.forums import TEXTS, thread
from support.site import links, reply
from toecrawl.processors.extract.posts import Posts, processor
from toecrawl.processors.extract.posts.identity import thread_of
from toecrawl.processors.extract.posts.processor import ForumPosts
from toecrawl.testing import run_processor

FIRST, SECOND = "https://example.org/thread-7-1.html", "https://example.org/thread-7-2.html"
ANN = ("ann", "2024-05-14 09:05", TEXTS[0])
BO = ("bo", "2024-05-14 09:30", TEXTS[2])
CY = ("cy", "2024-05-15 10:00", "Call an electrician before you try anything else.")


def page(*posts, ids=()):
    rows = [
        f'<div class="post" id="{ids[n] if ids else ""}"><a class="username" href="/user/{who}">{who}</a>'
        f'<span class="date">{date}</span><div class="content">{text}</div></div>'
        for n, (who, date, text) in enumerate(posts)
    ]
    return f'<div class="thread">{"".join(rows)}</div>'


class Visitor:
    def __init__(self):
        self.state, self.written = {}, []

    def __call__(self, html, url=FIRST):
        """The ids of the page's posts."""
        result = run_processor(ForumPosts(), html, url=url, state=self.state)
        self.state, self.written = result.state, result.items["posts"]
        return [post.id for post in result.curi.results[Posts]]


@pytest.fixture
def visit():
    return Visitor()


def test_the_pages_own_id_holds_across_a_site_and_no_further(visit):
    ids = visit(page(ANN, BO, ids=["p5001", "p5002"]))
    rewritten = ("bo2", "2024-06-01 08:00", "Never mind.")
    assert visit(page(rewritten, ids=["p5002"]), "https://www.example.org/thread-9-1.html") == ids[1:]
    assert not set(visit(page(ANN, BO, ids=["p5001", "p5002"]), "https://example.net/thread-7-1.html")) & set(ids)


def test_a_number_within_a_thread_is_not_taken_for_a_sites_id(visit):
    html = page(ANN, BO, ids=["post_1", "post_2"])
    assert not set(visit(html)) & set(visit(html, "https://example.org/thread-8-1.html"))


def test_numbers_within_a_page_may_shift(visit):
    ids = visit(page(ANN, BO, CY, ids=["m1", "m2", "m3"]))
    assert visit(page(BO, CY, ids=["m1", "m2"])) == ids[1:]


def test_without_ids_a_post_is_known_after_an_edit_and_a_move(visit):
    ids = visit(page(ANN, BO)) + visit(page(CY), SECOND)
    edited = (*CY[:2], "Call an electrician before you try anything. Edit: or your landlord.")
    assert visit(page(BO, edited)) == ids[1:]
    assert [(post["id"], post["text"], post["change"]) for post in visit.written] == [(ids[2], edited[2], "edited")]


def test_a_post_that_is_wholly_rewritten_is_known_by_its_time(visit):
    assert visit(page(ANN, BO)) == visit(page(ANN, (*BO[:2], "Deleted.")))


@pytest.mark.parametrize("date", ["2024-05-14", "3 days ago"])
def test_a_rewritten_comment_is_known_by_a_low_number_under_any_address(visit, date):
    numbers, url = ["comment-7", "comment-8"], "https://example.org/kettle/"
    ids = visit(page(ANN, ("bo", date, TEXTS[2]), ids=numbers), url)
    assert visit(page(ANN, ("bo", date, "Never mind."), ids=numbers), f"{url}?replytocom=7") == ids
    assert [post["change"] for post in visit.written] == ["edited"]


@pytest.mark.parametrize("number", [41, 4100])
def test_a_comment_keeps_its_id_when_it_gains_a_reply_and_is_rewritten(visit, number):
    def comment(n, who, date, text, replies=""):
        return (
            f'<li class="comment" id="comment-{n}"><article id="div-comment-{n}"><b class="comment-author">{who}</b>'
            f'<time>{date}</time><div class="comment-content"><p>{text}</p></div></article><ol>{replies}</ol></li>'
        )

    last, nested, url = comment(number + 1, *BO), comment(number + 2, *CY), "https://example.org/2024/kettle/"
    ids = visit(f"<ol>{comment(number, *ANN)}{last}</ol>", url)
    assert visit(f"<ol>{comment(number, *ANN, nested)}{last}</ol>", url)[::2] == ids
    rewritten = comment(number, *ANN[:2], "Never mind what I said.", nested)
    assert visit(f"<ol>{rewritten}{last}</ol>", f"{url}comment-page-1/")[::2] == ids


def test_a_date_that_drifts_changes_no_id(visit):
    ids = visit(page(("ann", "3分钟前", TEXTS[0]), ("bo", "刚刚", TEXTS[2])))
    assert visit(page(("ann", "昨天 10:30", TEXTS[0] + " Solved."), ("bo", "2024-5-1 10:33", TEXTS[2]))) == ids


def test_two_posts_of_one_author_in_one_minute_stay_two(visit):
    again, more = (*ANN[:2], "I forgot to say that it is new."), (*ANN[:2], "And so was every plug.")
    ids = visit(page(ANN))
    both = visit(page(ANN, again))
    assert both[0] == ids[0]
    assert len({*both, *visit(page(more), SECOND)}) == 3


def test_a_post_is_written_once_and_still_handed_on(visit):
    visit(thread("phpbb3"))
    assert list(visit.written[0]) == [
        *("id", "url", "author", "author_url", "date", "text", "quotes", "subject", "links"),
        *(
            "thread_title",
            "thread_url",
            "board",
            "alt_texts",
            "canonical",
            "noindex",
            "fetched",
            "fingerprint",
            "change",
            "pass",
        ),
    ]
    assert len(visit(thread("phpbb3"), "https://example.org/viewtopic.php?p=50317")) == 3
    assert visit.written == []


@pytest.mark.parametrize(
    ("first", "later", "another"),
    [
        ("/viewtopic.php?f=2&t=7", "/viewtopic.php?t=7&start=15&sid=ab", "/viewtopic.php?f=2&t=8"),
        ("/thread-7-1-1.html", "/thread-7-2-1.html", "/thread-8-1-1.html"),
        ("/threads/kettle.7/", "/threads/kettle.7/page-2", "/threads/kettle.8/"),
        ("/t/kettle/7", "/t/kettle/7?page=2", "/t/kettle/8"),
        ("/index.php?topic=7.0", "/index.php?topic=7.20", "/index.php?topic=8.0"),
        ("/topic/kettle/", "/topic/kettle/page/2/", "/topic/toaster/"),
        ("/forum/3/topic/7", "/forum/3/topic/7/2", "/forum/3/topic/8"),
        ("/read?id=7", "/read?id=7&p=2", "/read?id=8"),
        ("/?p=7", "/?p=7&cpage=2", "/?p=8"),
    ],
)
def test_the_pages_of_a_thread_go_together(first, later, another):
    assert thread_of(first) == thread_of(later) != thread_of(another)


def test_the_time_zone_can_be_set():
    html = page(("ann", "2 hours ago", TEXTS[0]), ("bo", "3分钟前", TEXTS[2]))
    posts = run_processor(ForumPosts(timezone="Asia/Kolkata"), html).items["posts"]
    ages = [datetime.now(ZoneInfo("UTC")) - datetime.fromisoformat(post["date"]) for post in posts]
    assert [post["date"][-6:] for post in posts] == ["+05:30"] * 2
    assert round((ages[0] - ages[1]).total_seconds()) == 117 * 60


@pytest.mark.parametrize("name", ["Mars/Olympus", "Asia", ""])
def test_an_unknown_time_zone_is_refused(name):
    with pytest.raises(ValidationError, match="Asia/Shanghai"):
        ForumPosts(timezone=name)


def test_a_large_page_is_read_off_the_event_loop(monkeypatch):
    threads, find = [], processor.find_sightings
    monkeypatch.setattr(
        processor, "find_sightings", lambda *page: threads.append(threading.current_thread()) or find(*page)
    )
    assert len(run_processor(ForumPosts(), thread("discuz", 60)).items["posts"]) == 60
    assert threads[0].name.startswith("asyncio")


async def test_a_crawl_of_a_gbk_forum(serve, crawl):
    gbk = reply(thread("discuz").encode("gbk"), "text/html; charset=gb2312")
    site = serve(
        {"/": links("/thread-7-1-1.html", "/forum.php?tid=7"), "/thread-7-1-1.html": gbk, "/forum.php?tid=7": gbk}
    )
    output = await crawl(site.url("/"), processors=[{"use": "posts"}])
    lines = (output.folder / "items" / "posts.jsonl").read_text().splitlines()
    assert [json.loads(line)["text"] for line in lines] == TEXTS
