from datetime import UTC, datetime

import pytest
from lxml import etree

from support.forums import ARTICLE, ENGINES, PAGE, PEOPLE, TEXTS, TIMES, WITHOUT_POSTS, thread
from toecrawl.engine.web.dom import parse_page
from toecrawl.processors.extract.posts import find_posts

NOW = datetime(2024, 6, 30, 18, 0, tzinfo=UTC)
URL = "https://example.org/viewtopic.php?t=77"


def posts_of(html, url=URL):
    return find_posts(parse_page(html.encode(), url)[0], url, NOW)


def dated(*dates, foot=""):
    rows = "".join(
        f'<div class="post"><a href="/user/{n}">user{n}</a><span>{date}</span>'
        f'<div class="content">{TEXTS[n]}</div></div>'
        for n, date in enumerate(dates)
    )
    return [post.date for post in posts_of(f"<div>{rows}</div><p>{foot}</p>")]


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("engine", ENGINES)
def test_a_thread_comes_out_exactly(engine, count):
    found = [(post.author, (post.date or "")[:16], post.text) for post in posts_of(thread(engine, count))]
    assert found == [(PEOPLE[n], f"{TIMES[n]:%Y-%m-%dT%H:%M}", TEXTS[n]) for n in range(count)]


@pytest.mark.parametrize("engine", ENGINES)
def test_replies_change_no_earlier_id(engine):
    ids = [post.id for post in posts_of(thread(engine))]
    assert len(set(ids)) == 3
    assert [post.id for post in posts_of(thread(engine, 1))] == ids[:1]
    assert [post.id for post in posts_of(thread(engine, 2))] == ids[:2]


@pytest.mark.parametrize("engine", ENGINES)
def test_very_short_posts_are_not_mistaken_for_their_surroundings(engine):
    texts = [TEXTS[0], "顶", "+1"]
    assert [post.text for post in posts_of(thread(engine, texts=texts))] == texts


@pytest.mark.parametrize("engine", ENGINES)
def test_names_dates_and_links_in_the_text_stay_text(engine):
    text = 'Ask <a class="username" href="/user/99">@zoe</a> about it.<br>May 3, 2020<br><a href="/t/5">That thread</a>'
    second = posts_of(thread(engine, texts=[TEXTS[0], text, TEXTS[2]]))[1]
    assert (second.author, second.date[:10]) == ("Tom_H", "2024-05-15")
    assert second.text == "Ask @zoe about it.\nMay 3, 2020\nThat thread"


@pytest.mark.parametrize("url", [URL, ""])
@pytest.mark.parametrize("kind", WITHOUT_POSTS)
def test_other_pages_have_no_posts(kind, url):
    assert (
        posts_of(PAGE.format(WITHOUT_POSTS[kind]), "https://example.org/2024/fuses" if kind == "article" else url) == []
    )


@pytest.mark.parametrize("html", ["", "plain words", "<frameset></frameset>", "<!-- nothing -->", "<br>"])
def test_a_page_with_nothing_on_it(html):
    assert posts_of(html) == []


@pytest.mark.parametrize(
    ("engine", "permalink", "profile"),
    [
        ("discuz", "forum.php?mod=redirect&goto=findpost&pid=50317", "home.php?mod=space&uid=2"),
        ("phpbb3", "viewtopic.php?p=50317#p50317", "memberlist.php?mode=viewprofile&u=2"),
        ("vbulletin3", "showpost.php?p=50317&postcount=2", "member.php?u=2"),
        ("xenforo", "threads/kettle.77/post-50317", "members/x.2/"),
        ("discourse", "viewtopic.php?t=77#post_2", "u/x2"),
    ],
)
def test_links(engine, permalink, profile):
    post = posts_of(thread(engine))[1]
    assert (post.url, post.author_url) == (f"https://example.org/{permalink}", f"https://example.org/{profile}")


def test_without_an_address_links_stay_as_written():
    assert posts_of(thread("xenforo"), "")[0].author_url == "/members/x.1/"


@pytest.mark.parametrize(
    ("engine", "quote"),
    [
        ("discuz", '<div class="quote"><blockquote>ann 发表于 2024-5-1 10:00<br>Unplug it.</blockquote></div>'),
        ("phpbb3", '<blockquote><div><cite><a href="/user/5">ann</a> wrote:</cite>Unplug it.</div></blockquote>'),
        ("xenforo", '<blockquote class="bbCodeBlock--quote"><div>ann said:</div><div>Unplug it.</div></blockquote>'),
        ("discourse", '<aside class="quote"><div class="title">ann:</div><blockquote>Unplug it.</blockquote></aside>'),
        (
            "vbulletin3",
            '<div><div class="smallfont">Quote:</div><table><tr><td class="alt2"><div>Originally Posted by <b>ann</b>'
            "</div><div>Unplug it.</div></td></tr></table></div>",
        ),
    ],
)
def test_quotes_are_kept_and_marked(engine, quote):
    post = posts_of(thread(engine, texts=[TEXTS[0], f"Hm.{quote}I did.", TEXTS[2]]))[1]
    [(start, end)] = post.quotes
    assert (post.text[:start], post.text[end:], post.author) == ("Hm.\n", "\nI did.", "Tom_H")
    assert "ann" in post.text[start:end]
    assert post.text[start:end].endswith("Unplug it.")


def test_code_keeps_its_lines_and_inline_tags_split_no_word():
    text = '青<b>峰</b>科技<pre>if x:\n    <span class="hljs-meta hidden">go</span>()</pre><button>Copy</button>'
    assert posts_of(thread("phpbb3", texts=[text]))[0].text == "青峰科技\nif x:\n    go()"


def comment(n, replies=""):
    return f"""<li id="comment-{900 + n}" class="comment"><article class="comment-body"><footer class="comment-meta">
    <div class="comment-author vcard"><b class="fn">{PEOPLE[n]}</b> <span class="says">says:</span></div>
    <a href="#comment-{900 + n}"><time datetime="{TIMES[n].isoformat()}">then</time></a></footer>
    <div class="comment-content"><p>{TEXTS[n]}</p></div><div class="reply"><a href="?replytocom={n}">Reply</a></div>
    </article><ol class="children">{replies}</ol></li>"""


@pytest.mark.parametrize(
    ("comments", "count"),
    [(comment(0), 1), (comment(0, comment(1)) + comment(2), 3), (comment(0, comment(1, comment(2))), 3)],
    ids=["one", "nested", "a chain"],
)
def test_an_articles_comments_are_posts_and_the_article_is_not(comments, count):
    posts = posts_of(f'{ARTICLE}<ol class="comment-list">{comments}</ol>', "https://example.org/2024/fuses")
    assert [(post.author, post.text) for post in posts] == list(zip(PEOPLE, TEXTS, strict=True))[:count]


def test_relative_dates_go_by_the_sites_clock():
    assert dated("昨天 10:30", "3分钟前") == ["2024-06-30T10:30:00", "2024-07-01T01:57:00+08:00"]
    assert dated("Yesterday, 10:30", "Today, 01:00")[1] == "2024-06-30T01:00:00"
    assert dated("Yesterday, 10:30", "Today, 01:00", foot="All times are GMT +10.")[1] == "2024-07-01T01:00:00"


def test_one_plain_date_decides_the_order_of_day_and_month():
    assert dated("03/04/2024 10:00", "25/04/2024 10:00")[0] == "2024-04-03T10:00:00"
    assert dated("03/04/2024 10:00", "03/25/2024 10:00")[0] == "2024-03-04T10:00:00"


def test_the_dom_is_left_as_it_is():
    dom = parse_page(thread("discuz").encode(), URL)[0]
    before = etree.tostring(dom)
    assert len(find_posts(dom, URL, NOW)) == 3
    assert etree.tostring(dom) == before


def test_deep_nesting():
    assert len(posts_of("<div>" * 1500 + thread("phpbb3"))) == 3


@pytest.mark.parametrize("engine", ["discuz", "phpbb3", "vbulletin3", "xenforo", "discourse"])
def test_posts_that_say_nothing_themselves(engine):
    posts = posts_of(thread(engine, texts=[TEXTS[0], f"<blockquote>{TEXTS[0]}</blockquote>", '<img src="a.jpg">']))
    assert [(post.text, post.quotes) for post in posts[1:]] == [(TEXTS[0], [(0, len(TEXTS[0]))]), ("", [])]
