import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.data import shared_data
from toecrawl.engine.web.urls import parse_url, split_url
from toecrawl.processors.prefetch.robots_rules import MAX_ROBOTS_BYTES, RobotsRules, parse_robots, product_token

quick = settings(derandomize=True, max_examples=300, deadline=None, database=None)


def rules_for_all(lines):
    return parse_robots(b"User-agent: *\n" + lines, "toecrawl")


def test_googles_checks_differ_only_where_rfc_9309_does():
    checked, differences = 0, []
    for case in json.loads((shared_data("robots-google") / "cases.json").read_bytes()):
        for check in case["checks"]:
            if not check["google_only"]:
                checked += 1
                target = split_url(parse_url(check["url"]))[1]
                rules = parse_robots(case["robots_latin1"].encode("latin-1"), check["agent"])
                if rules.allows(target) != check["allowed"]:
                    differences.append((case["file"], target))
    assert checked == 378
    assert sorted(differences) == [
        ("correctness/non-ascii-paths", "/foo/bar/%E3%83%84"),
        ("correctness/non-ascii-paths", "/foo/bar/%E3%83%84"),
        ("correctness/non-ascii-paths", "/foo/bar/baz"),
        ("stress/327748", "/robots.txt"),
        ("stress/369883", "/robots.txt"),
        ("stress/369883", "/robots.txt"),
        ("stress/860237", "/robots.txt"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16le", "utf-16be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_with_a_bom(encoding, newline):
    rules = parse_robots(f"\ufeffUser-agent: *{newline}Disallow: /茶 # tea".encode(encoding), "toecrawl")
    assert not rules.allows("/%E8%8C%B6")
    assert rules.allows("/q")


@pytest.mark.parametrize(
    ("target", "allowed", "rule"),
    [
        ("/x.zip", False, "Disallow: /*.zip$"),
        ("/d/no", False, "Disallow: /d"),
        ("/u?r=%2Fa", False, "Disallow: /*%2F"),
        ("/x.zip.html", True, None),
        ("/d/ok", True, "Allow: /d/ok"),
        ("/e/f", True, None),
        ("/tie", True, "Allow: /tie"),
    ],
)
def test_groups_merge_and_the_longest_rule_wins(target, allowed, rule):
    body = b"""
        User-agent: toecrawl
        Disallow: /*.zip$
        Disallow: /d
        Disallow: /tie

        User-agent: *
        Disallow: /

        User-agent: ToeCrawl
        User-agent: other
        Allow: /d/ok
        Allow: /tie
        Disallow: /*%2F
    """
    rules = parse_robots(body, "toecrawl")
    assert (rules.allows(target), rules.deciding_rule(target)) == (allowed, rule)


@pytest.mark.parametrize(
    ("pattern", "target", "matches"),
    [
        (b"/caf\xe9", "/caf%E9", True),
        (b"/%e9", "/%E9", True),
        (b"/%e9", "/%E8", False),
        (b"/\xb2\xa0", "/%B2%A1", False),
        (b"/%7Ejo", "/~jo", True),
        (b"/admin", "/%61dmin", True),
        (b"/my file", "/my%20file", True),
        (b"/?q='", "/?q=%27", True),
        (b"/a/b", "/a%2Fb", False),
        (b"/*F", "/%2F", False),
        (b"/%2A", "/*", True),
        (b"/%2A", "/a", False),
        (b"/a%24", "/a$b", True),
        (b"/a$b", "/a$b", True),
        (b"/a*a$", "/a", False),
        (b"/*a$", "/a/a", True),
        (b"/x?", "/x", False),
        (b"/X", "/x", False),
        (b"", "/", False),
        (b"/", "/robots.txt", False),
    ],
)
def test_matching(pattern, target, matches):
    assert rules_for_all(b"Disallow: " + pattern).allows(target) != matches


def test_escaping_does_not_lengthen_a_rule():
    assert rules_for_all(b"Disallow: /%61\nAllow: /ab").allows("/ab")


def test_allowing_an_index_page_does_not_allow_its_folder():
    assert not rules_for_all(b"Allow: /d/index.html\nDisallow: /").allows("/d/")


@pytest.mark.parametrize(
    ("name", "ours"),
    [
        ("TOECRAWL", True),
        ("toecrawl/1.0", True),
        ("toe", False),
        ("toecrawler", False),
        ("mozilla", False),
        ("", False),
    ],
)
def test_agent_lines(name, ours):
    assert parse_robots(f"User-agent: {name}\nDisallow: /".encode(), "ToeCrawl").allows("/") != ours


def test_an_empty_group_of_our_own_replaces_the_general_one():
    rules = rules_for_all(b"Crawl-delay: 9\nDisallow: /\nUser-agent: toecrawl")
    assert rules.allows("/")
    assert rules.crawl_delay is None


def test_slips_of_the_pen():
    assert not parse_robots(b"User agent : *\ndisallow /p", "toecrawl").allows("/p")


def test_crawl_delay_does_not_split_a_group_and_binds_the_agents_above_it():
    body = b"User-agent: a\nCrawl-delay: 5\nSitemap: /s\nUser-agent: b\nDisallow: /p"
    first, second = parse_robots(body, "a"), parse_robots(body, "b")
    assert (first.allows("/p"), first.crawl_delay) == (False, 5)
    assert (second.allows("/p"), second.crawl_delay) == (False, None)


@pytest.mark.parametrize(
    ("value", "seconds"),
    [("0", 0), (".5", 0.5), ("2.5 sec", 2.5), ("-1", None), ("nan", None), ("1e999", None), ("9" * 400, None)],
    ids=lambda value: str(value)[:9],
)
def test_crawl_delay(value, seconds):
    assert rules_for_all(f"Crawl-delay: {value}".encode()).crawl_delay == seconds


def test_sitemaps_belong_to_no_group():
    body = b"Sitemap: http://h.test/a.xml\nUser-agent: x\nSITEMAP: /\xb2\xe8\nSitemap:\nSitemap: http://h.test/a.xml"
    assert parse_robots(body, "toecrawl").sitemaps == ["http://h.test/a.xml", "/%B2%E8"]


def test_no_rules_allow_everything():
    assert RobotsRules().allows("/")
    assert parse_robots(b"<html>Not found</html>\nDisallow: /", "toecrawl").allows("/")


def test_reading_stops_at_the_last_whole_line_within_the_limit():
    start = b"User-agent: *\nDisallow: /p\n".ljust(MAX_ROBOTS_BYTES - len(b"\nAllow: /p"), b"#")
    rules = parse_robots(start + b"\nAllow: /public\nDisallow: /q\n", "toecrawl")
    assert not rules.allows("/private")
    assert rules.allows("/q")


def test_wildcards_do_not_backtrack():
    rules = rules_for_all(b"Disallow: /" + b"*a" * 500 + b"*b$")
    assert rules.allows("/" + "a" * 5000)
    assert not rules.allows("/" + "a" * 5000 + "b")


def test_a_long_url_is_refused_by_a_file_full_of_wildcards():
    rules = rules_for_all(b"".join(b"Disallow: /*%b%d\n" % (b"a" * 400, number) for number in range(1000)))
    assert rules.allows("/" + "b" * 100)
    assert not rules.allows("/" + "b" * 1000)
    assert "too many wildcard rules" in rules.deciding_rule("/" + "b" * 1000)


@pytest.mark.parametrize(
    ("user_agent", "token"),
    [
        ("toecrawl/0.1 (+x)", "toecrawl"),
        ("My_Reader (+https://h.test/)", "My_Reader"),
        ("Mozilla/5.0 (compatible; mybot/1.0; +url)", "mybot"),
        ("Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; reader/2) Chrome/120", "reader"),
        ("Mozilla/5.0 (X11) Firefox/120.0 my-crawler/1.0", "my-crawler"),
        ("Mozilla/5.0 (Linux; Android 9; CUBOT X) AppleWebKit/537.36 Chrome/120.0 Safari/537.36", "toecrawl"),
        ("Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 6.1)", "toecrawl"),
        ("", "toecrawl"),
    ],
)
def test_product_token(user_agent, token):
    assert product_token(user_agent) == token


@pytest.mark.parametrize("name", ["lab42bot", "42spider"])
def test_a_name_with_digits_finds_its_group(name):
    assert not parse_robots(f"User-agent: {name}\nDisallow: /".encode(), product_token(f"{name}/1.0")).allows("/")


@quick
@given(st.text("ab*", max_size=6), st.sampled_from(["", "$"]), st.text("ab", max_size=6))
def test_wildcards_agree_with_a_regular_expression(pattern, anchor, path):
    matches = re.match(pattern.replace("*", ".*") + anchor, path) is not None
    assert rules_for_all(f"Disallow: /{pattern}{anchor}".encode()).allows("/" + path) != matches


FRAGMENTS = [b"\nDisallow: /", b"\nAllow:*", b"\nCrawl-delay:", b"\nSitemap:", b"\nUser-agent:", b"%", b"$", b"*"]


@quick
@given(st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=4), max_size=12).map(b"".join), st.text(max_size=4))
def test_any_file_parses_into_printable_text(lines, path):
    rules = rules_for_all(lines)
    rule = rules.deciding_rule("/" + path) or ""
    assert rules.allows("/" + path) != rule.startswith("Disallow")
    assert all(text.isascii() and text.isprintable() for text in [rule, *rules.sitemaps])
