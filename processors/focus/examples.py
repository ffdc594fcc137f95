"""Learns a topic's terms from example pages."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from toecrawl.engine.charset import decode, sniff_charset
from toecrawl.engine.dom import parse_page
from toecrawl.processors.content.blocks import HEADINGS, segment
from toecrawl.processors.focus.words import COMMON, is_character, plain_words, words

MAX_BYTES = 10_000_000
LEARNT_TERMS = 12
_HEADING_WEIGHT = 5


def _candidates(text: str) -> Iterator[tuple[str, str]]:
    """Words, and pairs of Chinese characters: each in its comparable form and as it is spelt."""
    stems = [
        (stem, word) if stem not in COMMON else ("", "")
        for stem, word in zip(words(text), plain_words(text), strict=True)
    ]
    yield from ((stem, word) for stem, word in stems if len(word) > 2 and not word.isdigit())
    for (first, _), (second, _) in pairwise(stems):
        if is_character(first) and is_character(second):
            yield first + second, first + second


def read_example(path: Path) -> list[tuple[str, str]]:
    """Its candidates for terms, those of headings several times. Raises ValueError with the reason."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ValueError(f"cannot read {path.name}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ValueError(f"{path.name} is larger than {MAX_BYTES // 10**6} MB")
    text = decode(data, sniff_charset(data, ""))
    if text.startswith(("%PDF", "PK\3\4")) or "\0" in text[:2000]:
        raise ValueError(f"{path.name} is neither HTML nor plain text")
    dom = parse_page(text.encode(), "")[0]
    blocks = segment(dom)
    headings = [dom.findtext(".//title") or "", *(block.text for block in blocks if block.element.tag in HEADINGS)]
    content = [block.text for block in blocks if block.kind == "content"] or [block.text for block in blocks]
    found = [each for part in headings[:3] * _HEADING_WEIGHT + content for each in _candidates(part)]
    if not found:
        raise ValueError(f"{path.name} has no text to learn from")
    return found


def learn_terms(examples: Iterable[list[tuple[str, str]]]) -> dict[str, float]:
    """Those that the examples dwell on, and that several of them share. The heaviest weighs 1."""
    scores: defaultdict[str, float] = defaultdict(float)
    spellings: dict[str, str] = {}
    for example in examples:
        counts = Counter(stem for stem, _ in example)
        spellings |= dict(example)
        most = max(counts.values())
        for stem, count in counts.items():
            scores[stem] += math.sqrt(count / most)
    best = sorted(scores.items(), key=lambda pair: (-pair[1], pair[0]))[:LEARNT_TERMS]
    return {spellings[stem]: round((score / best[0][1]) ** 4, 3) for stem, score in best}
