import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toecrawl.processors.extract.parsers.srcset import srcset_references


@pytest.mark.parametrize(
    ("value", "references"),
    [
        ("/w_8,h_6/p.jpg 1x,/q.jpg, data:a;base64,R0lG 3x", ["/w_8,h_6/p.jpg", "/q.jpg", "data:a;base64,R0lG"]),
        (" ,, a,,, b\n1.5x\t,c 100w 50h,d .5e1x", ["a", "b", "c", "d"]),
        ("a,b", ["a,b"]),
        ("a\xa0b 2x", ["a\xa0b"]),
        ("my photo.jpg 2x, b (1x, c), d", ["d"]),
        (" , ", []),
    ],
)
def test_references(value, references):
    assert list(srcset_references(value)) == references


@pytest.mark.parametrize("piece", [",", " ", "(", "1", "1x ", "b ("])
def test_long_runs_do_not_hang(piece):
    assert list(srcset_references("a, b ?" + piece * 500_000)) == ["a"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.text("a,()茶", max_size=5), st.sampled_from([", ", " 2x,", "\n640w ,\t"])), max_size=5))
def test_any_list_comes_back(candidates):
    value = "".join(f"/{name}.png{tail}" for name, tail in candidates)
    assert list(srcset_references(value)) == [f"/{name}.png" for name, _ in candidates]
