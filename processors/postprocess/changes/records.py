"""Follows records from page to page, and knows when one that is missing is really gone."""

from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from toecrawl.engine.storage.state import ProcessorState
from toecrawl.engine.util.pacing import paced
from toecrawl.processors.postprocess.changes.reading import TrackedRecord

KindTest = Callable[[str], bool]
_MISSING = "missing "
_MAX_EMPTIED_SHARE = 0.1
_MAX_PARTIAL_PASSES = 10
_MOST_SHOWN = 10


class Change(NamedTuple):
    """A page or record that is `new`, `changed` or `gone`, with the lines that its diff is made of."""

    change: str
    record: TrackedRecord
    old: list[str]
    new: list[str]


class PageCount(msgspec.Struct):
    """Counts the pages that hold records. One that could not be read may hold a record that is missed elsewhere."""

    pass_number: int = 0
    baseline: int = 0
    """The last whole pass."""
    expected: int = 0
    """Pages that have held records in the baseline pass or since."""
    met: int = 0  # expected pages that this pass has read
    emptied: int = 0
    """Pages that answered without any record, as a login page or a captcha does."""
    newcomers: int = 0  # pages of this pass that were not expected
    holders: int = 0  # pages of this pass that are not gone

    @property
    def is_whole(self) -> bool:
        return self.met >= self.expected and self.emptied <= _MAX_EMPTIED_SHARE * self.expected


def recount_pages(state: ProcessorState, old_states: Iterable[Mapping[str, Any]]) -> None:
    """Count a new shard's pages anew. In doubt the pass is taken for less whole than it is, which puts a `gone` off."""
    old = [msgspec.convert(each["census"], PageCount) for each in old_states if "census" in each]
    if not old:
        return
    number = max(each.pass_number for each in old)
    count = PageCount(number, min(each.baseline for each in old))
    for key in state.keys_under("records "):
        last_pass, records = state[key]
        if records and last_pass >= count.baseline:
            count.expected += 1
            count.met += last_pass == number
    count.holders = count.met
    count.emptied = min(count.met, sum(each.emptied for each in old if each.pass_number == number))
    state.pop("census", None)
    if count.expected:
        state["census"] = msgspec.to_builtins(count)


class RecordTracker:
    def __init__(self, state: ProcessorState) -> None:
        self._state = state

    def _page_count(self, pass_number: int) -> PageCount:
        old = msgspec.convert(self._state.get("census", {}), PageCount)
        if old.pass_number == pass_number:
            return old
        expected = old.holders if old.baseline == old.pass_number else old.expected + old.newcomers
        return PageCount(pass_number, old.baseline, expected)

    def _last_pass_of(self, page: str) -> int:
        return int(self._state.get(f"records {page}", (0, []))[0])

    def are_on(self, page: str) -> bool:
        return bool(self._state.get(f"records {page}", (0, []))[1])

    def lines_that_left(self, page: str, records: list[TrackedRecord]) -> list[str]:
        """The first line of each record that the page held last, and that is missing from `records`."""
        present = {record.key for record in records}
        left = (key for key in self._state.get(f"records {page}", (0, []))[1] if key not in present)
        rows = (self._state.get(f"record {key}") for key in islice(left, _MOST_SHOWN))
        return [row[4].partition("\n")[0] for row in rows if row and row[4]]

    def forget(self, page: str, records: list[TrackedRecord], is_news: Callable[[Change], bool]) -> None:
        """Forget the page's records that are missing from `records`, unless it would be news that they are gone."""
        last_pass, before = self._state.get(f"records {page}", (0, []))
        present, kept = {record.key for record in records}, []
        for key in before:
            kind, _, identity = key.partition(" ")
            if key in present or is_news(Change("gone", TrackedRecord(kind, identity, "", "", []), [], [])):
                kept.append(key)
        if kept != before:
            self._state[f"records {page}"] = last_pass, kept

    async def page_read(
        self, page: str, records: list[TrackedRecord], pass_number: int, is_comparable: KindTest, is_gone: bool = False
    ) -> list[Change]:
        """Compare a page's records with the stored ones. A kind that is not comparable is only noted, or forgotten."""
        last_pass, before = self._state.get(f"records {page}", (0, []))
        if not (records or before):
            return []
        is_comparable = cache(is_comparable)
        changes, keys = [], []
        async for record in paced(records):
            keys.append(record.key)
            change = self._compare(record, page)
            if change and is_comparable(record.kind):
                changes.append(change)
        async for key in paced(set(before).difference(keys)):
            stored = self._state.get(f"record {key}")
            if not (stored and is_comparable(key.partition(" ")[0])):
                continue
            if stored[0] == page:
                self._state[_MISSING + key] = is_gone
            elif self._last_pass_of(stored[0]) < pass_number:  # it was last seen on a copy, which may not be read again
                self._state.setdefault(_MISSING + key, False)
        if last_pass < pass_number:
            self._count(pass_number, last_pass if before else None, bool(records), is_gone)
        # An emptied page keeps its list, so that a block that lasts is seen in every pass.
        missed = [] if is_gone else [key for key in before if is_comparable(key.partition(" ")[0])]
        self._state[f"records {page}"] = pass_number, keys or missed
        return changes

    def _count(self, pass_number: int, last_pass: int | None, has_records: bool, is_gone: bool) -> None:
        count = self._page_count(pass_number)
        if last_pass is not None and last_pass >= count.baseline:
            count.met += 1
        elif not is_gone:
            count.newcomers += 1
        if not is_gone:
            count.emptied += not has_records
            count.holders += 1
        self._state["census"] = msgspec.to_builtins(count)

    def _compare(self, record: TrackedRecord, page: str) -> Change | None:
        key, digest, kept = f"record {record.key}", record.digest, record.kept
        stored = self._state.get(key)
        if stored is None or stored[:2] != [page, digest]:
            self._state[key] = page, digest, record.url, record.title, kept
        if stored is None:
            return Change("new", record, [], record.lines)
        self._state.pop(_MISSING + record.key, None)
        return None if stored[1] == digest else Change("changed", record, stored[4].splitlines(), kept.splitlines())

    async def _unread_copies(self, count: PageCount, address_of: Callable[[str], str]) -> int:
        """How many expected pages this pass has read only under another address."""
        read, unread = set(), []
        async for key in paced(self._state.keys_under("records ")):
            last_pass, records = self._state[key]
            if last_pass == count.pass_number:
                read.add(address_of(key.removeprefix("records ")))
            elif records and last_pass >= count.baseline:
                unread.append(address_of(key.removeprefix("records ")))
        return sum(address in read for address in unread)

    async def pass_ended(
        self, pass_number: int, is_complete: bool, is_full: bool, address_of: Callable[[str], str]
    ) -> AsyncIterator[Change]:
        """The records that are gone. A pass that is not full has left pages out, so only a 404 or 410 counts."""
        count = self._page_count(pass_number)
        is_whole = count.is_whole
        if is_complete and is_full and count.met < count.expected:
            is_whole = msgspec.structs.replace(
                count, met=count.met + await self._unread_copies(count, address_of)
            ).is_whole
        async for marker in paced(self._state.keys_under(_MISSING) if is_complete else ()):
            if (is_full and is_whole) or (not is_full and self._state[marker]):
                key = marker.removeprefix(_MISSING)
                _, _, url, title, text = self._state.pop(f"record {key}")
                kind, _, identity = key.partition(" ")
                yield Change("gone", TrackedRecord(kind, identity, url, title, []), text.splitlines(), [])
                del self._state[marker]
        if is_complete and is_full and count.holders:
            # Pages that stay unreadable are given up in the end, or nothing would ever be gone again.
            if is_whole or pass_number - count.baseline > _MAX_PARTIAL_PASSES:
                count.baseline = pass_number
            self._state["census"] = msgspec.to_builtins(count)
