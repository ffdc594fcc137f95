"""Finds any number of terms in one sweep of a text."""

import heapq
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby, islice

import regex
from ahocorasick_rs import AhoCorasick, Implementation

from toecrawl.processors.postprocess.keywords.expressions import AllOf, AnyOf, Expression, Near, Phrase, Regex, Term
from toecrawl.processors.postprocess.keywords.folding import LETTER, UNSPACED, fold, origins

Span = tuple[int, int]
Found = dict[str, list[Span]]
"""The name of each term that a text matches, in the order of the terms, with the places that made it match."""

REGEX_SECONDS = 0.2
"""A regex's time limit for each 100,000 characters, or part of that."""
MAX_TIMEOUTS = 3
MAX_PLACES = 10_000
"""How many places are kept for a term in one text. Whether it matches does not depend on this."""

_Packed = Sequence[int]
"""Spans as `start * _BASE + end`, since a page may have millions and a tuple takes fifteen times the room."""
_BASE = 1 << 32
_AT_ONCE = 1 << 16

_INSIDE_A_WORD = regex.compile(rf"(?<={LETTER}){LETTER}|[\u0300-\u036f\u3099\u309a]")
_WORD = regex.compile(rf"{LETTER}+|[{UNSPACED}]")
_BETWEEN_SCRIPTS = regex.compile(r"(?<=\p{Han}) ?(?=[a-z0-9])|(?<=[a-z0-9]) ?(?=\p{Han})")


def _leaves(expression: Expression, is_near: bool = False) -> Iterator[tuple[Phrase | Regex, bool]]:
    """Each phrase and regex, and whether it is within a NEAR."""
    match expression:
        case AnyOf(parts):
            pass
        case AllOf(wanted, unwanted):
            parts = wanted + unwanted
        case Near(first, others):
            parts = (first, *(other for _, other in others))
            is_near = True
        case _:
            yield expression, is_near
            return
    for part in parts:
        yield from _leaves(part, is_near)


def _in_order(numbers: Iterable[int]) -> Sequence[int]:
    """The distinct numbers, sorted without ever holding them all as objects."""
    rest, runs = iter(numbers), []
    while run := array("Q", sorted(set(islice(rest, _AT_ONCE)))):
        runs.append(run)
    return runs[0] if len(runs) == 1 else array("Q", (number for number, _ in groupby(heapq.merge(*runs))))


def _spellings(phrase: Phrase) -> set[str]:
    """The phrase with and without a space between Chinese and Latin, since people write both."""
    return {phrase.folded, *(_BETWEEN_SCRIPTS.sub(gap, phrase.folded) for gap in ("", " "))}


class Matcher:
    def __init__(self, terms: Iterable[Term]) -> None:
        self._terms = list(terms)
        self._terms_by_leaf: dict[Phrase | Regex, set[int]] = defaultdict(set)
        self._within_near: set[Phrase | Regex] = set()
        """The leaves of which every hit counts."""
        for number, term in enumerate(self._terms):
            for leaf, is_near in _leaves(term.expression):
                self._terms_by_leaf[leaf].add(number)
                if is_near:
                    self._within_near.add(leaf)
        spelt = [(text, leaf) for leaf in self._terms_by_leaf if isinstance(leaf, Phrase) for text in _spellings(leaf)]
        self._phrases = [phrase for _, phrase in spelt]
        self._longest = max((len(text) for text, _ in spelt), default=0)
        # The most compact kind: with many terms, the time goes on misses of the CPU's cache.
        self._automaton = AhoCorasick([text for text, _ in spelt], implementation=Implementation.ContiguousNFA)
        self._regexes = [leaf for leaf in self._terms_by_leaf if isinstance(leaf, Regex)]
        self.has_regexes = bool(self._regexes)
        self.timeouts: dict[str, int] = {}
        """How often each regex ran out of time. After `MAX_TIMEOUTS` it is no longer tried."""

    def find(self, text: str) -> Found:
        folded = fold(text)
        hits = self._hits(folded)
        if not hits:
            return {}
        evaluator, found = _Evaluator(folded, hits), dict[str, _Packed]()
        for number in sorted({number for leaf in hits for number in self._terms_by_leaf[leaf]}):
            name, expression = self._terms[number]
            if spans := evaluator.spans(expression):
                found[name] = _in_order(chain(found.get(name, ()), spans))[:MAX_PLACES]
        places = origins(text) if found else []
        return {
            name: sorted((places[span // _BASE], places[span % _BASE - 1] + 1) for span in spans)
            for name, spans in found.items()
        }

    def _hits(self, folded: str) -> dict[Phrase | Regex, _Packed]:
        hits: dict[Phrase | Regex, _Packed] = dict(self._phrase_hits(folded).items())
        for each in self._regexes:
            if self.timeouts.get(each.source, 0) < MAX_TIMEOUTS and (spans := self._search(each, folded)):
                hits[each] = spans
        return hits

    def _phrase_hits(self, folded: str) -> dict[Phrase, "array[int]"]:
        hits: dict[Phrase, array[int]] = defaultdict(lambda: array("Q"))
        for base in range(0, len(folded), _AT_ONCE):
            piece = folded[base : base + _AT_ONCE + self._longest]
            for number, left, right in self._automaton.find_matches_as_indexes(piece, overlapping=True):
                start, end = base + left, base + right
                if left >= _AT_ONCE or _INSIDE_A_WORD.match(folded, start) or _INSIDE_A_WORD.match(folded, end):
                    continue
                phrase = self._phrases[number]
                spans = hits[phrase]
                if len(spans) < MAX_PLACES or phrase in self._within_near:
                    spans.append(start * _BASE + end)
        return hits

    def _search(self, pattern: Regex, folded: str) -> _Packed:
        seconds = REGEX_SECONDS * (1 + len(folded) // 100_000)
        try:
            # The limit counts the whole process's CPU time, so other threads must wait.
            hits = pattern.compiled.finditer(folded, timeout=seconds, concurrent=False)
            spans = (hit.start() * _BASE + hit.end() for hit in hits if hit[0])
            return array("Q", islice(spans, None if pattern in self._within_near else MAX_PLACES))
        except (TimeoutError, MemoryError):
            self.timeouts[pattern.source] = self.timeouts.get(pattern.source, 0) + 1
            return []


class _Evaluator:
    def __init__(self, folded: str, hits: dict[Phrase | Regex, _Packed]) -> None:
        self._folded, self._hits = folded, hits

    def spans(self, expression: Expression) -> _Packed:
        """The places that make the text match the expression. Empty if it does not match."""
        match expression:
            case AnyOf(parts):
                return array("Q", chain.from_iterable(map(self.spans, parts)))
            case AllOf(wanted, unwanted):
                each = [self.spans(part) for part in wanted]
                holds = all(each) and not any(map(self.spans, unwanted))
                return array("Q", chain.from_iterable(each)) if holds else []
            case Near(first, others):
                spans = self.spans(first)
                for distance, other in others:
                    theirs = self.spans(other)
                    spans = _in_order(chain(self._near(spans, theirs, distance), self._near(theirs, spans, distance)))
                return spans
            case _:
                return self._hits.get(expression, [])

    @cached_property
    def _word_starts(self) -> Sequence[int]:
        return array("I", (word.start() for word in _WORD.finditer(self._folded)))

    def _words_between(self, start: int, end: int) -> int:
        return bisect_left(self._word_starts, end) - bisect_left(self._word_starts, start)

    def _near(self, spans: _Packed, others: _Packed, distance: int) -> Iterator[int]:
        starts, ends = _in_order(span // _BASE for span in others), _in_order(span % _BASE for span in others)
        for span in spans:
            start, end = divmod(span, _BASE)
            after, before = bisect_left(starts, end), bisect_right(ends, start)
            precedes_one = after < len(starts) and self._words_between(end, starts[after]) <= distance
            if precedes_one or (before and self._words_between(ends[before - 1], start) <= distance):
                yield span
