import pytest

from support.site import links, redirect
from toecrawl.engine.order.order import ScopeOrder
from toecrawl.engine.scope.prefixes import redirect_prefix
from toecrawl.engine.scope.scope import Scope
from toecrawl.engine.web.urls import parse_url


@pytest.mark.parametrize(
    "url, hops, accepted, rule",
    [
        ("http://a.org/docs/x", "L", True, "prefixes"),
        ("https://u@a.org/docs/", "L", True, "prefixes"),
        ("http://a.org/docs2/", "L", False, "prefixes"),
        ("http://a.org:81/docs/", "L", False, "prefixes"),
        ("http://a.org.b.org/docs/", "L", False, "prefixes"),
        ("http://a.org@b.org/docs/", "L", False, "prefixes"),
        ("http://b.org/", "LR", False, "prefixes"),
        ("http://a.org/docs/x", "LRLRL", True, "prefixes"),
        ("http://a.org/docs/x", "LLLL", False, "max_hops"),
        ("http://b.org/i.png", "LLLEREE", True, "embeds"),
        ("http://b.org/i.png", "EEEE", False, "max_hops"),
        ("http://b.org/", "EL", False, "prefixes"),
        ("http://b.org/", "RR", True, "embeds"),
        ("http://b.org/", "R" * 21, False, "max_redirects"),
        ("http://a.org/docs/x.ZIP?v=1", "E", False, "skip_suffixes"),
        ("http://a.org/docs/x%2Ezip;a=1", "L", False, "skip_suffixes"),
        ("http://a.org/docs/x?get=a.zip", "L", True, "prefixes"),
        ("http://a.org/docs/登录", "L", False, "exclude"),
        ("http://a.org/docs/x/x/y", "L", True, "prefixes"),
        ("http://a.org/docs/x/x/x/y", "L", False, "repeated_segments"),
        ("http://a.org/docs/a/b/a/b/a/b/", "E", False, "repeated_segments"),
        ("http://a.org/docs/11/11/11/x", "L", True, "prefixes"),
        ("http://a.org/docs/in" + "?next=/in" * 4, "L", True, "prefixes"),
        ("http://a.org/docs/in" + "?next=/in" * 5, "L", False, "repeated_segments"),
        ("http://a.org/docs/in?n=%2Fa%3Fn%3D%252Fb%253Fn%253D%25252Fa", "L", True, "prefixes"),
        (
            "http://a.org/docs/in?n=a%3Fn%3Db%253Fn%253Da%25253Fn%25253Db%2525253Fn%2525253D",
            "L",
            False,
            "repeated_segments",
        ),
        ("http://a.org/docs/list?" + "&u=/x?a=1" * 9, "L", True, "prefixes"),
        ("http://b.org/x.zip", "", True, "seed"),
        ("http://b.org/x.zip", "LLLLP", True, "prerequisite"),
    ],
)
def test_the_rule_that_decides(url, hops, accepted, rule):
    scope = Scope(ScopeOrder(skip_suffixes=["zip"], exclude=["登录"], max_hops=3))
    scope.add_seed("http://a.org/docs/index.html?from=/x/")
    assert scope.decide(parse_url(url), hops) == (accepted, rule)


def test_prefixes_replace_the_seeds_folders():
    scope = Scope(ScopeOrder(prefixes=["b.org/forum-"]))
    scope.add_seed("http://a.org/")
    assert [scope.decide(url, "L")[0] for url in ("http://a.org/x", "https://b.org/forum-2")] == [False, True]
    assert Scope(ScopeOrder(prefixes=["*"])).decide("http://c.org/", "L")[0]


@pytest.mark.parametrize(
    "seed, destination, prefix",
    [
        ("http://h.test/", "https://www.h.test/", "https://www.h.test/"),
        ("http://h.test/", "https://www.h.test/en/start", "https://www.h.test/"),
        ("http://h.test/", "http://new.test/index.php", "http://new.test/"),
        ("http://h.test/", "http://big.test/me", "http://big.test/me/"),
        ("http://h.test/", "http://big.test/users/me/", "http://big.test/users/me/"),
        ("http://h.test/docs/old", "http://h.test/", None),
    ],
)
def test_what_a_redirected_seed_brings_into_scope(seed, destination, prefix):
    assert redirect_prefix(seed, destination) == prefix


async def test_where_a_seed_redirects_stays_in_scope_in_the_next_run(serve, crawl):
    big = serve({"/me": links("/me/a", "/other"), "/me/a": links("/me/b"), "*": "x"}, host="big.test")
    site = serve({"/": redirect(big.url("/me"))}, host="h.test")
    await crawl(site.url(), limits={"max_documents": 2})
    await crawl(site.url())
    assert big.pages == ["/me", "/me/a", "/me/b"]


async def test_a_narrowed_scope_applies_to_what_is_queued(serve, crawl):
    site = serve({"/": links("/a", "/b"), "*": "x"})
    await crawl(site.url(), limits={"max_documents": 1})
    output = await crawl(site.url(), scope={"exclude": ["/a$"]})
    assert (output.status(site.url("/a")), site.pages) == (-5000, ["/", "/b"])
