import gzip

import pytest

from support.crawling import toecrawl
from support.data import shared_data
from support.site import links, reply
from toecrawl.processors.extract.parsers.shells import is_empty_shell

CODE = '<script src="/main.js"></script>'
STUB = '<p>Redirecting to <a href="/new">/new</a></p><script>location.replace("/new" + location.hash)</script>'
SHELLS = [
    f'<title>Shop</title><noscript>You need to enable JavaScript.</noscript><div id="root"></div>{CODE}',
    f"<body><app-root><svg><circle/></svg></app-root>{CODE}",
    f'<nav><a href="/">Home</a><img src="logo.png"></nav><div id=app><div>Loading…</div></div><p>© Us{CODE}',
    f'<div id="__next"><!-- <p>nothing --></div>{CODE}',
    f"<div class=x>页面加载中，请稍候...</div>{CODE}",
    f"<p>Please enable JavaScript to view this site.{CODE}",
    '<script type="module">document.body.append("<p>text</p>".repeat(99))</script>',
    '<div id="app"></div><script>if (!user) location.href = "/login"</script>',
]
OTHERS = [
    "",
    '<div id="root"></div>',
    f"<p>It works!{CODE}",
    f"<h1>Loading the dishwasher in five easy steps</h1>{CODE}",
    f'<div id="app"><p>Sent whole.</p></div>{CODE}',
    f'<div id="app"><img src="a.jpg"></div>{CODE}',
    f'<p>{"A long article. " * 30}<div id="modal-root"></div>{CODE}',
    f'<p>Back at noon.<div id="fb-root"></div><div id="modal-root"></div>{CODE}',
    f'<img src="photo.jpg">{CODE}',
    f'<iframe src="/a"></iframe>{CODE}',
    f'<form><input name="q"></form>{CODE}',
    f'{CODE}<frameset><frame src="a.html"></frameset>',
    f'<meta http-equiv="refresh" content="0;url=/new">{CODE}',
    '<script>window.location = "/new"</script>',
    STUB,
    '<script type="application/ld+json">{}</script>',
    f"<!-- {CODE} -->",
    CODE + "<" * 100_000,
    CODE + "<b " * 100_000,
]


@pytest.mark.parametrize("html", SHELLS + OTHERS, ids=range(len(SHELLS + OTHERS)))
def test_only_shells_are_taken_for_shells(html):
    assert is_empty_shell(html.encode()) == (html in SHELLS)


def test_a_redirect_by_script_counts_if_asked_for():
    assert is_empty_shell(STUB.encode(), or_redirect=True)


@pytest.mark.parametrize("name", ["articles-zyte", "articles-zh-magic", "forums-magic", "products-zyte"])
def test_no_real_page_is_one(name):
    pages = {path.name: path.read_bytes() for path in shared_data(name).glob("html/*")}
    assert pages
    assert [name for name, page in pages.items() if is_empty_shell(gzip.decompress(page))] == []


async def test_a_crawl_without_a_browser_says_what_it_missed(serve, crawl):
    routes = {
        "/app": reply(SHELLS[0]),
        "/framing": reply('<iframe src="/player"></iframe>'),
        "/player": reply(SHELLS[0]),
    }
    site = serve({"/": links("/app", "/framing"), "/main.js": reply("", "text/javascript"), **routes})
    output = await crawl(site.url())
    assert [line[3] for line in output.log if "emptyShell" in line[11]] == [site.url("/app")]
    (warning,) = output.controller.statistics.warnings.values()
    assert (warning.url, "browser.mode" in warning.message) == (site.url("/app"), True)
    assert "browser.mode" in toecrawl("crawl", output.folder).stdout
    said = toecrawl("completeness", output.folder).stdout
    assert said.startswith("1 seed: 1 empty shell.")
    assert "browser.mode" in said
    assert f"  empty shell {site.url('/app')} its scripts" in output.report("completeness")[1]
    assert toecrawl("patch", output.folder).stdout.startswith("Nothing to fetch")
