"""The fuzzer's targets, on a few seeded inputs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzz.targets import TARGETS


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
def test_a_target_holds_for_its_examples_and_their_variations(name):
    target = TARGETS[name]
    for example in target.examples:
        target.check(example)

    @settings(max_examples=100)
    @given(inputs(target))
    def check(data):
        target.check(data)

    check()
