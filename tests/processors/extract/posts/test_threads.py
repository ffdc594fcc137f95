"""A post's thread and board, and the signed comments of talk pages."""

from datetime import UTC, datetime

import pytest

from toecrawl.engine.web.dom import parse_page
from toecrawl.processors.extract.posts.finding import find_sightings
from toecrawl.processors.extract.posts.thread import first_page_of

SITE = "https://example.org"
POSTS = "".join(
    f'<div class="post" id="p100{n}"><a class="username" href="/user/{n}">u{n}</a><span class="date">2024-05-14 09:0{n}'
    f'</span><div class="content">The kettle trips the fuse, for the {n}th time.</div></div>'
    for n in range(3)
)


def read(html, path="/read/kettle"):
    sightings = find_sightings(parse_page(html.encode(), SITE + path)[0], SITE + path, datetime.now(UTC))
    return [sighting.post for sighting in sightings], sightings.layout


@pytest.mark.parametrize(
    ("tab", "top", "title"),
    [
        ("Kettle - Acme Owners", '<h1><a href="/">Acme Owners</a></h1><h2>Kettle</h2>', "Kettle"),
        ("Acme Owners - Kettle", '<h1><a href="/">Acme Owners</a></h1><h2>Kettle</h2>', "Kettle"),
        ("Kettle - Acme Owners", "<h1>Acme Owners</h1>", "Kettle"),
        ("Kettle - or fuse? | Page 2 | Acme", "<h1>Kettle - or fuse?</h1>", "Kettle - or fuse?"),
        ("水壶坏了_家电_青峰论坛", "", "水壶坏了"),
        ("Acme Forum", "", None),
        ("Acme Forum - Kitchen - Kettle fire", "", "Kettle fire"),
        ("Acme Forum - Kettle - Kitchen", '<a href="/kitchen">Kitchen</a>', "Kettle"),
        ("Copyright theft - Acme", "<h1>Copyright theft</h1>", "Copyright theft"),
        ("Acme Owners • View topic - Kettle", '<img src="logo.png" alt="Acme Owners">', "Kettle"),
        ("Acme Owners - My kettle blew up this morning", "", "My kettle blew up this morning"),
        ("家电 - 青峰水壶烧水时爆炸了 - 数码论坛 - Powered by Discuz!", "", "青峰水壶烧水时爆炸了"),
        ("水壶坏了_青峰论坛_全国最大的家电爱好者交流平台", "", "水壶坏了"),
        ("Help - The Unofficial Acme Owners Club", '<a href="/">The Unofficial Acme Owners Club</a>', "Help"),
        ("Acme Owners - Kettle", "<h1>Acme Owners</h1><h2>Kettle</h2>", "Kettle"),
        ("Acme Owners", "<h1>Acme Owners</h1><h2>Kettle</h2>", "Kettle"),
        ("数码论坛", "<h1>数码论坛</h1><h2>水壶坏了</h2>", "水壶坏了"),
        ("Kettle", "<h1>Kettle</h1><h2>3 replies</h2>", "Kettle"),
        ("Kettle - Acme Owners", "<h1>Kettle</h1><h2>Read the rules</h2>", "Kettle"),
    ],
)
def test_the_title_is_the_threads_and_not_the_sites(tab, top, title):
    assert read(f"<title>{tab}</title>{top}{POSTS}")[0][0].thread_title == title


def test_the_board_and_the_first_page_come_from_the_links():
    trail = '<div class="breadcrumb"><a href="/">Home</a> <a href="/kitchen">Kitchen</a> <a href="">Kettle</a></div>'
    pager = '<div class="pagination"><a href="/read/kettle">1</a> <b>2</b> <a href="?x=3">3</a></div>'
    posts, layout = read(f"<title>Kettle</title>{trail}<h1>Kettle</h1>{pager}{POSTS}", "/read/kettle?x=2")
    assert (posts[0].board, posts[0].thread_url, layout.is_continued) == ("Kitchen", f"{SITE}/read/kettle", True)


@pytest.mark.parametrize(
    ("later", "first"),
    [
        ("/viewtopic.php?t=7&start=15", "/viewtopic.php?t=7"),
        ("/thread-7-2-1.html", "/thread-7-1-1.html"),
        ("/threads/kettle.7/page-2", "/threads/kettle.7/"),
        ("/index.php?topic=7.20", "/index.php?topic=7.0"),
        ("/2024/05/kettle/comment-page-2/", "/2024/05/kettle/"),
    ],
)
def test_a_later_page_is_known_by_its_address(later, first):
    assert first_page_of(SITE + later) == (SITE + first, True)
    assert first_page_of(SITE + first) == (SITE + first, False)


@pytest.mark.parametrize(
    ("signature", "date"),
    [
        (
            '<a href="/wiki/User:Ann_Lee">Annie</a> (<a href="/wiki/User_talk:Ann_Lee">talk</a>) '
            "10:02, 3 March 2024 (UTC)",
            "2024-03-03T10:02:00+00:00",
        ),
        (
            '--<a href="/w/index.php?title=Benutzer:Ann_Lee&amp;redlink=1">Ann</a> <a href="#c-1">'
            '10:02, 3. Mär. 2024 (CET)</a><span>[<a href="">Beantworten</a>]</span>',
            "2024-03-03T10:02:00+01:00",
        ),
        (
            '<a href="/wiki/Special:Contributions/Ann_Lee">Ann</a>（留言） 2024年3月3日 (日) 10:02 (CST)',
            "2024-03-03T10:02:00",
        ),
    ],
)
def test_a_talk_page_has_signed_comments(signature, date):
    posts, _ = read(
        '<h1>Talk:Tides</h1><h2><span class="mw-headline" id="Hosting">Hosting</span></h2>'
        f'<p>We have moved.</p><p>It was fine, as <a href="/wiki/User:Bo">Bo</a> said. {signature}</p>'
        f'<dl><dd>How long did it take? {signature}</dd></dl><h2 id="More">More</h2><p>This is not signed.</p>'
        f"<dl><dd>Who are you? {signature}</dd></dl>",
        "/wiki/Talk:Tides",
    )
    assert [(post.thread_title, post.text) for post in posts] == [
        ("Hosting", "We have moved.\nIt was fine, as Bo said."),
        ("Hosting", "How long did it take?"),
        ("More", "Who are you?"),
    ]
    assert {(post.author, post.date, post.board) for post in posts} == {("Ann Lee", date, "Talk:Tides")}
    assert posts[2].thread_url == f"{SITE}/wiki/Talk:Tides#More"
