import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.crawling import sha1
from toecrawl.engine.web.http1 import MAX_HEAD_BYTES, BadResponse, ResponseReader

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
OLD_CHUNKED = CHUNKED.replace(b"1.1", b"1.0")


def read(*parts, max_bytes=1 << 30, close=True):
    reader = ResponseReader(max_bytes)
    for part in parts:
        reader.feed(part)
    if close:
        reader.end("disconnect", clean_close=True)
    return reader


def seen(reader):
    capture = reader.capture()
    if capture is None:
        return None
    return capture.status, b"".join(capture.payload), capture.head + b"".join(capture.framed), capture.truncated


WHOLE = {
    "counted": (OK + b"Content-Length: 2\r\n\r\nhi", 200, b"hi"),
    "empty": (OK + b"Content-Length: 0\r\n\r\n", 200, b""),
    "until close": (OK + b"\r\nhi", 200, b"hi"),
    "bare LF": (b"HTTP/1.0 200\nX-K: a\x01b\n\nhi", 200, b"hi"),
    "no status code": (b"HTTP/1.0 OK\n\nhi", 200, b"hi"),
    "lower case": (b"http/1.1 404 no\r\n\r\nhi", 404, b"hi"),
    "length twice": (OK + b"Content-Length: 2\r\nContent-Length: 2, 2\r\n\r\nhi", 200, b"hi"),
    "length is no number": (OK + b"Content-Length: -1\r\n\r\nhi", 200, b"hi"),
    "odd names": (OK + b"Bad Name: 1\r\n\xe9: 2\r\nno colon\r\n: x\r\nContent-Length : 2\r\n\r\nhi", 200, b"hi"),
    "long header": (OK + b"X: " + b"a" * 100_000 + b"\r\n\r\nhi", 200, b"hi"),
    "many headers": (OK + b"X: y\r\n" * 1000 + b"\r\nhi", 200, b"hi"),
    "chunks": (CHUNKED + b"2\r\nab\r\nA;x=y\r\n0123456789\r\n0\r\nT: 1\r\n\r\n", 200, b"ab0123456789"),
    "chunks with bare LF": (CHUNKED + b"2 \nab\n0\n\n", 200, b"ab"),
    "chunks without the last line": (CHUNKED + b"2\r\nab\r\n0\r\n", 200, b"ab"),
    "chunks beat a length": (
        OK + b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n",
        200,
        b"ab",
    ),
    "chunks in HTTP/1.0": (OLD_CHUNKED + b"2\r\nab\r\n0\r\n\r\n", 200, b"ab"),
    "false chunks in HTTP/1.0": (OLD_CHUNKED + b"<p>\nab", 200, b"<p>\nab"),
    "false chunks and no line": (OLD_CHUNKED + b"ab", 200, b"ab"),
    "HTTP/0.9": (b"<html>old</html>", 200, b"<html>old</html>"),
    "short HTTP/0.9": (b"hi", 200, b"hi"),
}


@pytest.mark.parametrize(("wire", "status", "payload"), WHOLE.values(), ids=WHOLE)
def test_what_a_browser_shows_is_read_and_kept_as_sent(wire, status, payload):
    assert seen(read(wire)) == (status, payload, wire, "")
    assert seen(
        read(*(wire[at : at + 1 + len(wire) // 200] for at in range(0, len(wire), 1 + len(wire) // 200)))
    ) == seen(read(wire))
    assert read(wire).capture().payload_digest == sha1(payload)


def test_header_values_keep_their_bytes_and_folding_is_undone():
    headers = read(OK + b"X: \xb2\xe8 \r\nY: a\r\n\t b\r\nx: 2\r\n\r\n").capture().headers
    assert [value.encode("latin-1") for value in headers.getall("x")] == [b"\xb2\xe8", b"2"]
    assert headers["y"] == "a b"


def test_interim_responses_and_leading_blank_lines_are_left_out():
    final = OK + b"Content-Length: 1\r\n\r\nx"
    assert seen(read(b"\r\nHTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early\r\nLink: </a>\r\n\r\n" + final))[2] == final
    assert seen(read(b"HTTP/1.1 100 Continue\r\n\r\n")) is None


@pytest.mark.parametrize(
    "message",
    [
        OK + b"Content-Length: 2\r\n\r\nhi",
        b"HTTP/1.1 204 No\r\n\r\n",
        b"HTTP/1.1 304 No\r\n\r\n",
        CHUNKED + b"0\r\n\r\n",
    ],
)
def test_excess_is_trimmed_and_spoils_the_connection(message):
    assert read(message, close=False).reusable
    for reader in (read(message + b"junk", close=False), read(message, b"junk", close=False)):
        assert seen(reader)[2:] == (message, "")
        assert not reader.reusable


@pytest.mark.parametrize(
    ("head", "reusable"),
    [
        (b"HTTP/1.0 200 OK", False),
        (b"HTTP/1.0 200 OK\r\nConnection: Keep-Alive", True),
        (OK + b"Connection: close", False),
    ],
)
def test_keep_alive(head, reusable):
    assert read(head + b"\r\nContent-Length: 0\r\n\r\n", close=False).reusable == reusable


@pytest.mark.parametrize(
    ("wire", "payload", "cause"),
    [
        (OK + b"Content-Length: 900\r\n\r\nforty", b"forty", "disconnect"),
        (CHUNKED + b"2\r\nab\r\n", b"ab", "disconnect"),
        (CHUNKED + b"2\r\nab\r\n1", b"ab", "disconnect"),
        (CHUNKED + b"2\r\nab\r\nzz\r\nrest", b"ab", "unspecified"),
        (OK + b"Content-Ty", b"", "disconnect"),
    ],
)
def test_a_cut_response_is_never_passed_as_whole(wire, payload, cause):
    assert seen(read(wire)) == (200, payload, wire, cause)


def test_a_reset_does_not_end_a_body_without_a_length():
    reader = read(OK + b"\r\nhi", close=False)
    reader.end("disconnect")
    assert seen(reader)[3] == "disconnect"


@pytest.mark.parametrize("head", [OK + b"\r\n", OK + b"Content-Length: 50\r\n\r\n", CHUNKED])
def test_the_size_cap_counts_the_body_on_the_wire(head):
    body = (b"5\r\nabcde\r\n" * 5)[:50]
    reader = read(head + body, max_bytes=23, close=False)
    assert reader.done and not reader.reusable
    assert seen(reader)[2:] == (head + body[:23], "length")


def test_a_body_of_exactly_the_cap_is_whole():
    assert seen(read(OK + b"Content-Length: 2\r\n\r\nhi", max_bytes=2))[3] == ""
    assert seen(read(OK + b"\r\nhi", max_bytes=2))[3] == ""


@pytest.mark.parametrize(
    "wire",
    [
        OK + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nhi",
        OK + b"X: " + b"a" * MAX_HEAD_BYTES,
        b"\r\n" * MAX_HEAD_BYTES,
        b"HTTP/1.1 100 Continue\r\n\r\n" * MAX_HEAD_BYTES,
    ],
    ids=["two lengths", "endless header", "endless blank lines", "endless interim responses"],
)
def test_what_a_browser_refuses_is_refused(wire):
    with pytest.raises(BadResponse):
        read(wire)


PIECES = [OK, CHUNKED, b"HTTP/1.1 100 C\r\n", b"\r\n", b"\n", b"Content-Length: 3\r\n", b"2\r\n", b"0\r\n", b"ab", b" "]
PIECES += [OLD_CHUNKED, b"a" * 40]


@given(st.lists(st.sampled_from(PIECES) | st.binary(min_size=1, max_size=4), max_size=12), st.integers(1, 60))
def test_how_the_bytes_are_split_into_packets_makes_no_difference(parts, cap):
    whole, split = seen(read(b"".join(parts), max_bytes=cap)), seen(read(*parts, max_bytes=cap))
    if whole and whole[3] == "unspecified":  # how much is kept after a bad chunk size depends on what had arrived
        whole, split = whole[:2], split[:2]
    assert whole == split
