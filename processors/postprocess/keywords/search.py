"""The pure part of the `keywords` processor: searches the posts or the text of one page."""

from typing import NamedTuple, Self

from toecrawl.processors.postprocess.keywords.excerpts import mark_of, page_marks, snippet_of
from toecrawl.processors.postprocess.keywords.expressions import Term
from toecrawl.processors.postprocess.keywords.matcher import Matcher, Span

_IN_PLACE_OF_A_QUOTE = " […] "


class Match(NamedTuple):
    number: int
    """Which of the texts it is."""
    terms: list[str]
    attention: list[str]
    snippet: str
    highlights: list[Span]
    marks: list[int]
    """What tells an edit: the one mark of a post's own words, or those of all a page's sentences and numbers."""
    is_news: bool
    """For a page: whether a sentence or number that matched was not known."""


class Search:
    """A worker is sent the terms, and builds matchers of its own."""

    def __init__(self, terms: list[Term], warning_words: list[Term]) -> None:
        self._given = terms, warning_words
        self._terms, self._warning_words = Matcher(terms), Matcher(warning_words)
        self.has_regexes = self._terms.has_regexes or self._warning_words.has_regexes

    def __reduce__(self) -> tuple[type[Self], tuple[list[Term], list[Term]]]:
        return type(self), self._given

    def find(
        self, texts: list[list[str]], known_marks: list[int] | None, timeouts: dict[str, int]
    ) -> tuple[list[Match], dict[str, int]]:
        """The matches, and each regex's count of timeouts, which goes on from the crawl's.

        Each text comes in parts: a post's own words between its quotes, or with `known_marks` a page's title and body.
        """
        for matcher in (self._terms, self._warning_words):
            _raise_counts(matcher.timeouts, timeouts)
        matches = [self._match(number, parts, known_marks) for number, parts in enumerate(texts)]
        counts = dict(self._terms.timeouts)
        _raise_counts(counts, self._warning_words.timeouts)
        return [match for match in matches if match], counts

    def _match(self, number: int, parts: list[str], known_marks: list[int] | None) -> Match | None:
        text = (_IN_PLACE_OF_A_QUOTE if known_marks is None else "\n").join(parts)
        found = self._terms.find(text)
        if not found:
            return None
        spans = [span for each in found.values() for span in each]
        if known_marks is None:
            marks, is_news = [mark_of("".join(parts))], False
        else:
            matched, present = page_marks(text, spans)
            marks, is_news = sorted(present), not matched.issubset(known_marks)
        attention = list(self._warning_words.find(text))
        return Match(number, list(found), attention, *snippet_of(text, spans), marks, is_news)


def _raise_counts(counts: dict[str, int], others: dict[str, int]) -> None:
    counts.update({source: max(count, counts.get(source, 0)) for source, count in others.items()})
