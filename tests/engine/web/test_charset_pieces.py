from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toecrawl.engine.web import charset, charset_guess

CHARSETS = ["utf-8", "utf-16le", "utf-16be", "gbk", "big5", "shift_jis", "euc-kr", "euc-jp", "koi8-r"]
BODIES = st.lists(st.binary(max_size=3) | st.sampled_from([b"\x80", b"\x81\x30", b"\xa3\xa0", b"\x8f", b"\xd8", b"<"]))


@pytest.mark.parametrize("name", CHARSETS)
@given(BODIES.map(b"".join), st.integers(1, 7))
def test_a_body_in_pieces_is_read_as_the_whole_is(name, body, piece):
    def read():
        return charset.decode(body, name), charset_guess._is_utf8(body), charset_guess._sample(body)

    whole = read()
    with patch.object(charset, "PIECE_BYTES", piece), patch.object(charset_guess, "PIECE_BYTES", piece):
        assert read() == whole
