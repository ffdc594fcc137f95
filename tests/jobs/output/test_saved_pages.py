import gzip
import quopri

import brotli
import pytest

from toecrawl.jobs.output import saved_pages
from toecrawl.jobs.output.saved_pages import read_pages

TEXT = "潮水漫过了沼泽，杓鹬都退到海堤上，等着潮水再次退去。"
PAGE = f"<p>{TEXT}</p>"
AS_GBK = f"<meta charset=gbk>{PAGE}"
MHTML = (
    b'From: <Saved>\r\nContent-Type: multipart/related;\r\n\tboundary="b"\r\n\r\n--b\r\nContent-Type: text/html\r\n'
    b"Content-Transfer-Encoding: quoted-printable\r\nContent-Location: https://example.org/a\r\n\r\n%s\r\n--b--\r\n"
) % quopri.encodestring(PAGE.encode())


def read(*paths):
    complaints = []
    return list(read_pages(paths, complaints.append)), complaints


def saved(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def record(block, kind="response", url="https://example.org/", more=""):
    head = f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\nWARC-Date: 2001-09-09T01:46:40Z\r\n{more}"
    return f"{head}Content-Length: {len(block)}\r\n\r\n".encode() + block + b"\r\n\r\n"


def response(body=b"<p>x", fields="", **options):
    return record(f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n{fields}\r\n".encode() + body, **options)


@pytest.mark.parametrize(
    "data",
    [
        *(PAGE.encode(charset) for charset in ("utf-8", "gbk", "utf-16", "utf-16-le")),
        *(AS_GBK.encode(charset) for charset in ("gbk", "utf-8", "utf-8-sig")),
        f"<meta charset=utf-8>{PAGE}".encode("gbk"),
        gzip.compress(AS_GBK.encode("gbk")),
        MHTML,
    ],
    ids=range(10),
)
def test_a_page_is_read_however_it_was_saved(tmp_path, data):
    (page,), complaints = read(saved(tmp_path / "page", data))
    assert (page.curi.dom.text_content().strip(), complaints) == (TEXT, [])


@pytest.mark.parametrize(
    ("data", "url"),
    [
        (b"<!-- saved from url=(0021)https://example.org/a -->\n<p>x", "https://example.org/a"),
        (b"<link rel=canonical href=/a><meta property=og:url content=https://example.org/a>", "https://example.org/a"),
        (MHTML, "https://example.org/a"),
        (b"<p>x", "https://unknown.invalid/my%20page.html"),
    ],
    ids=range(4),
)
def test_a_saved_page_has_the_url_that_it_states(tmp_path, data, url):
    assert read(saved(tmp_path / "my page.html", data))[0][0].curi.url == url


def test_a_folder_is_read_in_order_without_its_other_files(tmp_path):
    for name in ("10.html", "2.HTM", "a/1.html.gz", "logo.png", "._2.html", ".git/x.html"):
        saved(tmp_path / name, b"<p>x")
    pages, complaints = read(tmp_path)
    assert [page.source for page in pages] == [str(tmp_path / name) for name in ("2.HTM", "10.html", "a/1.html.gz")]
    assert not complaints


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.html", None, "No such file"),
        ("a.html.gz", gzip.compress(PAGE.encode())[:-12], "cut short"),
        ("a.html.gz", b"\x1f\x8b" + b"?" * 40, "damaged"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "neither an HTML page nor a WARC file"),
        ("a.xml", b"<rss><channel/></rss>", "neither an HTML page nor a WARC file"),
        ("a.html", b"x" * 2000, "larger than a page may be"),
        ("a.warc", b"<p>x", "not a WARC file"),
        ("a.warc", b"WARC/1.0\r\nWARC-Type: response\r\n\r\nmore", "record 1 has no length"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_named_and_the_next_is_read(tmp_path, monkeypatch, name, data, cause):
    monkeypatch.setattr(saved_pages, "MAX_BODY", 1000)
    bad = saved(tmp_path / name, data) if data else tmp_path / name
    pages, (complaint,) = read(bad, saved(tmp_path / "good.html", b"<p>x"))
    assert len(pages) == 1
    assert str(bad) in complaint and cause in complaint


@pytest.mark.parametrize(
    "pack", [b"".join, lambda parts: b"".join(map(gzip.compress, parts)), lambda parts: gzip.compress(b"".join(parts))]
)
def test_other_tools_warc_files(tmp_path, pack):
    body = gzip.compress(PAGE.encode())
    chunked = b"5\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n" % (body[:5], len(body) - 5, body[5:])
    records = [
        record(b"software: x", "warcinfo"),
        record(b"example.org. A 192.0.2.1", url="dns:example.org"),
        record(b"GET / HTTP/1.1\r\n\r\n", "request"),
        response(chunked, "Transfer-Encoding: chunked\r\nContent-Encoding: gzip\r\n", url="<https://example.org/>"),
        response(brotli.compress(PAGE.encode()), "Content-Encoding: br\r\n"),
        response(PAGE.encode(), "Transfer-Encoding: chunked\r\nContent-Encoding: gzip\r\n"),  # stored decoded
        record(PAGE.encode(), "resource", more="Content-Type: text/html\r\n"),
        record(b"HTTP/1.1 200 OK\r\n\r\n", "revisit"),
        record(b"HTTP/\r\n\r\n"),
    ]
    pages, complaints = read(saved(tmp_path / "a.warc", pack(records)))
    found = [(curi.url, curi.text, curi.fetch_started) for _, curi in pages]
    assert (found, complaints) == ([("https://example.org/", PAGE, 1e9)] * 4, [])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_warc_file_cut_anywhere_gives_its_whole_records(tmp_path, pack):
    first, second = pack(response()), pack(response(PAGE.encode()))
    for length in range(2, len(second) - 14):
        pages, complaints = read(saved(tmp_path / "a.warc", first + second[:length]))
        assert (len(pages), len(complaints)) == (1, 1), length


def test_an_open_warc_file_may_end_in_mid_record(tmp_path):
    saved(tmp_path / "a.warc.gz.open", gzip.compress(response()) + gzip.compress(response())[:40])
    pages, complaints = read(tmp_path)
    assert (len(pages), complaints) == (1, [])
