"""Which of the ways to read a page as posts is right, if any is."""

import re
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator

from toecrawl.processors.content.posts import roles
from toecrawl.processors.content.posts.kinds import is_listing, is_on_a_forum
from toecrawl.processors.content.posts.marks import Mark
from toecrawl.processors.content.posts.outline import Node, Outline, common_ancestor
from toecrawl.processors.content.posts.records import Reader, Record, records_around

MAX_SERIES = 24
MAX_LONE_ANCHORS = 24
MAX_LEVELS = 9
MAX_STEPS = 600_000
"""Elements looked at, after which no further reading is tried."""


class _Taken:
    """The bodies and marks of the posts that have been chosen."""

    def __init__(self) -> None:
        self.records: list[Record] = []
        self._nodes: set[Node] = set()
        self._numbers: list[int] = []

    def add(self, records: list[Record]) -> None:
        self.records += records
        self._nodes.update(node for record in records for node in _parts(record))
        self._numbers = sorted(node.number for node in self._nodes)

    def any_in(self, node: Node) -> bool:
        return bisect_left(self._numbers, node.number) < bisect_left(self._numbers, node.end)

    def touches(self, node: Node) -> bool:
        return self.any_in(node) or any(above in self._nodes for above in node.line(30))

    def leaves_free(self, record: Record) -> bool:
        return not any(map(self.touches, _parts(record)))


def _parts(record: Record) -> list[Node]:
    return [mark.node for mark in record.byline] + ([record.body] if record.body else [])


def choose_posts(page: Outline, names: list[Mark], dates: list[Mark], address: str) -> list[Record]:
    """In document order: the best series, replies within it that are marked up otherwise, and an opening post."""
    reader, taken = Reader(page, names, dates), _Taken()
    anchors = [
        [node for node in nodes if not page.is_beside_the_content(node.parent.parent if node.parent and node.parent.parent and page.size(node.parent.parent) < 300 and False else node) or _in_own_footer(page, node)]
        for nodes in (
            [node for node in page.nodes if node.roles & roles.POST_BODY and not node.within & roles.QUOTE],
            [mark.node for mark in dates],
            [mark.node for mark in names if mark.strength >= 2],
        )
    ]
    series, listed = [], set()
    for group in _groups(anchors):
        if reader.steps < MAX_STEPS and (records := reader.fill(records_around(group))):
            if is_listing(page, records):
                listed.update(group)
            elif _is_series(records):
                series.append(records)
    for records in sorted(series, key=lambda records: sum(record.worth for record in records), reverse=True):
        if not taken.records:
            taken.add(records)
        elif len(free := [record for record in records if taken.leaves_free(record)]) * 2 > len(records):
            taken.add([record for record in free if _is_reply(record, taken)])
    lone = [[node for node in nodes if node not in listed] for nodes in anchors]
    _add_lone_posts(reader, lone, taken, address)
    return sorted(taken.records, key=lambda record: record.body.number if record.body else 0)


def _in_own_footer(page: Outline, node: Node) -> bool:
    """A post's date may be in its footer, and its author in its sidebar."""
    outermost = [above for above in node.line(6) if above.roles & roles.SURROUNDINGS][-1:]
    return any(
        page.size(above) < 300 and above.parent and above.parent.tag != "body" and not page.is_beside_the_content(above.parent)
        and (above.tag == "footer" or "foot" in above.kind or above.roles & roles.PERSON or re.search("post|message|comment", above.kind))
        for above in outermost
    )


def _groups(anchors: list[list[Node]]) -> list[list[Node]]:
    """Anchors in the same place of a template, those with most members first."""
    groups: dict[tuple[int, str], dict[Node, None]] = defaultdict(dict)
    for sort, nodes in enumerate(anchors):
        for node in nodes:
            groups[sort, node.place + " ".join(above.tag for above in node.line(4))][node] = None
    return sorted((list(group) for group in groups.values() if len(group) > 1), key=len, reverse=True)[:MAX_SERIES]


def _is_series(records: list[Record]) -> bool:
    signs = sum(map(_signs, records))
    return len(records) > 1 and signs >= 1.75 * len(records)


def _signs(record: Record) -> float:
    """Two of an author, a date and a body that is named as a post's make a post."""
    author = min(record.author.strength, 2) / 2 if record.author else 0
    is_named = record.body and record.body.roles & roles.POST_BODY
    is_reply = any(root.roles & roles.REPLY for root in record.roots)
    return author + bool(record.date) + (1 if is_named else 0.75 if is_reply else 0.5 * (record.prose > 30))


def _is_reply(record: Record, taken: _Taken) -> bool:
    """Whether a record outside the main series is a post too, and not a list of who liked one or a hidden copy."""
    if not (record.author and record.date and record.body and record.prose):
        return False
    own = [above for above in record.body.line(8) if not taken.any_in(above)]
    if record.author.strength < 1 or any(above.roles & (roles.HIDDEN | roles.TRIMMING) for above in own[:2]):
        return False
    return any(above.roles & roles.REPLY for above in own)


def _add_lone_posts(reader: Reader, anchors: list[list[Node]], taken: _Taken, address: str) -> None:
    page = reader.page
    free = [node for nodes in anchors for node in [n for n in nodes if not taken.touches(n)][:MAX_LONE_ANCHORS]]
    tried: dict[range, Record | None] = {}
    found = {record: None for node in free if (record := _best_around(reader, node, taken, tried))}
    start = min((record.body.number for record in taken.records if record.body), default=len(page.nodes))
    has_opening = False
    for record in sorted(found, key=lambda record: record.worth * _nearness(page, record), reverse=True):
        if not (record.body and taken.leaves_free(record)):
            continue
        if _is_reply(record, taken) and _signs(record) >= 2.25:
            taken.add([record])
        elif not has_opening and record.body.number < start and _opens(page, record, taken, address):
            taken.add([record])
            has_opening = True


def _opens(page: Outline, record: Record, taken: _Taken, address: str) -> bool:
    if _signs(record) < 1.75 or not record.prose or is_listing(page, [record]):
        return False
    if taken.records and record.prose < 40 and not (record.body and record.body.roles & roles.BODY):
        return False
    return is_on_a_forum(page, record, address)


def _nearness(page: Outline, record: Record) -> float:
    """An opening post is at its thread's title."""
    first = record.body.first_piece if record.body else 0
    return 1.5 if any(0 <= first - heading.first_piece < 40 for heading in page.headings[:5]) else 1.0


def _best_around(reader: Reader, anchor: Node, taken: _Taken, tried: dict[range, Record | None]) -> Record | None:
    """With no like to compare it with, a post is the smallest part of the page that has all that a post has."""
    best, best_worth = None, 0.0
    for roots in _widening(anchor, taken):
        record = Record(roots)
        if record.span not in tried:
            tried[record.span] = record if reader.steps < MAX_STEPS and reader.fill([record]) else None
        if (filled := tried[record.span]) and filled.body and filled.worth > 1.25 * best_worth:
            if not reader.page.is_beside_the_content(filled.body):
                best, best_worth = filled, filled.worth
    return best


def _widening(anchor: Node, taken: _Taken) -> Iterator[list[Node]]:
    for node in anchor.line(MAX_LEVELS):
        yield [node]
        if node.parent and taken.any_in(node.parent):
            siblings = node.parent.children
            start = end = siblings.index(node)
            while start and not taken.any_in(siblings[start - 1]):
                start -= 1
            while end < len(siblings) and not taken.any_in(siblings[end]):
                end += 1
            yield siblings[start:end]
            return
