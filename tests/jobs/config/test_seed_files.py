import contextlib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toecrawl import JobError
from toecrawl.engine.web.urls import parse_url
from toecrawl.jobs.config.job import parse_job
from toecrawl.jobs.config.seed_files import ScopeLines, file_seeds

BOTH = ["http://a.test/%E8%AE%BA%E5%9D%9B/", "https://b.test/x,y"]


def read(content, name="seeds.txt"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    problems = []
    return list(file_seeds(Path(name), problems.append, ScopeLines())), list(map(str, problems))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "gbk"])
def test_a_list_as_people_save_it(encoding, newline):
    text = "# 手机论坛\n\n a.test/论坛/  # 首页\n\u3000https://b.test/x,y#top\n".replace("\n", newline)
    assert read(text.encode(encoding)) == (BOTH, [])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("論壇/電腦與手機/", "gbk"), ("論壇/電腦與手機/", "big5"), ("café/références", "cp1252")],
)
def test_other_legacy_charsets(text, encoding):
    assert read(f"http://a.test/{text}".encode(encoding)) == ([parse_url(f"http://a.test/{text}")], [])


@pytest.mark.parametrize(
    "text",
    [
        'name,url\n"Shop, big",a.test/论坛/\n,,\nB,"https://b.test/x,y"\n',
        "名称;网址\n手机;a.test/论坛/\n相机;https://b.test/x,y\n",
        "sep=;\nShop, big;a.test/论坛/\nB;https://b.test/x,y\n",
        "Site\tSeed URL\nshop.test\ta.test/论坛/\nother.test\thttps://b.test/x,y\n",
        'URL\n"a.test/论坛/"\n"https://b.test/x,y"\n',
    ],
)
@pytest.mark.parametrize("name", ["seeds.csv", "seeds.txt"])
def test_a_table_gives_its_url_column(text, name):
    assert read(text, name) == (BOTH, [])


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("My favourite sites", "not a URL"),
        ("wiki", "not a URL; if you mean a host, write http://wiki/"),
        ("wiki/start", "not a URL; if you mean a host, write http://wiki/start"),
        ("ftp://c.test/", "not an http or https URL"),
        ("http://", "not a valid URL"),
        ("1.http://c.test/", "not a URL"),
        ("someone@c.test", "not a URL"),
        ("http://c.test/ http://d.test/", "it holds a space"),
        ("- http://c.test/", "a prefix must follow - at once"),
        ("+", "a prefix must follow + at once"),
        ("+what", "not a URL"),
        ("-http://(test,论坛,", "not a SURT prefix in ASCII"),
        ("+ftp://(test,c,", "not a SURT prefix in ASCII"),
    ],
)
def test_a_bad_line_is_reported_and_skipped(line, reason):
    seeds, (problem,) = read(f"a.test/论坛/\n\n{line}\nhttps://b.test/x,y\n")
    assert seeds == BOTH
    assert problem.startswith(f"seeds.txt:3: skipped {line!r}: {reason}")


def test_an_endless_line_is_refused():
    with pytest.raises(JobError, match=r"seeds\.txt:2: the line is longer"):
        read("a.test\n" + "x" * 100_000)


def test_the_list_and_the_file_are_joined_without_repeats(checked):
    Path("s.txt").write_text("b.test\nhttp://a.test/\n" + "no\n" * 30)
    job = checked("contact: me\nseeds_file: s.txt\nseeds:\n- a.test\n- what\n")
    assert len(job.seeds) == 2 and "http://a.test/" in job.seeds and "http://b.test/" in job.seeds
    assert job.warnings[:2] == [
        "job.yaml:5: seeds[1]: skipped 'what': not a URL; if you mean a host, write http://what/",
        "s.txt:3: skipped 'no': not a URL; if you mean a host, write http://no/",
    ]
    assert job.warnings[20:] == ["11 more seeds were skipped"]


def test_no_valid_seed_is_an_error_that_says_why(refusal):
    Path("s.txt").write_text("no\n" * 30)
    assert refusal("\n\nseeds_file: s.txt").splitlines()[:2] == [
        "job.yaml:3: seeds_file: there is no valid seed",
        "s.txt:1: skipped 'no': not a URL; if you mean a host, write http://no/",
    ]


PIECES = [*'\n\r\t,;|"# \0:/@[]%+-.\\\ufeff', "http://", "a.test", "url", "论坛", "xn--", "::1", "99999", "(", ")"]


@settings(max_examples=300)
@given(st.binary() | st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.sampled_from(["s.txt", "s.csv"]))
def test_any_file_gives_valid_seeds_or_a_job_error(content, name):
    with contextlib.suppress(JobError):
        seeds, problems = read(content, name)
        assert all(parse_url(seed) == seed for seed in seeds)
        assert all(problem.isprintable() for problem in problems)


@pytest.mark.parametrize("seed", ["https://ann:hunter2@a.test/", "ann:hunter2@a.test", "http://ann:hunter2@a.test:x/"])
def test_a_seed_with_a_password_is_skipped_and_not_quoted(seed):
    seeds, (problem,) = read(f"{seed}\nhttp://b.test/@me\n")
    assert seeds == ["http://b.test/@me"] and "ann:***@a.test" in problem and "hunter2" not in problem


def test_a_job_whose_seed_has_a_password_is_refused():
    with pytest.raises(JobError, match=r"job.yaml:3: seeds\[1\]: .* under credentials$"):
        parse_job("seeds:\n  - http://b.test/\n  - http://ann:hunter2@a.test/\n", "job.yaml", Path())
