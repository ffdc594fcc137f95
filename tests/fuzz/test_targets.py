"""The fuzzer's targets, on a few seeded inputs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzz.targets import TARGETS

# The tests of these parsers generate inputs already.
HAVE_THEIR_OWN = {"codings", "cookie", "css", "html", "response", "robots", "seeds", "yaml"}


def inputs(target):
    """An example with stretches of it replaced by tokens and noise."""
    words = st.lists(st.sampled_from(target.tokens) | st.binary(max_size=3), max_size=4).map(b"".join)
    edits = st.lists(st.tuples(st.integers(0, 255), st.integers(0, 8), words), max_size=5)
    return st.builds(edited, st.sampled_from([*target.examples, b""]), edits)


def edited(data, edits):
    for place, length, words in edits:
        start = place % (len(data) + 1)
        data = data[:start] + words + data[start + length :]
    return data


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_holds_for_its_examples(name):
    for example in TARGETS[name].examples:
        TARGETS[name].check(example)


@pytest.mark.parametrize("name", [name for name in TARGETS if name not in HAVE_THEIR_OWN])
@given(data=st.data())
def test_a_target_holds_for_variations_of_its_examples(name, data):
    TARGETS[name].check(data.draw(inputs(TARGETS[name])))
