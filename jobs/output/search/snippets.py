"""The part of a record that shows best why it was found, with the places of the query's words in it."""

from collections.abc import Iterator
from itertools import islice, pairwise

from toecrawl.jobs.output.search.full_text import is_stop_word, is_unsplit
from toecrawl.jobs.output.search.query import Query
from toecrawl.jobs.output.search.terms import placed_terms, spaced_terms, terms_of

Span = tuple[int, int]
_LENGTH = 240
"""In bytes of UTF-8, so that Chinese gets fewer characters."""
_LEAD = 60
_STRETCH = 360
_MAX_STRETCHES = 500


class Highlighter:
    def __init__(self, query: Query, language: str) -> None:
        self._language = language
        self._phrases: set[tuple[str, ...]] = set()
        telling = [choices for choices in query.wanted if not is_stop_word(choices)] or query.wanted
        for words in (words for choices in telling for words in choices):
            terms = terms_of(words.text, language)
            self._phrases.update(pairwise(terms) if is_unsplit(words, terms) else [tuple(terms)])
        self._first_terms = {phrase[0] for phrase in self._phrases}
        self._needles = [f" {' '.join(phrase)} " for phrase in self._phrases]

    def _found(self, text: str) -> Iterator[tuple[int, int, tuple[str, ...]]]:
        placed = list(placed_terms(text, self._language)) if self._phrases else []
        terms = tuple(term for term, _, _ in placed)
        for at, (term, start, _) in enumerate(placed):
            for phrase in self._phrases if term in self._first_terms else ():
                if terms[at : at + len(phrase)] == phrase:
                    yield start, placed[at + len(phrase) - 1][2], phrase

    def spans(self, text: str) -> list[Span]:
        """Where the query's words are in the text, in order and without overlaps."""
        spans: list[Span] = []
        for start, end, _ in self._found(text):
            if spans and start <= spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            else:
                spans.append((start, end))
        return spans

    def snippet(self, text: str) -> str:
        """The stretch of the text that has most of the query's words, or else its start."""
        best, most, step = 0, 0, _characters(text, 0, _STRETCH)
        for start in islice(range(0, len(text), step) if self._needles else (), _MAX_STRETCHES):
            # Stretches overlap, so that no phrase falls between two.
            runs = _around(text, start, start + step + _LEAD)
            terms = f" {' '.join(spaced_terms(runs, self._language).split())} "
            count = sum(needle in terms for needle in self._needles)
            if count > most:
                best, most = start, count
            if most == len(self._needles):
                break
        begin = _word_start(text, best)
        found = list(self._found(_around(text, best, best + step + _LEAD))) if most else []
        reach = _characters(text, begin, _LENGTH - _LEAD)

        def variety(first: int) -> int:
            return len({phrase for start, end, phrase in found if first <= start and end <= first + reach})

        first = begin + max((start for start, _, _ in found), key=variety, default=0)
        start = _word_start(text, max(0, first - _characters(text, first, _LEAD))) if first > reach // 2 else 0
        end = start + _characters(text, start, _LENGTH)
        end = _word_start(text, end) if end < len(text) else end
        return ("…" if start else "") + " ".join(text[start:end].split()) + ("…" if end < len(text) else "")


def _characters(text: str, start: int, size: int) -> int:
    """How many characters from `start` on take up `size` bytes. Past the text's end, each counts as one."""
    some = text[start : start + size].ljust(size)
    return len(some.encode(errors="replace")[:size].decode(errors="ignore"))


def _word_start(text: str, place: int) -> int:
    """The start of the word at that place, if a space is near."""
    space = max(text.rfind(blank, max(0, place - 25), place) for blank in " \n")
    return space + 1 if space >= 0 else 0 if place < 25 else place


def _around(text: str, start: int, end: int) -> str:
    return text[_word_start(text, start) : _word_start(text, end) if end < len(text) else end]
