from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from toecrawl.processors.extract.text import spaces


@given(st.text("ab \n\x1c\x85\xa0\u3000\u200b"), st.integers(1, 5))
def test_pieces_give_what_the_whole_text_gives(text, piece):
    with patch.object(spaces, "PIECE_CHARACTERS", piece):
        assert spaces.collapsed(text) == " ".join(text.split())
