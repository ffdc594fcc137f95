"""From one mark that is repeated down a page to the records around it, each with its author, date and body."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from toecrawl.processors.extract.posts import roles
from toecrawl.processors.extract.posts.marks import CONTROL, Mark
from toecrawl.processors.extract.posts.outline import Node, Outline, common_ancestor
from toecrawl.processors.extract.text.blocks import length_of

_PARAGRAPHS = roles.INLINE | roles.HEADINGS | {"p", "pre", "ul", "ol", "li", "figure", "center", "details"}
_NOT_CONTENT = roles.TRIMMING | roles.HIDDEN
_ABOUT_THE_POST = _NOT_CONTENT | roles.PERSON | roles.NAME | roles.HEADER | roles.DATE | roles.SURROUNDINGS


@dataclass(slots=True, eq=False)
class PostRecord:
    roots: list[Node]
    """Adjacent siblings: a post may be a row with its header and a row with its text."""
    author: Mark | None = None
    date: Mark | None = None
    body: Node | None = None
    prose: float = 0.0
    """How much the body says, in letters."""
    fit: float = 0.0
    """What the markup says of the body: under 1 for a notice or a profile, over 1 if it is named as text."""
    byline: list[Mark] = field(default_factory=list)
    """The marks of the author and date, where they fill a slot of the template."""

    @property
    def span(self) -> range:
        return range(self.roots[0].number, self.roots[-1].end)

    @property
    def pieces(self) -> range:
        return range(self.roots[0].first_piece, self.roots[-1].end_piece)

    @property
    def is_compact(self) -> bool:
        """Whether the author and date are near enough to the body to belong to it."""
        body = self.body
        if body is None:
            return False
        if self.fit <= 1 and self.byline and all(mark.piece >= body.end_piece for mark in self.byline):
            return any(above.holds(body) for above in self.byline[0].node.lineage(4))
        return all(body.first_piece - 80 < mark.piece < body.end_piece + 40 for mark in self.byline)

    @property
    def worth(self) -> float:
        """How much the record looks like a post."""
        if not self.body:
            return 0.0
        signs = 0.3 + bool(self.date) + (min(self.author.strength, 2) / 2 if self.author else 0)
        return signs * math.log(2 + self.prose) * math.sqrt(self.fit)


def records_around(anchors: list[Node]) -> list[PostRecord]:
    """For each of several anchors, in document order, the most of the page that it has to itself."""
    numbers = [anchor.number for anchor in anchors]

    def count(node: Node) -> int:
        return bisect_left(numbers, node.end) - bisect_left(numbers, node.number)

    by_parent: dict[Node, list[Node]] = defaultdict(list)
    for root in anchors:
        while root.parent and count(root.parent) == 1:
            root = root.parent
        if root.parent and count(root) == 1:
            by_parent[root.parent].append(root)
    records = []
    for parent, roots in by_parent.items():
        siblings, own = parent.children, set(roots)
        taken = [-1, *(n for n, sibling in enumerate(siblings) if count(sibling)), len(siblings)]
        places = [n for n in taken[1:-1] if siblings[n] in own]
        lead = places[0] if len(places) == 1 else _lead(siblings, places)
        for before, here, after in zip(taken, taken[1:], taken[2:], strict=False):
            if siblings[here] in own:
                end = after - lead if after < len(siblings) and siblings[after] in own else after
                if len(places) > 1 and here == places[-1]:
                    end = min(end, here - lead + max(b - a for a, b in pairwise(places)))
                records.append(PostRecord(siblings[max(before + 1, here - lead) : max(end, here + 1)]))
    return sorted(records, key=lambda record: record.roots[0].number)


def _lead(siblings: list[Node], places: list[int]) -> int:
    """How many siblings before its anchor a record begins: those that all have, unless the last has them after."""
    period, lead = min(b - a for a, b in pairwise(places)), 0
    while lead + 1 < period and places[0] > lead and len({siblings[n - lead - 1].kind for n in places}) == 1:
        after_the_last = places[-1] + period - lead - 1
        leading = siblings[places[0] - lead - 1]
        trailing = siblings[after_the_last] if after_the_last < len(siblings) else None
        if trailing and trailing.kind == leading.kind and trailing.end_piece > trailing.first_piece:
            break
        lead += 1
    return lead


class PostReader:
    """Fills in records. What most of them have in the same place wins over what one has."""

    def __init__(self, page: Outline, names: list[Mark], dates: list[Mark]) -> None:
        self.page, self.names, self.dates = page, names, dates
        self.steps = 0
        """How many elements have been looked at."""
        self._weights = [
            (0.1 if len(piece) < 20 and CONTROL.fullmatch(piece) else length_of(piece)) * (0.2 if owner.link else 1)
            for piece, owner in zip(page.pieces, page.owners, strict=True)
        ]

    def forget(self, is_taken: Callable[[Node], bool]) -> None:
        self.names = [mark for mark in self.names if not is_taken(mark.node)]
        self.dates = [mark for mark in self.dates if not is_taken(mark.node)]

    def fill(self, records: list[PostRecord]) -> list[PostRecord]:
        """Give each record its author, date and body, and return the records that have a body."""
        self.steps += sum(len(record.span) for record in records)
        for record, author, date in zip(records, _elect(records, self.names), _elect(records, self.dates), strict=True):
            record.author, record.date = author[0], date[0]
            record.byline = [mark for mark, is_usual in (author, date) if mark and is_usual]
        repeats = Counter(text for record in records for text in {self.page.pieces[n] for n in record.pieces})
        labels = {text for text, times in repeats.items() if times > max(1, len(records) / 2)}
        by_record = [self._bodies(record, labels) for record in records]
        votes: dict[str, float] = defaultdict(float)
        for candidates in by_record:
            for place, found in candidates.items():
                votes[place] += max((math.sqrt(prose) + 1) * factor for _, prose, factor in found)
        if not votes:
            return []
        place = _innermost(max(votes, key=votes.__getitem__), votes, by_record)
        for record, candidates in zip(records, by_record, strict=True):
            _assign_body(record, candidates.get(place) or _nearest_candidates(candidates, place, votes))
        return [record for record in records if record.body]

    def _bodies(self, record: PostRecord, labels: set[str]) -> "CandidatesByPlace":
        page, span = self.page, record.span
        lineages = (mark.node.lineage() for mark in record.byline)
        marked = {above for lineage in lineages for above in takewhile(lambda node: node.number in span, lineage)}
        skipped = {mark.piece for mark in record.byline}
        # `whole` is all the prose in an element; `flow` only that of its own paragraphs.
        whole: dict[Node, float] = defaultdict(float)
        for index in record.pieces:
            if index not in skipped:
                whole[page.owners[index]] += self._weights[index] * (0.1 if page.pieces[index] in labels else 1)
        flow = whole.copy()
        for node in reversed(page.nodes[span.start : span.stop]):
            if node in whole and node.parent and (not node.roles & _NOT_CONTENT or node.within & roles.CODE):
                whole[node.parent] += whole[node]
                if node not in marked and _is_paragraph(node):
                    flow[node.parent] += whole[node] if node.roles & (roles.QUOTE | roles.CODE) else flow[node]
        by_record: CandidatesByPlace = defaultdict(list)
        for node, factor in self._candidates(record, marked):
            is_named = node.roles & roles.BODY and node not in marked
            prose = whole[node] if is_named else flow[node]
            if prose or is_named:
                by_record[node.place].append((node, prose, factor * (0.7 if node in marked else _name_factor(node))))
        return by_record

    def _candidates(self, record: PostRecord, marked: set[Node]) -> Iterator[tuple[Node, float]]:
        """The elements that may be the body, each with a factor that is small inside a profile or signature."""
        waiting = [(root, 1.0) for root in reversed(record.roots)]
        while waiting:
            node, factor = waiting.pop()
            if node.roles & roles.QUOTE and not node.roles & roles.BODY and node.parent not in marked:
                continue
            if (node.roles & roles.SIGNATURE or (node.tag == "a" and node.element.get("href"))) and node not in marked:
                continue
            is_wrapper = node in marked and self.page.size(node) > 0.9 * sum(map(self.page.size, record.roots[:9]))
            if node.roles & _ABOUT_THE_POST and not is_wrapper:
                factor = min(factor, 0.3)
            if node.roles & roles.POST_BODY and not node.roles & _NOT_CONTENT:
                factor = max(factor, 0.7)
            if node.parent in marked or node.roles & roles.BODY or not _is_paragraph(node) or node in record.roots:
                yield node, factor * (0.3 if node.roles & roles.TITLE else 1)
            if node.tag not in ("pre", "code"):
                waiting += [(child, factor) for child in reversed(node.children)]


Candidates = list[tuple[Node, float, float]]
"""Elements that might be a record's body, each with its prose and a factor for what its markup says."""
CandidatesByPlace = dict[str, Candidates]
"""Body candidates by their place in the template."""


def _is_paragraph(node: Node) -> bool:
    if node.roles & (roles.QUOTE | roles.CODE):
        return True
    if node.roles & (roles.BODY | _ABOUT_THE_POST) and not node.within & roles.CODE:
        return False
    return node.tag in _PARAGRAPHS or node.kind in ("div", "section", "table", "tbody", "tr")


def _name_factor(node: Node) -> float:
    return 2.0 if node.roles & roles.POST_BODY else 1.5 if node.roles & roles.BODY else 1.0


def within(marks: list[Mark], span: range) -> list[Mark]:
    start, stop = (bisect_left(marks, edge, key=lambda mark: mark.node.number) for edge in (span.start, span.stop))
    return marks[start:stop]


def _elect(records: list[PostRecord], marks: list[Mark]) -> Iterator[tuple[Mark | None, bool]]:
    """For each record its likeliest mark, and whether most records have one in that place."""
    choices = [within(marks, record.span)[:50] for record in records]
    places = Counter(place for choice in choices for place in {mark.slot for mark in choice})
    for choice in choices:
        # What recurs in one record with other values belongs to the comments on it.
        values = Counter(place for place, _ in {(mark.slot, mark.value) for mark in choice})
        rated = []
        for order, mark in enumerate(choice):
            doubts = 0.1 * min(order, 10) + _is_mention(mark) + 0.7 * min(values[mark.slot] - 1, 2)
            rated.append((mark.strength + 8 * places[mark.slot] / len(records) - doubts, -order, mark))
        best = max(rated)[2] if rated else None
        yield best, bool(best and (best.strength > 2 or places[best.slot] * 2 > len(records)))


def _is_mention(mark: Mark) -> bool:
    """Whether the mark seems to be a mention within the text."""
    for above in mark.node.lineage(4):
        if above.roles & _ABOUT_THE_POST:
            return False
        if above.roles & roles.BODY:
            return True
    return False


def _innermost(place: str, votes: dict[str, float], by_record: list[CandidatesByPlace]) -> str:
    """The place of the body itself, not of a wrapper, which has all its prose and a heading's or footer's too."""
    for rival in sorted(votes, key=votes.__getitem__, reverse=True)[1:6]:
        pairs = [(candidates[place][0], candidates.get(rival, [])) for candidates in by_record if place in candidates]
        kept = [
            (inner[0][1] + 1) / (prose + 1)
            for (outer, prose, _), inner in pairs
            if len(inner) == 1 and inner[0][0].roles & roles.BODY and outer.holds(inner[0][0])
        ]
        is_better_named = any(inner and inner[0][2] > outer[2] for outer, inner in pairs[:1])
        if len(kept) >= 0.9 * len(pairs) and sum(kept) >= (0.1 if is_better_named else 0.6) * len(pairs):
            place = rival
    return place


def _nearest_candidates(candidates: CandidatesByPlace, place: str, votes: dict[str, float]) -> Candidates:
    """Candidates for a record that lacks the usual body: of the same kind, or else named as a post's text."""
    kind = place.rpartition(" ")[2]
    for other in sorted(candidates, key=votes.__getitem__, reverse=True):
        node, prose, factor = candidates[other][0]
        if (node.kind == kind and kind != node.tag) or (prose and factor > 1):
            return candidates[other]
    return []


def _assign_body(record: PostRecord, candidates: Candidates) -> None:
    if not candidates:
        return
    record.body, record.prose, record.fit = max(candidates, key=lambda one: (one[1] + 1) * one[2] ** 2)
    # Several in one place are its paragraphs.
    alike = [(node, prose) for node, prose, factor in candidates if node.parent is record.body.parent and factor > 0.5]
    around = common_ancestor([node for node, _ in alike] or [record.body])
    if len(alike) > 1 and around.number >= record.span.start and record.body.tag not in ("td", "tr"):
        record.body, record.prose = around, sum(prose for _, prose in alike)
    if record.author and record.author not in record.byline and record.body.holds(record.author.node):
        record.author = None
    if record.date and record.date not in record.byline and record.body.holds(record.date.node):
        record.date = None
