"""The parts of a text that are shown for a match, or remembered to tell an edit by."""

import re
from array import array
from bisect import bisect_left, bisect_right
from itertools import chain, pairwise

import xxhash

from toecrawl.processors.extract.text.spaces import collapsed
from toecrawl.processors.postprocess.keywords.matcher import Span

SNIPPET_LENGTH = 240
_LEAD = 60
_SENTENCE_END = re.compile(r"[\n。！？]|[.!?|·](?=\s)")
_NUMBER = re.compile(r"\d+(?:[,.]\d+)*")


def snippet_of(text: str, spans: list[Span]) -> tuple[str, list[Span]]:
    """One line around the first span, and the spans within it: in order, and not overlapping."""
    spans = sorted(spans)
    start = max(min(spans[0][0] - _LEAD, len(text) - SNIPPET_LENGTH), 0)
    if start:
        start = text.find(" ", start, min(start + 20, spans[0][0])) + 1 or start
    end = start + SNIPPET_LENGTH
    if end < len(text) and (space := text.rfind(" ", max(end - 20, spans[0][1]), end)) > 0:
        end = space
    opening = "…" if start else ""
    shown: list[Span] = []
    shift = len(opening) - start
    for left, right in ((left + shift, min(right, end) + shift) for left, right in spans if left < end):
        if shown and left < shown[-1][1]:
            left, right = shown[-1][0], max(shown.pop()[1], right)
        shown.append((left, right))
    return opening + re.sub(r"\s", " ", text[start:end]) + ("…" if end < len(text) else ""), shown


def mark_of(text: str) -> int:
    return xxhash.xxh3_64_intdigest(collapsed(text).replace(" ", "").encode(errors="replace"))


def page_marks(text: str, spans: list[Span]) -> tuple[set[int], set[int]]:
    """Hashes of the sentences and numbers that matched, and hashes of all of them.

    A sentence is taken without its numbers, since those outside a match are so often counters and clocks.
    """
    starts = array("I", chain([0], (end.end() for end in _SENTENCE_END.finditer(text))))
    sentences = array("Q", (mark_of(_NUMBER.sub("", text[a:b])) for a, b in pairwise(chain(starts, [len(text)]))))
    number_starts, number_ends, numbers = array("I"), array("I"), array("Q")  # a large page has millions
    for number in _NUMBER.finditer(text):
        number_starts.append(number.start())
        number_ends.append(number.end())
        numbers.append(mark_of(number[0]))
    matched: set[int] = set()
    for start, end in spans:
        matched.update(sentences[bisect_right(starts, start) - 1 : bisect_right(starts, end - 1)])
        matched.update(numbers[bisect_right(number_ends, start) : bisect_left(number_starts, end)])
    return matched, {*sentences, *numbers}
