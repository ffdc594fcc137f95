"""Inputs that once broke a parser."""

import pytest

from toecrawl.engine.order.units import parse_duration
from toecrawl.engine.web.http1 import ResponseReader
from toecrawl.engine.web.urls import canonical_key


def test_an_overlong_chunk_line_is_refused_even_if_it_arrives_whole():
    reader = ResponseReader(1 << 20)
    reader.feed(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;" + b"x" * 20_000 + b"\r\na\r\n0\r\n\r\n")
    assert reader.capture().truncated == "unspecified"


def test_a_visit_id_in_a_host_does_not_give_it_the_key_of_another_host():
    assert canonical_key("http://a.example;jsessionid=1/b;jsessionid=2") == "http://a.example;jsessionid=1/b"


def test_two_kinds_of_visit_id_in_one_segment_both_leave_the_key():
    assert canonical_key(f"http://a.example/(S({'x' * 24}));jsessionid=1/b") == "http://a.example/b"


def test_bytes_after_a_chunked_body_that_just_fits_spoil_the_connection():
    reader = ResponseReader(max_bytes=5)
    reader.feed(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\nexcess")
    assert reader.done and not reader.reusable


def test_a_time_with_a_long_run_of_spaces_is_refused():
    with pytest.raises(ValueError, match="must be"):
        parse_duration("1" + " " * 900_000 + "%")
