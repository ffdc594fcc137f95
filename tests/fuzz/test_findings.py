"""Inputs that once broke a parser."""

from toecrawl.processors.fetch.response_reader import ResponseReader


def test_an_overlong_chunk_line_is_refused_even_if_it_arrives_whole():
    reader = ResponseReader(1 << 20)
    reader.feed(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;" + b"x" * 20_000 + b"\r\na\r\n0\r\n\r\n")
    assert reader.capture().truncated == "unspecified"
