import itertools
import re
import unicodedata
from pathlib import PureWindowsPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toecrawl.engine.web.urls import parse_url
from toecrawl.processors.write.mirror_names import mirror_path

# The ways in which file systems take two names to be one.
COMPARISONS = [
    str.upper,
    lambda name: unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold()),
    lambda name: unicodedata.normalize("NFKC", name).lower(),
    lambda name: re.sub("[\u200c\u034f\ufe0f]", "", name).rstrip(". "),
]
SEGMENTS = [
    "", "a", "A", "%61", "a.", "a%20", "a.html", "a.HTML", "a%2ehtml", "a.html.", "index.html", "Index.html", "index",
    "é", "e\u0301", "%c3%a9", "%E9", "É", "ß", "ss", "ı", "i", "σ", "ς", "\u212a", "k", "ａ", "a\u200c", "a\ufe0f",
    "茶", "%B2%E8", "%25", "%", "_", "..%2f", "%2e%2e%2f..", "%5c..%5c", "...", "%00", "%0a", "c:", "*", "con",
    "NUL.txt", "com¹.x", "aux%20.a", ".git", "-rf", "~a", "~", "a~1", "x" * 200, "x" * 201, "茶" * 90, "\ufdfa" * 20,
]  # fmt: skip
ORIGINS = [
    "http://a.org", "https://a.org", "http://a.org:81", "https://a.org:81", "http://a.org:443", "http://a.org.",
    "http://a.org+https", "http://a.org+81", "http://[::1]", "http://[::1]:81", "http://__1", "http://con.org",
    "http://..", "http://.", "http://~a", "http://" + "h." * 200 + "org",
]  # fmt: skip


def shown(url):
    return re.sub(r"~[a-z2-7]{16}", "~#", str(mirror_path(parse_url(url))))


def check_safe(path):
    assert not path.is_absolute()
    assert len(path.parts) >= 2
    assert len(str(path).encode()) < 1000
    assert PureWindowsPath(str(path)).parts == path.parts
    for part in path.parts:
        assert len(part.encode()) < 255
        assert not re.search(r'[\x00-\x1f\x7f<>:"/\\|?*]|^[-. ]|[. ]$', part)
        assert not re.match(r"(?i)(con|prn|aux|nul|(com|lpt)[\d¹²³]) *(\.|$)", part)


def check_apart(urls):
    paths = [mirror_path(url) for url in {parse_url(url) for url in urls}]
    for path in paths:
        check_safe(path)
    for same in COMPARISONS:
        files = {tuple(map(same, path.parts)) for path in paths}
        assert len(files) == len(paths)
        assert files.isdisjoint(file[:length] for file in files for length in range(len(file)))


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("http://a.org/docs/x.html", "a.org/docs/x.html"),
        ("https://a.org/docs/x.html", "a.org+https/docs/x.html"),
        ("https://a.org:8443/", "a.org+https+8443/index.html"),
        ("http://127.0.0.1:81/d/", "127.0.0.1+81/d/index.html"),
        ("http://user:secret@a.org/x.html", "a.org/x.html"),
        ("http://a.org/论坛/my 茶.jpg", "a.org/论坛/my 茶.jpg"),
        ("http://a.org/~ann/lib-3.6.0/a.min.js", "a.org/~ann/lib-3.6.0/a.min.js"),
        ("http://a.org/about", "a.org/about~#"),
        ("http://a.org/d/index.html", "a.org/d/index~#.html"),
        ("http://a.org/a.html/b.png", "a.org/a.html~#/b.png"),
        ("http://a.org/Docs/Photo.JPG", "a.org/Docs~#/Photo~#.JPG"),
        ("http://a.org/view.php?t=5&p=2", "a.org/view_t=5&p=2~#.php"),
        ("http://a.org/?q=%B2%E8", "a.org/index_q=茶~#.html"),
        ("http://a.org/..%2f..%2fx.txt", "a.org/_.._.._x~#.txt"),
        ("http://a.org/.git/con.txt", "a.org/_.git~#/_con~#.txt"),
        ("http://a.org/" + "x" * 300 + ".pdf", "a.org/" + "x" * 100 + "~#.pdf"),
    ],
)
def test_names(url, path):
    assert shown(url) == path


def test_userinfo_does_not_change_a_tag():
    assert mirror_path("http://u:p@a.org/a?b") == mirror_path("http://a.org/a?b")


def test_files_of_one_tagged_folder_stay_together():
    assert mirror_path("http://a.org/Docs/a.html").parent == mirror_path("http://a.org/Docs/B?c").parent


def test_awkward_urls_stay_apart():
    leaves = [segment + end for segment in SEGMENTS for end in ("", ".html", "/", "/x.html", "?", "?a", "?A", "/?")]
    check_apart([f"http://a.org/{leaf}" for leaf in leaves] + [f"{origin}/" for origin in ORIGINS])


def test_a_url_cannot_claim_the_name_given_to_another():
    urls = ["http://a.org/a", "http://a.org/A/x.html", "http://a.org/x.php?q", "http://[::1]/x.html"]
    check_apart(urls + [f"http://{mirror_path(url)}" for url in urls])


def test_long_paths_stay_apart():
    depths = [*range(368, 378), 100_000]
    check_apart(f"http://a.org/{'d/' * depth}{leaf}" for depth in depths for leaf in ("", "x" * 195 + ".html"))


def test_every_name_can_be_written(tmp_path):
    urls = {parse_url(f"http://a.org/{a}{b}") for a, b in itertools.product(SEGMENTS, ("", "/", "/a", "/a.html"))}
    for url in urls:
        file = tmp_path / mirror_path(url)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(url)
    assert {file.read_text() for file in tmp_path.rglob("*") if file.is_file()} == urls


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(ORIGINS),
    st.lists(st.sampled_from(SEGMENTS) | st.text(max_size=6), min_size=1, max_size=8).map("/".join),
)
def test_look_alikes_of_any_url_stay_apart(origin, path):
    forms = [path, path.upper(), path.lower(), *(unicodedata.normalize(form, path) for form in ("NFD", "NFKC"))]
    check_apart(f"{origin}/{form}{end}" for form in forms for end in ("", "/", ".html", ".html/b", "/index.html", "?"))
