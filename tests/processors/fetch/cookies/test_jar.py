import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toecrawl.processors.fetch.cookies.jar import MAX_COOKIES, MAX_HEADER_BYTES, SiteCookies
from toecrawl.processors.fetch.cookies.set_cookie import Cookie

NOW = 1_000_000_000
URL = "http://h.test/"


def cookies_from(url, *headers):
    cookies = SiteCookies()
    cookies.store(url, headers, NOW)
    return cookies


@pytest.mark.parametrize(
    ("source", "attributes", "destination", "sent"),
    [
        ("http://127.0.0.1:81/", "", "http://127.0.0.1:82/", True),
        ("http://[::1]:81/", "", "http://[::1]/", True),
        (URL, "", "https://user@h.test/x", True),
        (URL, "", "http://bbs.h.test/", False),
        (URL, "Domain=h.test", "http://bbs.h.test/", True),
        ("http://a.h.test/", "Domain=a.h.test", "http://ba.h.test/", False),
        ("http://a.h.test/", "Domain=.h.test", URL, True),
        ("http://h.test/a/b?c/d", "", "http://h.test/a?x", True),
        ("http://h.test/a/b", "Path=b", "http://h.test/a/c", True),
        ("http://h.test/a/b", "", "http://h.test/ab", False),
        ("http://h.test/a/b", "Path=/", "http://h.test/ab", True),
        (URL, "Path=/a/", "http://h.test/a", False),
        ("https://h.test/", "secure; HttpOnly", "https://h.test/", True),
        ("https://h.test/", "Secure", URL, False),
    ],
)
def test_where_a_cookie_is_sent(source, attributes, destination, sent):
    cookies = cookies_from(source, f"k=1; {attributes}".encode())
    assert cookies.header_for(destination, NOW) == ("k=1" if sent else "")


@pytest.mark.parametrize("value", [b"", b'"a b"', b"a b,c=d/[e]\\", b'"', b"%E8", b"\xa0\xb2\xe8\x85"])
def test_values_return_byte_for_byte(value):
    cookies = cookies_from(URL, b" k = " + value + b"\t; Path=/")
    assert cookies.header_for(URL, NOW).encode("latin-1") == b"k=" + value


def test_longer_paths_come_first_then_older_cookies():
    cookies = cookies_from(URL, b"z=1", b"a=2", b"z=3; Path=/d", b"z=4")
    assert cookies.header_for(URL + "d/", NOW) == "z=3; z=4; a=2"


def test_cookies_expire_or_are_deleted():
    cookies = cookies_from(URL, b"a=1; Max-Age=10", b"b=2", b"c=3", b"d=4")
    assert cookies.store(URL, [b"b=; Max-Age=0", b"c=deleted; expires=Thu, 01-Jan-1970 00:00:00 GMT"], NOW)
    assert cookies.header_for(URL, NOW + 9) == "a=1; d=4"
    assert cookies.header_for(URL, NOW + 10) == "d=4"


def test_store_tells_whether_anything_changed():
    cookies = SiteCookies()
    responses = [[], [b"k=1"], [b"k=1"], [b"junk", b"gone=; Max-Age=0"], [b"k=2"], [b"k=2; Secure"]]
    assert [cookies.store(URL, headers, NOW) for headers in responses] == [False, True, False, False, True, True]


def test_an_added_cookie_is_sent_and_can_be_replaced():
    cookies = SiteCookies()
    cookies.add(Cookie("login", "1", "h.test", host_only=False))
    assert cookies.header_for("http://bbs.h.test/", NOW) == "login=1"
    cookies.store("http://bbs.h.test/", [b"login=2; Domain=h.test"], NOW)
    assert cookies.header_for(URL, NOW) == "login=2"


def test_a_cookie_for_every_thread_does_not_push_out_the_login():
    cookies = cookies_from(URL, b"login=1", *(b"seen_%d=1" % number for number in range(500)))
    names = [pair.partition("=")[0] for pair in cookies.header_for(URL, NOW).split("; ")]
    assert names == ["login", *(f"seen_{number}" for number in range(501 - MAX_COOKIES, 500))]


def test_expired_cookies_make_room_first():
    cookies = cookies_from(URL, *(b"k%d=1" % number for number in range(MAX_COOKIES - 1)), b"brief=1; Max-Age=1")
    cookies.store(URL, [b"new=1"], NOW + 1)
    assert cookies.header_for(URL, NOW + 1).startswith("k0=1; ")
    assert len(cookies.dump()) == MAX_COOKIES


def test_the_header_is_capped_at_whole_cookies():
    large = "v" * (MAX_HEADER_BYTES // 2)
    cookies = cookies_from(URL, f"a={large}".encode(), f"b={large}".encode(), b"c=1")
    assert cookies.header_for(URL, NOW) == f"a={large}; c=1"


FRAGMENTS = [
    b"k=",
    b";",
    b"; Domain=",
    b"h.test",
    b"; Path=/",
    b"; Max-Age=",
    b"5",
    b"; Expires=",
    b"; Secure",
    b"\xe9",
]
headers = st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=3), max_size=8).map(b"".join)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(headers | headers.map(b"n=".__add__), max_size=5))
def test_any_headers_give_a_clean_header_that_survives_saving(values):
    cookies = cookies_from(URL, *values)
    header = cookies.header_for(URL, NOW)
    assert not re.search(rb"[\x00-\x1f\x7f]", header.encode("latin-1"))
    loaded = SiteCookies.load(json.loads(json.dumps(cookies.dump())))
    assert (loaded.header_for(URL, NOW), loaded.dump()) == (header, cookies.dump())
