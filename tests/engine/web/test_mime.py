import pytest
from hypothesis import given
from hypothesis import strategies as st
from multidict import CIMultiDict

from toecrawl.engine.web.mime import BINARY, CSS, declared_type, sniff_type

PAGE = b"<!-- x -->\n<!DOCTYPE HTML><p>"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([" TEXT/Html ;charset=x"], "text/html"),
        (["text/plain", "text/css", "junk"], "text/css"),
        (["html"], ""),
        (["text/plain, text/html;charset=x, */*"], "text/html"),
        (['text/css;a="b,text/html"'], "text/css"),
    ],
)
def test_the_last_valid_header_counts(values, expected):
    assert declared_type(CIMultiDict(("Content-Type", value) for value in values)) == expected


@pytest.mark.parametrize(
    ("declared", "head", "expected"),
    [
        ("", b"\n <A href=x>", "text/html"),
        ("*/*", "<html>".encode("utf-16"), "text/html"),
        ("", b"words", "text/plain"),
        ("", b"<?xml version='1.0'?><data/>", "text/xml"),
        ("", b"a\0b", BINARY),
        ("", b"", ""),
        ("text/plain", PAGE, "text/html"),
        ("text/plain", b"<a href=x>", "text/plain"),
        (BINARY, PAGE, "text/html"),
        (BINARY, b"%PDF-1.7", "application/pdf"),
        ("text/html", b"GIF89a", "image/gif"),
        ("text/html", b"words \x01 and \x02", "text/html"),
        ("text/html", bytes(range(256)), BINARY),
        ("text/html", b"\n<?xml version='1.0'?><rss>", "application/rss+xml"),
        ("text/xml", b"<html xmlns='http://www.w3.org/1999/xhtml'>", "application/xhtml+xml"),
        ("application/xml", b"<!DOCTYPE svg [<!ENTITY a '>'>]><svg>", "image/svg+xml"),
        ("image/png", PAGE, "image/png"),
        ("application/json", PAGE, "application/json"),
    ],
)
def test_the_type_to_read_a_body_as(declared, head, expected):
    assert sniff_type(declared, head) == expected


def test_nosniff_keeps_plain_text_from_becoming_a_page():
    assert sniff_type("text/plain", PAGE, nosniff=True) == "text/plain"


def test_a_style_sheet_is_one_unless_it_is_markup():
    assert [sniff_type("text/html", head, CSS) for head in (b"a{}", b"<h1>Gone")] == [CSS, "text/html"]


@pytest.mark.parametrize("piece", [b"<!--", b"<?", b"<!doctype [", b"<?xml>", b"<!---->"])
def test_long_runs_do_not_hang(piece):
    assert sniff_type("text/plain", piece * 50_000) == "text/plain"


@given(st.sampled_from(["", "text/html", "text/plain", "text/xml", BINARY]), st.binary(min_size=1))
def test_any_body_gets_a_type_and_a_signature_always_wins(declared, head):
    assert "/" in sniff_type(declared, head)
    assert sniff_type(declared, b"\xff\xd8\xff" + head) == "image/jpeg"
