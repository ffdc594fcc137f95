"""`scope.rules`: what each rule says, and how they combine with the short keys."""

from pathlib import Path

import pytest

from toecrawl import JobError
from toecrawl.engine.scope.rules.catalogue import BUILT_IN
from toecrawl.engine.web.urls import parse_url
from toecrawl.jobs.config.job import parse_job
from toecrawl.jobs.config.validate import check_job

STOCK = """rules:
    - reject_all
    - surts
    - {use: max_hops, limit: 4, as_heritrix: true}
    - transclusion
    - {use: regex, decision: reject, whole: true, patterns: ['.*\\.iso']}
    - {use: repeated_segments, as_heritrix: true}
    - {use: path_depth, limit: 6}
    - prerequisite"""


def scope_of(text, base=Path(), more=""):
    job = parse_job(f"seeds: [http://www.a.org/d/p.html]\nscope:\n  {text}\n{more}", "job.yaml", base)
    return check_job(job).scope


def verdict(scope, url, hops="L"):
    accepted, rule = scope.decide(url := parse_url("http://" + url), hops)
    assert scope.explain(url, hops)
    return "-+"[accepted] + rule


@pytest.mark.parametrize(
    "url, hops, expected",
    [
        ("www.a.org/d/x", "LLLL", "+surts"),
        ("www.a.org/x", "L", "-reject_all"),
        ("a.org/d/x", "L", "-reject_all"),
        ("www.a.org/d/x", "LRLRL", "-max_hops"),
        ("b.org/", "LEE", "+transclusion"),
        ("b.org/", "LRRRE", "+transclusion"),
        ("b.org/", "LX", "+transclusion"),
        ("b.org/", "LEEE", "-reject_all"),
        ("b.org/", "LXX", "-reject_all"),
        ("b.org/", "PM", "-reject_all"),
        ("www.a.org/d/x.iso", "E", "-regex"),
        ("www.a.org/d/x.iso.html", "L", "+surts"),
        ("www.a.org/d/1/1/1/", "L", "-repeated_segments"),
        ("www.a.org/d/x/x/x", "L", "+surts"),
        ("www.a.org/d/a/b/c/d/e?/", "L", "+surts"),
        ("www.a.org/d/a/b/c/d/e/", "L", "-path_depth"),
        ("b.org/robots.txt", "LLLLLP", "+prerequisite"),
    ],
)
def test_the_stock_sequence_of_heritrix(url, hops, expected):
    assert verdict(scope_of(STOCK), url, hops) == expected


@pytest.mark.parametrize(
    "rule, matching, others",
    [
        ("use: surts, surts: ['http://(org,b,', c.org/Docs/x]", ["w.b.org:81/", "c.org/docs/y"], ["www.a.org/d/"]),
        ("use: surts, surts: [b.org], seeds: true", ["w.b.org/", "www.a.org/d/"], ["www.a.org/", "bb.org/"]),
        ("use: hosts", ["www.a.org:81/"], ["a.org/", "x.www.a.org/"]),
        ("use: hosts, hosts: [B.org, 例子.org]", ["b.org./", "例子.org/"], ["w.b.org/", "www.a.org/", "b.org@c.org/"]),
        ("use: domains", ["a.org/", "x.y.a.org/"], ["aa.org/", "a.org.b.org/"]),
        ("use: domains, domains: [cn, 10.0.0.1]", ["b.com.cn/", "10.0.0.1/"], ["a.org/", "110.0.0.1/"]),
        ("use: regex, patterns: [登录, 'x$']", ["b.org/登录", "b.org/x"], ["b.org/xy"]),
        ("use: regex, patterns: [x, y], all: true", ["b.org/yx"], ["b.org/x"]),
    ],
)
def test_what_a_rule_matches_and_its_negation(rule, matching, others):
    plain = scope_of(f"rules: [reject_all, {{{rule}, decision: accept, name: it}}]")
    negated = scope_of(f"rules: [accept_all, {{{rule}, decision: reject, negate: true, name: it}}]")
    for urls, expected in ((matching, ("+it", "+accept_all")), (others, ("-reject_all", "-it"))):
        assert {(verdict(plain, url), verdict(negated, url)) for url in urls} == {expected}


def test_added_rules_override_the_prefixes_and_embeds_but_no_limit():
    rules = "[{use: domains, domains: [b.org]}, {use: hop_path, decision: reject, patterns: [EE]}]"
    scope = scope_of(f"max_hops: 1\n  exclude: [sort=]\n  rules: {rules}")
    asked = {
        ("www.a.org/d/x", "L"): "+prefixes",
        ("c.org/", "L"): "-prefixes",
        ("c.org/", "LE"): "+embeds",
        ("c.org/", "LEE"): "-hop_path",
        ("b.org/", "L"): "+domains",
        ("b.org/", "LL"): "-max_hops",
        ("b.org/x/x/x/", "L"): "-repeated_segments",
        ("b.org/?sort=1", "L"): "-exclude",
    }
    assert {each: verdict(scope, *each) for each in asked} == asked


def test_a_rule_takes_the_place_of_the_default_one_of_its_kind():
    scope = scope_of("rules: [{use: max_hops, limit: 30}, {use: repeated_segments, limit: 3}, {use: embeds, limit: 0}]")
    assert verdict(scope, "www.a.org/d/x/x/x/", "L" * 30) == "+prefixes"
    assert verdict(scope, "b.org/", "E") == "-prefixes"


def test_signed_lines_and_exclude_hold_in_a_whole_sequence(tmp_path):
    (tmp_path / "s.txt").write_text("c.org/x/\n+b.org\n-no.b.org\n")
    scope = scope_of("exclude: [sort=]\n  rules: [reject_all, surts]", tmp_path, "seeds_file: s.txt")
    urls = ["c.org/x/y", "w.b.org/", "no.b.org/", "b.org/?sort=1", "c.org/"]
    assert [verdict(scope, url) for url in urls] == ["+surts", "+surts", "-minus_lines", "-exclude", "-reject_all"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_file_of_surts_as_people_save_it(tmp_path, encoding):
    (tmp_path / "s.txt").write_bytes("网站列表\r\n\r\n+http://(org,b,\r\nc.org/x/ # 备注\r\n".encode(encoding))
    scope = scope_of("rules: [reject_all, {use: surts, file: s.txt}]", tmp_path)
    assert [verdict(scope, url) for url in ("w.b.org/", "c.org/x/1", "c.org/")] == ["+surts", "+surts", "-reject_all"]


def test_a_file_without_a_prefix_is_warned_of(tmp_path):
    (tmp_path / "s.txt").write_text("# none yet\n")
    text = "contact: me\nseeds: [a.org]\nscope:\n  rules: [{use: surts, surts: [b.org], file: s.txt}]"
    assert check_job(parse_job(text, "job.yaml", tmp_path)).warnings == [
        "job.yaml:4: scope.rules[0].file: s.txt lists no prefix"
    ]


def test_a_whole_pattern_in_ascii_sees_only_the_url_as_written():
    scope = scope_of("rules: [{use: regex, decision: reject, whole: true, patterns: ['.*=http://.*', '.*茶']}]")
    paths = {"?u=http://b": "-regex", "?u=http%3A%2F%2Fb": "+prefixes", "%E8%8C%B6": "-regex"}
    assert {path: verdict(scope, "www.a.org/d/" + path) for path in paths} == paths


@pytest.mark.parametrize(
    "text, message",
    [
        ("rules:\n  - hosts\n  - domain", r"job.yaml:5: scope.rules\[1\].*did you mean domains"),
        ("rules:\n  - use: regex\n    decision: reject\n    patterns: ['(']", r"job.yaml:6: .*not a valid regular"),
        ("rules: [{use: regex, patterns: [x]}]", "job.yaml:3: .*decision: is required"),
        ("rules: [{use: regex, decision: reject, patterns: []}]", "at least one"),
        ("rules: [{use: surts, surts: ['*.b.org']}]", r"surts\[0\]: is not a valid host"),
        ("rules: [{use: surts, file: s.txt}]", "s.txt:2: '-c.org': a - line"),
        ("rules: [{use: surts, file: s.txt, decision: reject, negate: true}]", "s.txt:2: '-c.org': a - line"),
        ("rules: [{use: surts, file: none.txt}]", "job.yaml:3: .*must name a file that exists"),
        ("rules: [{use: hosts, hosts: []}]", "job.yaml:3: .*covers nothing"),
        ("rules: [{use: hosts, name: nofollow}]", "cannot name a rule"),
        ("rules: [reject_all]\n  max_hops: 3", "job.yaml:4: scope.max_hops: has no effect"),
        ("rules: [embeds]\n  max_embed_hops: 1", "job.yaml:4: scope.max_embed_hops: has no effect"),
        ("rules: ['toecrawl:ScopeRule']", "job.yaml:3: .*needs a method"),
        ("rules: ['toecrawl:Processor']", "not a subclass of ScopeRule"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, message):
    (tmp_path / "s.txt").write_text("b.org\n-c.org\n")
    with pytest.raises(JobError, match=message):
        scope_of(text, tmp_path)


def test_every_rule_is_documented():
    page = (Path(__file__).parents[3] / "docs/job-reference.md").read_text(encoding="utf-8")
    assert [name for name in BUILT_IN if f"`{name}`" not in page] == []
