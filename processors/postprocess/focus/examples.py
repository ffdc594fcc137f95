"""Learns a topic's terms from example pages."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from toecrawl.engine.web.charset import decode_saved_page
from toecrawl.engine.web.dom import parse_page
from toecrawl.processors.extract.article import find_article
from toecrawl.processors.extract.text.blocks import segment
from toecrawl.processors.postprocess.focus.words import COMMON, is_character, plain_words, words

MAX_BYTES = 10_000_000
LEARNT_TERMS = 12
_MAX_TEXT = 200_000
_TITLE_MENTIONS = 5
_CLOSE_PAIR = 0.4
"""Two words are a phrase if this share of their mentions is together."""
_CLAUSE = re.compile(r"[\w '’-]+")
_OF_ANY_SUBJECT = COMMON | frozenset(
    words(
        """above allow another appendix below called case chapter different every example figure following given however
        include instead introduction need note often overview page part possible provide said says section several since
        still thing time tip want work year"""
    )
)


class _Word(NamedTuple):
    stem: str
    spelling: str


class Example(NamedTuple):
    title: str
    text: str


def _runs(text: str) -> Iterator[list[_Word]]:
    """Words of one script that follow one another, with no punctuation or common word between them."""
    for clause in _CLAUSE.findall(text):
        for kind, run in groupby(map(_Word, words(clause), plain_words(clause)), _kind):
            if kind:
                yield list(run)


def _kind(word: _Word) -> str:
    if word.stem in _OF_ANY_SUBJECT:
        return ""
    if is_character(word.stem):
        return "characters"
    return "words" if len(word.spelling) > 2 and not word.stem.isdigit() else ""


def _pairs(run: list[_Word], joint: str) -> list[_Word]:
    return [_Word(a.stem + joint + b.stem, a.spelling + joint + b.spelling) for a, b in pairwise(run)]


def _character_pairs(runs: list[list[_Word]]) -> Iterator[_Word]:
    """Pairs of characters, the commonest first, so that none joins the end of one word to the start of the next."""
    counts = Counter(pair for run in runs for pair in _pairs(run, ""))
    for run in runs:
        taken: set[int] = set()
        for at, pair in sorted(enumerate(_pairs(run, "")), key=lambda each: -counts[each[1]]):
            if taken.isdisjoint((at, at + 1)):
                taken.update((at, at + 1))
                yield pair


def _phrases(runs: list[list[_Word]]) -> Iterator[_Word]:
    """Each mention of two words that keep together, once for either word."""
    pairs = [pair for run in runs for pair in _pairs(run, " ")]
    counts = Counter(term.stem for term in chain(pairs, *runs))
    for pair in pairs:
        together = counts[pair.stem]
        if together > 2 and 2 * together >= _CLOSE_PAIR * sum(counts[stem] for stem in pair.stem.split()):
            yield from (pair, pair)


def _terms(example: Example) -> Iterator[_Word]:
    """An example's words, phrases and character pairs, each as often as it is mentioned."""
    text = list(_runs(example.text))
    runs = list(_runs(example.title)) * _TITLE_MENTIONS + text
    yield from (word for run in runs for word in run if not is_character(word.stem))
    yield from _phrases([run for run in text if not is_character(run[0].stem)])
    yield from _character_pairs([run for run in runs if is_character(run[0].stem)])


def read_example(path: Path) -> Example:
    """The title and main text of an HTML or text file. Raises ValueError with the reason if it is of no use."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ValueError(f"cannot read {path.name}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ValueError(f"{path.name} is larger than {MAX_BYTES // 10**6} MB")
    text = decode_saved_page(data)
    if text.startswith(("%PDF", "PK\3\4")) or "\0" in text[:2000]:
        raise ValueError(f"{path.name} is neither HTML nor plain text")
    dom = parse_page(text.encode(), "")[0]
    blocks = segment(dom)
    content = [block.text for block in blocks if block.kind == "content"] or [block.text for block in blocks]
    example = Example(find_article(dom, "", datetime.now(UTC), blocks).title or "", "\n".join(content)[:_MAX_TEXT])
    if not any(_terms(example)):
        raise ValueError(f"{path.name} has no text to learn from")
    return example


def learn_terms(examples: Iterable[Example]) -> dict[str, float]:
    """The terms that the examples dwell on and share, with their weights. The heaviest weighs 1."""
    scores: defaultdict[str, float] = defaultdict(float)
    spellings: Counter[_Word] = Counter()
    for example in examples:
        found = list(_terms(example))
        spellings.update(found)
        counts = Counter(term.stem for term in found)
        most = max(counts.values())
        for stem, count in counts.items():
            scores[stem] += math.sqrt(count / most)
    usual = dict(term for term, _ in reversed(spellings.most_common()))
    best = sorted(scores.items(), key=lambda pair: (-pair[1], pair[0]))[:LEARNT_TERMS]
    return {usual[stem]: round((score / best[0][1]) ** 3, 3) for stem, score in best}
