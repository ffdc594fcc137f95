"""Which of the ways to read a page as posts is right, if any is."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from toecrawl.processors.extract.posts import roles
from toecrawl.processors.extract.posts.kinds import forum_signs, is_listing
from toecrawl.processors.extract.posts.marks import Mark
from toecrawl.processors.extract.posts.outline import Node, Outline
from toecrawl.processors.extract.posts.records import PostReader, PostRecord, records_around

MAX_SERIES = 24
MAX_LONE_ANCHORS = 24
MAX_LEVELS = 9
MAX_STEPS = 600_000
"""How many elements may be looked at before no further reading is tried."""


class _Taken:
    """The bodies and marks of the posts that have been chosen."""

    def __init__(self) -> None:
        self.records: list[PostRecord] = []
        self._nodes: set[Node] = set()
        self._numbers: list[int] = []

    def add(self, records: list[PostRecord]) -> None:
        self.records += records
        self._nodes.update(node for record in records for node in _parts(record))
        self._numbers = sorted(node.number for node in self._nodes)

    def any_in(self, node: Node) -> bool:
        return bisect_left(self._numbers, node.number) < bisect_left(self._numbers, node.end)

    def touches(self, node: Node) -> bool:
        return self.any_in(node) or any(above in self._nodes for above in node.lineage(30))

    def leaves_free(self, record: PostRecord) -> bool:
        return not any(map(self.touches, _parts(record)))


def _parts(record: PostRecord) -> list[Node]:
    return [mark.node for mark in record.byline] + ([record.body] if record.body else [])


def choose_posts(page: Outline, names: list[Mark], dates: list[Mark], address: str) -> list[PostRecord]:
    """The posts in document order: the best series, replies in it that are marked up otherwise, and an opening post."""
    reader, taken = PostReader(page, names, dates), _Taken()
    bodies = [node for node in page.nodes if node.roles & roles.POST_BODY and not node.within & roles.QUOTE]
    anchors = [
        [node for node in bodies if not page.is_beside_the_content(node)],
        [mark.node for mark in dates],
        [mark.node for mark in names if mark.strength >= 2],
    ]
    series: list[list[PostRecord]] = []
    listed: set[Node] = set()
    for group in _groups(anchors):
        if reader.steps < MAX_STEPS and (records := reader.fill(records_around(group))):
            if is_listing(page, records):
                listed.update(group)
                listed.update(mark.node for record in records if len(records) > 2 for mark in record.byline)
            elif _is_series(page, records, address):
                series.append(records)
    for records in sorted(series, key=lambda records: sum(record.worth for record in records), reverse=True):
        if taken.records:
            free = [PostRecord(record.roots) for record in records if record.body and not taken.touches(record.body)]
            free = reader.fill(free) if len(free) * 2 >= len(records) and reader.steps < MAX_STEPS else []
            records = [record for record in free if taken.leaves_free(record) and _is_reply(record, taken)]
        if records:
            taken.add(records)
            reader.forget(taken.touches)
    if not taken.records:
        reader.forget(listed.__contains__)
        anchors = [[node for node in nodes if node not in listed] for nodes in anchors]
    _add_lone_posts(reader, anchors, taken, address)
    return sorted(taken.records, key=lambda record: record.body.number if record.body else 0)


def _groups(anchors: list[list[Node]]) -> list[list[Node]]:
    """Group the anchors by their place in the template, the largest groups first."""
    groups: dict[tuple[int, str], dict[Node, None]] = defaultdict(dict)
    for sort, nodes in enumerate(anchors):
        for node in nodes:
            groups[sort, node.place + " ".join(above.tag for above in node.lineage(4))][node] = None
    return sorted((list(group) for group in groups.values() if len(group) > 1), key=len, reverse=True)[:MAX_SERIES]


def _is_series(page: Outline, records: list[PostRecord], address: str) -> bool:
    if len(records) < 2:
        return False
    signs = sum(map(_signs, records)) / len(records)
    is_named = any((record.roots[0].roles | record.roots[0].within) & roles.REPLY for record in records[:3])
    has_authors = sum(bool(record.author and record.author.strength >= 2) for record in records) * 2 > len(records)
    # An article may have its byline twice.
    has_several_bylines = len({_author_and_date(record) for record in records}) > 1
    if signs >= 1.75 and has_several_bylines and (is_named or has_authors):
        return True
    is_timed = len(records) > 2 and all(record.date and "T" in record.date.value for record in records)
    return signs >= 1.5 and forum_signs(page, records[0], address) >= (1 if is_timed else 2 if records[0].date else 3)


def _author_and_date(record: PostRecord) -> tuple[str, str]:
    return record.author.value if record.author else "", record.date.value if record.date else ""


def _signs(record: PostRecord) -> float:
    """Score a record's signs of being a post. Two of an author, a date and a body named as a post's make one."""
    author = min(record.author.strength, 2) / 2 if record.author else 0
    is_named = record.body and record.body.roles & roles.POST_BODY
    is_reply = any(root.roles & roles.REPLY for root in record.roots)
    return author + bool(record.date) + (1 if is_named else 0.75 if is_reply else 0.5 * (record.prose > 30))


def _is_reply(record: PostRecord, taken: _Taken) -> bool:
    """Whether a record outside the main series is a post too, and not a list of who liked one or a hidden copy."""
    if not (record.author and record.date and record.body and record.prose and record.fit >= 0.7):
        return False
    own = [above for above in record.body.lineage(8) if not taken.any_in(above)]
    if record.author.strength < 1 or any(above.roles & (roles.HIDDEN | roles.TRIMMING) for above in own[:2]):
        return False
    return any(above.roles & roles.REPLY for above in own)


def _add_lone_posts(reader: PostReader, anchors: list[list[Node]], taken: _Taken, address: str) -> None:
    page = reader.page
    free = [node for nodes in anchors for node in [n for n in nodes if not taken.touches(n)][:MAX_LONE_ANCHORS]]
    tried: dict[range, PostRecord | None] = {}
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


def _opens(page: Outline, record: PostRecord, taken: _Taken, address: str) -> bool:
    if record.fit < 0.7 or not record.prose or is_listing(page, [record]):
        return False
    if record.body and any(above.roles & roles.TRIMMING and page.size(above) < 300 for above in record.body.lineage(3)):
        return False
    signs = forum_signs(page, record, address)
    if not record.date and record.body and record.body.within & roles.PERSON and record.fit < 2:
        return False  # What a member's profile says of them.
    if not taken.records:
        return signs >= 2 and _signs(record) >= (1.5 if signs < 3 else 1)
    # A thread's heading repeats the byline of its first post, or of its last.
    if _author_and_date(record) in map(_author_and_date, taken.records) and record.date and not record.date.is_relative:
        return False
    signs += bool(record.author and any(one.author and one.author.slot == record.author.slot for one in taken.records))
    return signs >= 2 and _signs(record) >= 1.75 and (record.prose >= 40 or record.fit > 1)


def _nearness(page: Outline, record: PostRecord) -> float:
    """A factor that favours a record just after the thread's title, where an opening post is."""
    first = record.body.first_piece if record.body else 0
    return 1.5 if any(0 <= first - heading.first_piece < 40 for heading in page.headings[:5]) else 1.0


def _best_around(
    reader: PostReader, anchor: Node, taken: _Taken, tried: dict[range, PostRecord | None]
) -> PostRecord | None:
    """The lone post around an anchor. With no others to compare, it is the smallest part that has all a post has."""
    best, best_worth = None, 0.0
    for roots in _widening(anchor, taken):
        record = PostRecord(roots)
        if record.span not in tried:
            tried[record.span] = record if reader.steps < MAX_STEPS and reader.fill([record]) else None
        filled = tried[record.span]
        if filled and not filled.is_compact:
            break
        is_better = filled and filled.worth > 1.25 * best_worth
        if filled and filled.body and is_better and not reader.page.is_beside_the_content(filled.body):
            best, best_worth = filled, filled.worth
            if filled.fit > 1 and _signs(filled) >= 2.5:
                break
    return best


def _widening(anchor: Node, taken: _Taken) -> Iterator[list[Node]]:
    for node in anchor.lineage(MAX_LEVELS):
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
