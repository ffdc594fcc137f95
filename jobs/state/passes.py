"""Passes over one crawl folder: beginning a new one, and the history of the old ones."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator
from itertools import islice

import msgspec

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.link import Hop
from toecrawl.engine.request import IDENTITY_MARK
from toecrawl.engine.shard.partition import part_number
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.status import Status
from toecrawl.engine.storage.logs import CRAWL_LOG, SCOPE_LOG
from toecrawl.engine.storage.outputs import committed_lengths
from toecrawl.engine.storage.staging import KnownUrl
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.util.pacing import SLICE_SECONDS
from toecrawl.frontier.frontier import QUEUED
from toecrawl.frontier.records import decode_record
from toecrawl.jobs.state.reconcile import unfreeze_frontier
from toecrawl.jobs.views import PassView

log = logging.getLogger(__name__)
_STARTING_A_PASS = Table.META.key("beginning a pass")
_HISTORY = Table.META.key("pass ")
_CLEARED_EACH_PASS = (
    Table.ACTIVATION,
    Table.LINK_DETAILS,
    Table.OUTBOX,
    Table.QUEUES,
    Table.QUOTAS,
    Table.SEEN_JOURNAL,
    Table.ROWS,
    Table.TALLIES,
    Table.SEEDS,
)
_AT_ONCE = 5000


def _chunks(store: Store, table: Table) -> Iterator[list[tuple[bytes, bytes]]]:
    """Yield a table's rows in chunks. No iterator stays open between them, so the store may be written or closed."""
    start = b""
    while True:
        with contextlib.closing(table.scan(store, start)) as rows:
            chunk = list(islice(rows, _AT_ONCE))
        if not chunk:
            return
        start = chunk[-1][0] + b"\0"
        yield chunk


def present_pass(totals: Statistics) -> PassView:
    return PassView(
        number=totals.pass_number,
        started=totals.started,
        ended=totals.updated if totals.pass_ended else None,
        outcome="open" if not totals.pass_ended else "limit" if totals.queued else "complete",
        fetched=totals.fetched,
        errors=totals.errors,
        bytes=totals.bytes,
        seconds=totals.seconds,
        log_offsets=totals.log_offsets,
        revisits=totals.revisits,
        items=dict(totals.items),
        skipped=totals.skipped,
    )


def earlier_passes(store: Store, before: int, count: int) -> list[PassView]:
    rows = store.scan(_HISTORY, _HISTORY + max(0, before - count).to_bytes(8))
    return [msgspec.msgpack.decode(value, type=PassView) for _, value in rows]


def copy_passes(source: Store, target: Store) -> None:
    target.write(dict(source.scan(_HISTORY)))


def move_log_offsets(store: Store, offsets_of: Callable[[int], dict[str, int]]) -> None:
    """Record where each pass's lines begin in logs that have been rewritten."""
    totals, changes = Statistics.load(store), Changes()
    totals.log_offsets |= offsets_of(totals.pass_number)
    totals.save(changes)
    for key, value in store.scan(_HISTORY):
        earlier = msgspec.msgpack.decode(value, type=PassView)
        earlier.log_offsets |= offsets_of(earlier.number)
        changes[key] = msgspec.msgpack.encode(earlier)
    store.write(changes)


def _log_lengths(store: Store) -> dict[str, int]:
    return {
        name: length
        for name, length in committed_lengths(store).items()
        if any(part_number(each, name.removeprefix("logs/")) is not None for each in (CRAWL_LOG, SCOPE_LOG))
    }


def reach_pass(store: Store, number: int | None, is_full: bool = False) -> None:
    """Begin a new pass if the crawl is not yet at `number`; with None, in any case, unless it has only just begun.

    If a crash interrupted the start of a pass, this completes it. `is_full` is for a pass that begins here.
    """
    old = Statistics.load(store)
    is_wanted = bool(old.started) if number is None else old.pass_number < number
    if not (is_wanted or store.get(_STARTING_A_PASS)):
        return
    new_number = max(old.pass_number + 1, number or 0)
    log.debug("beginning pass %d, and dropping the %d URLs that are still queued", new_number, old.queued)
    is_full = is_full or store.get(_STARTING_A_PASS) == b"full"
    store.write({_STARTING_A_PASS: b"full" if is_full else b"1"})
    for table in _CLEARED_EACH_PASS:
        for chunk in _chunks(store, table):
            store.write({key: None for key, _ in chunk})
    ended = present_pass(old)
    if not old.pass_ended:
        ended.outcome, ended.ended = "abandoned", old.updated
    changes: Changes = {
        _STARTING_A_PASS: None,
        QUEUED: None,
        _HISTORY + old.pass_number.to_bytes(8): msgspec.msgpack.encode(ended),
    }
    Statistics(
        pass_number=new_number,
        is_full=is_full,
        commits=old.commits,
        follows_abandoned_pass=not old.pass_ended,
        log_offsets=_log_lengths(store),
    ).save(changes)
    unfreeze_frontier(store, changes)
    store.write(changes)


def unvisited_urls(
    store: Store, crawl: CrawlContext, priority_of: Callable[[str, int | None], int | None]
) -> Iterator[list[KnownUrl]]:
    """Yield the URLs of earlier passes that are still in scope, and that no link has led to in this one.

    At the end, the statistics get the number of those that `priority_of` left out.
    """
    pass_number, skipped = crawl.statistics.pass_number, 0
    for chunk in _chunks(store, Table.URLS) if pass_number > 1 else ():
        found: list[KnownUrl] = []
        slice_ends = time.monotonic() + SLICE_SECONDS
        for key, value in chunk:
            if time.monotonic() > slice_ends:  # a pattern may be slow on every URL
                yield found
                found, slice_ends = [], time.monotonic() + SLICE_SECONDS
            record = decode_record(value)
            # What was a seed and is none now has to be in scope like any page.
            url, hops = record.url or key[3:].decode(), record.hops if record.hops.strip(Hop.REDIRECT) else Hop.LINK
            is_page = not hops.endswith(Hop.PREREQUISITE) and IDENTITY_MARK not in url
            if record.pass_number < pass_number and is_page and ("#" not in url or crawl.order.uses_browser):
                priority = priority_of(url, record.status)
                if not crawl.scope.decide(url, hops)[0]:
                    continue
                if priority is not None:
                    found.append(KnownUrl(url, str(hops), record.via, record.seed, priority))
                elif record.status not in (Status.ROBOTS_DISALLOWED, Status.TRAP):
                    skipped += 1
        yield found
    crawl.statistics.skipped = skipped
