import gzip
import io
import itertools
import random
import zlib

import brotli
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toecrawl.engine.web.codings import MAX_CODINGS, MAX_PIECE, decode_content, read_at_most, zstd

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)

PAGE = b"".join(b'<a href="/t/%d">thread</a>\n' % number for number in random.Random(1).sample(range(10**9), 20_000))
ENCODERS = {
    "gzip": ("gzip", lambda body: gzip.compress(body, 1)),
    "zlib": ("deflate", lambda body: zlib.compress(body, 1)),
    "raw": ("deflate", lambda body: zlib.compress(body, 1, wbits=-15)),
    "br": ("br", lambda body: brotli.compress(body, quality=2)),
    "zstd": ("zstd", zstd.compress),
}
every_coding = pytest.mark.parametrize(("coding", "encode"), ENCODERS.values(), ids=ENCODERS)


def split(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def decoded(data, coding, size=1 << 30):
    return b"".join(decode_content(split(data, size), coding))


@every_coding
@pytest.mark.parametrize("body", [b"", b"a", PAGE], ids=len)
def test_round_trip(coding, encode, body):
    assert decoded(encode(body), coding) == body
    assert decoded(encode(body), coding, size=61) == body


@every_coding
@pytest.mark.parametrize("body", [PAGE[:300], PAGE], ids=len)
def test_junk_after_the_stream_is_dropped(coding, encode, body):
    assert decoded(encode(body) + b"\n<!-- served in 3 ms -->", coding) == body


@every_coding
def test_cut_data_gives_its_beginning(coding, encode):
    data = encode(PAGE)
    start = decoded(data[: len(data) * 3 // 4], coding)
    assert len(start) > len(PAGE) // 2
    assert PAGE.startswith(start)


@every_coding
def test_damaged_data_gives_what_precedes_the_damage(coding, encode):
    data = encode(PAGE)
    good = data[: len(data) * 3 // 4]
    assert decoded(good + b"\xff" * len(data), coding).startswith(decoded(good, coding))


@pytest.mark.parametrize("body", [PAGE[:300], PAGE], ids=len)
def test_a_wrong_checksum_costs_nothing(body):
    assert decoded(gzip.compress(body)[:-8] + bytes(8), "gzip") == body
    assert decoded(zlib.compress(body)[:-4] + bytes(4), "deflate") == body


@pytest.mark.parametrize("size", [1, 7, 1 << 20])
def test_members_follow_one_another(size):
    named = io.BytesIO()
    with gzip.GzipFile("page.html", "wb", fileobj=named) as file:
        file.write(b"end")
    start = PAGE[:9000]
    assert decoded(gzip.compress(start) + gzip.compress(b"") + named.getvalue(), "X-GZIP", size) == start + b"end"
    skippable_frame = b"\x50\x2a\x4d\x18\x01\0\0\0x"
    assert decoded(skippable_frame + zstd.compress(start) + zstd.compress(b"end"), "zstd", size) == start + b"end"


@pytest.mark.parametrize("coding", ["", "identity", "UTF-8", "compress", "gzip", "deflate", "br", "zstd"])
@pytest.mark.parametrize("body", [b"", b"<p>tea</p>", b"\n<!doctype html>" + PAGE * 3], ids=len)
def test_a_body_that_is_not_encoded_passes_through(coding, body):
    pieces = list(decode_content([body], coding))
    assert b"".join(pieces) == body
    assert all(0 < len(piece) <= MAX_PIECE for piece in pieces)


def test_gzip_labelled_deflate():
    assert decoded(gzip.compress(b"tea"), "deflate") == b"tea"


def test_stacked_codings_are_undone_last_first_up_to_a_limit():
    assert decoded(brotli.compress(gzip.compress(b"tea")), "gzip, identity,BR") == b"tea"
    assert decoded(gzip.compress(b"tea"), "gzip, gzip") == b"tea"
    data = b"tea"
    for _ in range(MAX_CODINGS):
        data = gzip.compress(data)
    assert decoded(data, "gzip," * MAX_CODINGS) == b"tea"
    data = gzip.compress(data)
    assert decoded(data, "gzip," * (MAX_CODINGS + 1)) == data


@every_coding
def test_a_bomb_comes_in_bounded_pieces(coding, encode):
    lengths = [len(piece) for piece in decode_content([encode(bytes(20_000_000))], coding)]
    assert sum(lengths) == 20_000_000
    assert max(lengths) <= MAX_PIECE


def test_a_reader_that_stops_early_leaves_the_rest_alone():
    endless = itertools.repeat(gzip.compress(bytes(5_000_000), 1))
    assert read_at_most(decode_content(endless, "gzip"), 10) == (bytes(10), True)


@pytest.mark.parametrize(
    ("coding", "nothing"), [("gzip", gzip.compress(b"")), ("deflate", b"\0\0\0\xff\xff")], ids=["members", "blocks"]
)
def test_endless_input_that_decodes_to_nothing_is_given_up(coding, nothing):
    endless = itertools.repeat(gzip.compress(nothing * 10_000))
    assert list(decode_content(endless, f"{coding}, gzip")) == []


@pytest.mark.parametrize(
    ("limit", "expected"),
    [(0, (b"", True)), (2, (b"ab", True)), (3, (b"abc", True)), (4, (b"abcd", False)), (5, (b"abcd", False))],
)
def test_read_at_most(limit, expected):
    assert read_at_most([b"ab", b"", b"cd", b""], limit) == expected


@quick
@given(st.binary(max_size=3000), st.lists(st.sampled_from(list(ENCODERS)), max_size=MAX_CODINGS), st.integers(1, 99))
def test_any_body_survives_any_stack_in_any_chunks(body, stack, size):
    data = body
    for name in stack:
        data = ENCODERS[name][1](data)
    assert decoded(data, ",".join(ENCODERS[name][0] for name in stack), size) == body


@quick
@given(st.sampled_from(list(ENCODERS)), st.integers(0, 200), st.binary(min_size=1, max_size=20))
def test_damage_anywhere_never_raises(name, position, damage):
    coding, encode = ENCODERS[name]
    data = encode(PAGE[:500])
    pieces = decode_content([data[:position], damage, data[position + len(damage) :]], coding)
    assert all(0 < len(piece) <= MAX_PIECE for piece in pieces)
