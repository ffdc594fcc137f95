"""Finds any number of terms in one sweep of a text."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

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

_INSIDE_A_WORD = regex.compile(rf"(?<={LETTER}){LETTER}|[\u0300-\u036f\u3099\u309a]")
_WORD = regex.compile(rf"{LETTER}+|[{UNSPACED}]")
_BETWEEN_SCRIPTS = regex.compile(r"(?<=\p{Han}) ?(?=[a-z0-9])|(?<=[a-z0-9]) ?(?=\p{Han})")


def _leaves(expression: Expression) -> Iterator[Phrase | Regex]:
    match expression:
        case AnyOf(parts):
            pass
        case AllOf(wanted, unwanted):
            parts = wanted + unwanted
        case Near(first, others):
            parts = (first, *(other for _, other in others))
        case _:
            yield expression
            return
    for part in parts:
        yield from _leaves(part)


def _spellings(phrase: Phrase) -> set[str]:
    """The phrase with and without a space between Chinese and Latin, since people write both."""
    return {phrase.folded, *(_BETWEEN_SCRIPTS.sub(gap, phrase.folded) for gap in ("", " "))}


class Matcher:
    def __init__(self, terms: Iterable[Term]) -> None:
        self._terms = list(terms)
        self._terms_by_leaf: dict[Phrase | Regex, set[int]] = defaultdict(set)
        for number, term in enumerate(self._terms):
            for leaf in _leaves(term.expression):
                self._terms_by_leaf[leaf].add(number)
        spelt = [(text, leaf) for leaf in self._terms_by_leaf if isinstance(leaf, Phrase) for text in _spellings(leaf)]
        self._phrases = [phrase for _, phrase in spelt]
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
        evaluator, found = _Evaluator(folded, hits), defaultdict[str, set[Span]](set)
        for number in sorted({number for leaf in hits for number in self._terms_by_leaf[leaf]}):
            name, expression = self._terms[number]
            if spans := evaluator.spans(expression):
                found[name].update(spans)
        places = origins(text) if found else []
        return {name: sorted((places[a], places[b - 1] + 1) for a, b in spans) for name, spans in found.items()}

    def _hits(self, folded: str) -> dict[Phrase | Regex, list[Span]]:
        hits: dict[Phrase | Regex, list[Span]] = {}
        for number, start, end in self._automaton.find_matches_as_indexes(folded, overlapping=True):
            if not (_INSIDE_A_WORD.match(folded, start) or _INSIDE_A_WORD.match(folded, end)):
                hits.setdefault(self._phrases[number], []).append((start, end))
        for each in self._regexes:
            if self.timeouts.get(each.source, 0) < MAX_TIMEOUTS and (spans := self._search(each, folded)):
                hits[each] = spans
        return hits

    def _search(self, pattern: Regex, folded: str) -> list[Span]:
        seconds = REGEX_SECONDS * (1 + len(folded) // 100_000)
        try:
            # The limit counts the whole process's CPU time, so other threads must wait.
            hits = pattern.compiled.finditer(folded, timeout=seconds, concurrent=False)
            return [hit.span() for hit in hits if hit[0]]
        except (TimeoutError, MemoryError):
            self.timeouts[pattern.source] = self.timeouts.get(pattern.source, 0) + 1
            return []


class _Evaluator:
    def __init__(self, folded: str, hits: dict[Phrase | Regex, list[Span]]) -> None:
        self._folded, self._hits = folded, hits

    def spans(self, expression: Expression) -> list[Span]:
        """The places that make the text match the expression. Empty if it does not match."""
        match expression:
            case AnyOf(parts):
                return [span for part in parts for span in self.spans(part)]
            case AllOf(wanted, unwanted):
                each = [self.spans(part) for part in wanted]
                holds = all(each) and not any(map(self.spans, unwanted))
                return [span for spans in each for span in spans] if holds else []
            case Near(first, others):
                spans = self.spans(first)
                for distance, other in others:
                    theirs = self.spans(other)
                    spans = list({*self._near(spans, theirs, distance), *self._near(theirs, spans, distance)})
                return spans
            case _:
                return self._hits.get(expression, [])

    @cached_property
    def _word_starts(self) -> list[int]:
        return [word.start() for word in _WORD.finditer(self._folded)]

    def _words_between(self, start: int, end: int) -> int:
        return bisect_left(self._word_starts, end) - bisect_left(self._word_starts, start)

    def _near(self, spans: list[Span], others: list[Span], distance: int) -> Iterator[Span]:
        starts, ends = sorted(start for start, _ in others), sorted(end for _, end in others)
        for start, end in spans:
            after, before = bisect_left(starts, end), bisect_right(ends, start)
            precedes_one = after < len(starts) and self._words_between(end, starts[after]) <= distance
            if precedes_one or (before and self._words_between(ends[before - 1], start) <= distance):
                yield start, end
