"""The pure part of the `keywords` processor: searches the writings of a page."""

from typing import NamedTuple, Self

from toecrawl.processors.postprocess.keywords.excerpts import mark_of, page_marks, snippet_of
from toecrawl.processors.postprocess.keywords.expressions import Term
from toecrawl.processors.postprocess.keywords.matcher import Matcher, Span
from toecrawl.processors.postprocess.keywords.writings import Writing, unpack

_IN_PLACE_OF_A_QUOTE = " […] "


class Match(NamedTuple):
    terms: list[str]
    attention: list[str]
    snippet: str
    highlights: list[Span]
    marks: list[int]
    """What tells an edit: the one mark of a post's own words, or those of a page's sentences and numbers that match."""
    context: list[int]
    """The marks of all a page's sentences and numbers, so that an old one that comes to match is no edit."""
    mention: tuple[str, list[Span]]
    """The text whose tone is judged, and where the terms are in it."""


Matches = dict[int, Match]
"""The matches of a page, by the place of their writings."""


class Search:
    """A worker is sent the terms, and builds matchers of its own."""

    def __init__(self, terms: list[Term], warning_words: list[Term]) -> None:
        self._given = terms, warning_words
        self._terms, self._warning_words = Matcher(terms), Matcher(warning_words)
        self.term_names = {term.name for term in terms}
        self.has_regexes = self._terms.has_regexes or self._warning_words.has_regexes

    def __reduce__(self) -> tuple[type[Self], tuple[list[Term], list[Term]]]:
        return type(self), self._given

    def find(self, pages: list[bytes], timeouts: dict[str, int]) -> tuple[list[Matches], dict[str, int]]:
        """The matches in each page's packed writings, and each regex's count of timeouts, on top of the crawl's."""
        for matcher in (self._terms, self._warning_words):
            _raise_counts(matcher.timeouts, timeouts)
        found = []
        for packed in pages:
            matches = enumerate(map(self._match, unpack(packed)))
            found.append({number: match for number, match in matches if match})
        counts = dict(self._terms.timeouts)
        _raise_counts(counts, self._warning_words.timeouts)
        return found, counts

    def _match(self, writing: Writing) -> Match | None:
        words = writing.own_words
        headings = [heading for heading in (writing.title, writing.subject) if heading]
        lines = [*headings, _IN_PLACE_OF_A_QUOTE.join(words), *writing.alt_texts, *writing.links]
        whole = "\n".join(lines)
        found = self._terms.find(whole)
        if not found:
            return None
        spans = sorted(span for each in found.values() for span in each)
        always = range(0 if writing.is_page else len(headings), len(headings) + 1)
        shown, spans = _lines_with(lines, spans, always)
        text = "\n".join(shown.values())
        if writing.is_page:
            matched, present = page_marks(text, spans)
            marks, context = sorted(matched), sorted(present)
        else:
            # Forums add to a title, and put tokens in links, without the author's doing.
            said = [line for number, line in shown.items() if number < len(headings)]
            marks = context = [mark_of("".join([*said, *words]))]
        attention = list(self._warning_words.find(whole))
        return Match(list(found), attention, *snippet_of(text, spans), marks, context, (text, spans))


def _lines_with(lines: list[str], spans: list[Span], always: range) -> tuple[dict[int, str], list[Span]]:
    """The lines that hold a span or are `always` kept, by number, and where the spans are once those are joined."""
    kept: dict[int, str] = {}
    moved: list[Span] = []
    start = dropped = 0
    for number, line in enumerate(lines):
        end = start + len(line) + 1
        touching = [(left, right) for left, right in spans if left < end and right > start]
        if touching or number in always:
            kept[number] = line
            moved += [(left - dropped, right - dropped) for left, right in touching if left >= start]
        else:
            dropped += end - start
        start = end
    return kept, moved


def _raise_counts(counts: dict[str, int], others: dict[str, int]) -> None:
    counts.update({source: max(count, counts.get(source, 0)) for source, count in others.items()})
