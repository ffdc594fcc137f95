import json
import random

import ada_url
import pytest

from support.data import shared_data
from support.site import links
from toecrawl.engine.web.urls import (
    Base,
    canonical_key,
    host_of,
    parse_seed,
    parse_url,
    partition_of,
    site_of,
    split_url,
)


def wpt(name):
    return [case for case in json.loads((shared_data("wpt-url") / name).read_bytes()) if isinstance(case, dict)]


def resolved(reference, base=None):
    try:
        return Base(base).resolve(reference) if base else parse_url(reference)
    except ValueError as error:
        return str(error)


def test_wpt_http_urls():
    cases = [case for case in wpt("urltestdata.json") if case.get("protocol") in ("http:", "https:")]
    assert len(cases) == 244
    assert [resolved(c["input"], c["base"]) for c in cases] == [c["href"].partition("#")[0] for c in cases]


def test_wpt_failures():
    cases = [case for case in wpt("urltestdata.json") if case.get("failure")]
    assert [resolved(case["input"], case["base"]) for case in cases] == ["not a valid URL"] * 267


def test_wpt_hosts():
    cases = wpt("toascii.json")
    missed = [
        case["input"]
        for case in cases
        if resolved(f"https://{case['input']}/x")
        != (f"https://{case['output']}/x" if case["output"] else "not a valid URL")
    ]
    assert len(cases) == 87
    assert missed == []


async def test_a_host_that_is_not_valid_punycode_is_crawled(serve, crawl):
    site = serve({"/": links("XN--b?xn--c"), "*": "x"}, host="xn--a.test")
    await crawl(site.url())
    assert site.pages == ["/", "/XN--b?xn--c"]


@pytest.mark.parametrize(
    "typed, url",
    [
        (" Example.ORG ", "http://example.org/"),
        ("example.org:8080/a b#part", "http://example.org:8080/a%20b"),
        ("localhost:81", "http://localhost:81/"),
        ("//example.org/x", "http://example.org/x"),
        ("HTTPS://example.org:443/a/../b", "https://example.org/b"),
        ("例子.中国/新", "http://xn--fsqu00a.xn--fiqs8s/%E6%96%B0"),
        ("[::1]:81", "http://[::1]:81/"),
    ],
)
def test_seeds_as_people_type_them(typed, url):
    assert parse_seed(typed) == url


@pytest.mark.parametrize(
    "typed", ["", "/path", "./job.yaml", "ftp://a.org/", "mailto:a@a.org", "a b", "http://\udcff/"]
)
def test_what_is_no_seed(typed):
    with pytest.raises(ValueError, match=r"not a valid URL|not an http or https URL"):
        parse_seed(typed)


def test_a_query_is_encoded_in_the_pages_charset_and_a_path_is_not():
    assert Base("http://a.org/", "gbk").resolve("/新?q=新#新") == "http://a.org/%E6%96%B0?q=%D0%C2"


@pytest.mark.parametrize(
    "target, key",
    [
        ("/a;jsessionid=0A.b?x=1", "/a?x=1"),
        ("/a?PHPSESSID=abc", "/a"),
        ("/a?x=1&sid=" + "0f" * 16 + "&y=2", "/a?x=1&y=2"),
        ("/a?CFID=1&CFTOKEN=2-a&x", "/a?x"),
        ("/(S(" + "a" * 24 + "))/a.aspx", "/a.aspx"),
        ("/a?ASPSESSIONIDABCDEFGH=X", "/a"),
        *((f"/a?t=5&{name}=" + "0f" * 16, "/a?t=5") for name in ("session", "sess", "CGISESSID", "ASP.NET_SessionId")),
        ("/a?session-id=0f0f0f0f-0f0f-0f0f-0f0f-0f0f0f0f0f0f", "/a"),
        ("/a?PHPSESSID=abc;topic=5;sid=" + "0f" * 16 + "&x", "/a?topic=5&x"),
        ("/showthread.php?s=" + "0f" * 16 + "&t=5", "/showthread.php?t=5"),
        ("/index.php?s=" + "0f" * 16, "/index.php"),
        *((kept + "0f" * 16,) * 2 for kept in ["/share.php?s=", "/share?v=1&s=", "/a?x=;&id="]),
        *((kept, kept) for kept in ["/A?b=1&a=2", "/a?sid=12", "/a?tid=1&", "/a?", "/@me", "/a?myphpsessid=1"]),
    ],
)
def test_a_key_loses_only_userinfo_and_session_ids(target, key):
    assert canonical_key("http://www.a.org" + target) == "http://www.a.org" + key
    assert canonical_key("http://user:word@www.a.org" + target) == "http://www.a.org" + key


def test_the_parts_of_a_url():
    assert split_url("https://u:p@a.org:81/@b?c") == ("https://a.org:81", "/@b?c")
    assert [host_of(url) for url in ("http://a/", "http://[::1]:81/", "http://[::1]/")] == ["a", "[::1]", "[::1]"]
    assert [site_of(host) for host in ("bbs.a.com.cn", "com.cn", "192.0.2.7")] == ["a.com.cn", "com.cn", "192.0.2.7"]
    assert partition_of("bbs.a.com.cn") == partition_of("a.com.cn") != partition_of("b.com.cn")


@pytest.mark.parametrize(
    "base", ["http://a.org", "https://u:p@A.org:81/b/../c/d?e/f#g/h", "http://a.org//茶^/b\\c", "http://[::1]/%2e/b/"]
)
def test_a_simple_reference_is_joined_as_the_parser_would(base):
    chance, resolve = random.Random(0), Base(base).resolve
    for _ in range(5000):
        reference = "".join(chance.choices([*"aaB1//..?#~,+=&;:-_%' \n\\", "%2e"], k=chance.randint(1, 7)))
        try:
            expected = ada_url.join_url(ada_url.normalize_url(base), reference).partition("#")[0]
        except ValueError:
            continue
        assert resolve(reference) == (expected if expected.startswith("http") else None), reference
