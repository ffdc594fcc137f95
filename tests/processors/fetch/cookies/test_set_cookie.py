import pytest

from toecrawl.processors.fetch.cookies.set_cookie import MAX_LIFETIME, Cookie, parse_cookie_date, parse_set_cookie

NOW = 1_000_000_000


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("Sun, 09 Sep 2001 01:46:40 GMT", NOW),
        ("Sunday, 09-Sep-01 01:46:40 GMT", NOW),
        ("Sun Sep  9 1:46:40 2001", NOW),
        ('"2001 SEPTEMBER 9th 01:46:40 +0800"', NOW),
        ("Thu, 01-Jan-70 00:00:00 GMT", 0),
        ("1 Jan 69 00:00:00", 3124224000),
        ("31 Feb 2001 00:00:00", None),
        ("1 Jan 2001 24:00:00", None),
        ("1 Jan 1600 00:00:00", None),
        ("1 Jan 20011 00:00:00", None),
        ("1 Jan 2001", None),
        ("0", None),
    ],
)
def test_dates(text, time):
    assert parse_cookie_date(text) == time


@pytest.mark.parametrize(
    ("attributes", "expires"),
    [
        ("", None),
        ("Max-Age=60; Expires=9 Sep 2001 02:46:40", NOW + 60),
        ("max-age=soon; EXPIRES = 9 Sep 2001 02:46:40; Expires=never", NOW + 3600),
        ("Max-Age=1; Max-Age=2", NOW + 2),
        ("Max-Age=+5", None),
        ("Max-Age=-" + "9" * 900, NOW),
        ("Max-Age=" + "9" * 900, NOW + MAX_LIFETIME),
        ("Max-Age=" + "9" * 5000, None),
        ("Expires=31 Dec 9999 23:59:59", NOW + MAX_LIFETIME),
    ],
    ids=lambda value: str(value)[:20],
)
def test_expiry(attributes, expires):
    assert parse_set_cookie(f"k=1; {attributes}".encode(), "h.test", "/", NOW).expires == expires


@pytest.mark.parametrize(
    ("host", "domain", "expected"),
    [
        ("bbs.h.test", ".H.test", ("h.test", False)),
        ("bbs.h.test", "bbs.h.test", ("bbs.h.test", False)),
        ("bbs.h.test", "", ("bbs.h.test", True)),
        ("bbs.h.test", "www.h.test", None),
        ("bbs.h.test", "s.h.test", None),
        ("h.test", "bbs.h.test", None),
        ("h.test", "test", None),
        ("a.co.uk", "co.uk", None),
        ("a.co.uk.", "co.uk.", None),
        ("a.github.io", "github.io", None),
        ("github.io", "github.io", ("github.io", True)),
        ("localhost", "localhost", ("localhost", True)),
        ("127.0.0.1", "127.0.0.1", ("127.0.0.1", True)),
        ("127.0.0.1", "0.0.1", None),
    ],
)
def test_domain(host, domain, expected):
    cookie = parse_set_cookie(f"k=1; Domain={domain}".encode(), host, "/", NOW)
    assert (cookie and (cookie.domain, cookie.host_only)) == expected


@pytest.mark.parametrize(
    "header", [b"", b"k", b"=1", b"k; a=1", b"k=1\r\nX: 1", b"k=\0", b"k=a\tb", b"k=\x7f", b"k=" + b"v" * 4096], ids=len
)
def test_ignored_headers(header):
    assert parse_set_cookie(header, "h.test", "/", NOW) is None


@pytest.mark.parametrize(("name", "value"), [("", "1"), ("a=b", "1"), ("k", "1; x=2"), ("k", "1\n"), ("k", "茶")])
def test_a_cookie_that_cannot_be_sent_cannot_be_made(name, value):
    with pytest.raises(ValueError, match="cookie"):
        Cookie(name, value, "h.test")
