"""What the default scope takes in beside the seeds' folders, and that a stated scope does not."""

import pytest

from support.site import links, redirect, reply
from toecrawl.engine.order.order import ScopeOrder
from toecrawl.engine.scope.scope import Scope

PDF = reply(b"%PDF-1.4\n", "application/pdf")
STATED = [{"max_hops": 20}, {"prefixes": ["http://h.test/"]}, {"rules": ["sitemaps"]}]


def scope_of(seed, minus=(), plus=(), **settings):
    scope = Scope(ScopeOrder(**settings), plus, minus)
    scope.add_seed(seed)
    return scope


@pytest.mark.parametrize(
    ("seed", "twin"), [("http://h.test", "https://www.h.test"), ("https://www.h.test", "http://h.test")]
)
def test_a_twin_is_the_same_site(seed, twin):
    scope = scope_of(seed + "/a/")
    assert [scope.decide(url, "L")[0] for url in (twin + "/a/x", twin + "/b", "http://m.h.test/a/")] == [
        True,
        False,
        False,
    ]
    assert scope.reaches(twin)


def test_what_is_excluded_stays_so_on_the_twin_and_a_plus_line_has_none():
    scope = scope_of("http://h.test/", ["(test,h,)/m/"], ["(test,p,)/"], exclude=[r"//h\.test/x"])
    assert not any(
        scope.decide(url, "L")[0] for url in ("http://www.h.test/m/1", "http://www.h.test/x", "http://www.p.test/")
    )


@pytest.mark.parametrize("settings", STATED)
def test_a_stated_scope_is_not_widened(settings):
    scope = scope_of("http://h.test/", **settings)
    assert not scope.decide("http://www.h.test/", "L")[0]
    assert not scope.decide("http://cdn.test/a.pdf", "LR")[0]


async def test_a_link_that_redirects_gets_its_file_and_no_other_site(serve, crawl):
    wait = '<meta content="3; url=/c" http-equiv="Refresh"><a href=/no>x</a>'
    routes = {"/a": redirect("/blob?id=7"), "/blob?id=7": PDF, "/wait": wait, "/b": PDF, "/c": PDF}
    other = serve({**routes, "/page": "<a href=/no>x</a><img src=/no>"}, host="other.test")
    redirects = {f"/to{target}": redirect(other.url(target)) for target in ("/a", "/wait", "/page", "/")}
    refresh = f'<meta http-equiv=refresh content="0;url={other.url("/b")}">'
    site = serve({"/": links(*redirects, "/refresh"), "/refresh": refresh, **redirects})
    output = await crawl(site.url())
    assert sorted(other.pages) == sorted([*routes, "/page"])
    assert {record.url for record in output.records()} >= set(map(other.url, routes))
    assert other.url("/page") not in [record.url for record in output.records(None)]
    assert output.status(other.url("/page")) == -5000


def a_list(pager, length=None, entries=lambda n: f"<a href=/item/{n * 7}x>Entry</a>"):
    def page(request):
        if not request.target.startswith("/?page=") and request.target != "/":
            return "an entry"
        n = int(request.target.partition("=")[2] or 1)
        markup = "" if n == length else pager(n)
        if markup.startswith("Link"):
            return reply(entries(n), headers={"Link": markup.removeprefix("Link")})
        return entries(n) + markup

    return {"*": page}


def older(n):
    return f'<a href="/?page={n + 1}"><span>«</span> Older\n Posts</a>'


def numbers(n):
    return "".join(f'<a href="/?page={each}">{each}</a>' for each in range(max(2, n - 2), n + 3) if each != n)


@pytest.mark.parametrize(
    "pager", [older, lambda n: f"Link</?page={n + 1}>; rel=next", lambda n: f'<a href="/?page={n + 1}">{n + 1}</a>']
)
async def test_next_pages_use_up_no_hops(serve, crawl, pager):
    site = serve(a_list(pager, 30))
    await crawl(site.url())
    assert len(site.pages) == 60
    assert site.pages.index("/item/7x") < site.pages.index("/?page=4")


@pytest.mark.parametrize("mode", [{"frontier": {"order": "page_rank"}}, {"recrawl": {"mode": "adaptive"}}])
async def test_next_pages_are_free_in_other_modes_too(serve, crawl, mode):
    site = serve(a_list(older, 25))
    await crawl(site.url(), **mode)
    assert len(site.pages) == 50


async def test_a_stated_max_hops_counts_next_pages(serve, crawl):
    site = serve(a_list(older, 30, lambda n: ""))
    await crawl(site.url(), scope={"max_hops": 20})
    assert len(site.pages) == 21


@pytest.mark.parametrize(
    ("pager", "entries", "most"),
    [
        (older, lambda n: f"<h1>Page {n}</h1>Nothing here. <a href='/login?to=/%3Fpage%3D{n}'>Log in</a>", 130),
        (numbers, lambda n: "Nothing here.", 130),
        (older, lambda n: f"Results {n * 10} to {n * 10 + 9} of 50: {'abc'[n % 3]}", 220),
    ],
)
async def test_an_endless_list_is_a_trap(serve, crawl, pager, entries, most):
    site = serve(a_list(pager, None, entries))
    output = await crawl(site.url(), limits={"max_documents": 400})
    assert 50 < len(site.pages) < most
    assert "endless-list" in (output.folder / "reports/traps-report.txt").read_text()
