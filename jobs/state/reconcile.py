"""Compares a resumed crawl's job with the stored settings, and says which changes apply and which cannot."""

import logging
from collections.abc import Iterator
from typing import Any

import msgspec
import xxhash

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.order.order import CrawlOrder, FrontierOrder
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.web.urls import CANONICALISER_VERSION, PARTITIONS
from toecrawl.frontier.records import read_record
from toecrawl.frontier.seen.catalogue import IN_SERVERS
from toecrawl.jobs.config.changes import SCOPE_SECTIONS, any_within
from toecrawl.jobs.config.copying import plain
from toecrawl.jobs.config.problems import counted, shown
from toecrawl.jobs.config.seeds import JobSeeds
from toecrawl.jobs.state.scope_changes import SCOPE_CHANGED

log = logging.getLogger(__name__)
_SETTINGS, _KEYING = Table.META.key("settings"), Table.META.key("keying")
_SEEDS_CHECKED = Table.META.key("seeds checked")
_FIXED_ELSEWHERE = ("processes", "cluster.shards")
_KEYED_BY = b"canonicaliser %d, %d partitions" % (CANONICALISER_VERSION, PARTITIONS)


def _flat(settings: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{inner}", inner_value) for inner, inner_value in value.items())
        else:
            yield name, value


def stored_name(store: Store) -> str | None:
    stored = store.get(_SETTINGS)
    return str(msgspec.json.decode(stored)["name"]) if stored else None


def frozen_frontier(store: Store) -> FrontierOrder | None:
    stored = store.get(_SETTINGS)
    frontier = msgspec.json.decode(stored)["frontier"] if stored else None
    return FrontierOrder.model_validate(frontier) if frontier else None


def unfreeze_frontier(store: Store, changes: Changes) -> None:
    """Forget the frozen `frontier` section. A new pass has new queues, so it takes the job's as it is."""
    if stored := store.get(_SETTINGS):
        changes[_SETTINGS] = msgspec.json.encode(msgspec.json.decode(stored) | {"frontier": {}})


def changed_scope(order: CrawlOrder, store: Store) -> Changes:
    """The rows that record a running crawl's new scope and seeds, and that its queues have yet to follow them."""
    stored, new = msgspec.json.decode(store.get(_SETTINGS) or b"{}"), plain(order, defaults=True)
    settings = stored | {section: new[section] for section in SCOPE_SECTIONS}
    return {_SETTINGS: msgspec.json.encode(settings), SCOPE_CHANGED: b"1"}


def warn_of_removed_seeds(seeds: JobSeeds, store: Store) -> None:
    digest = xxhash.xxh3_128_digest("\n".join([seeds.file_digest, *seeds.own]).encode())
    if store.get(_SEEDS_CHECKED) == digest:
        return
    removed = (url for _, row in Table.SEEDS.rows(store) if (url := row.decode()) not in seeds)
    queued = (url for url in removed if (record := read_record(store, url)) and record.status is None)
    if (first := next(queued, None)) is None:
        store.write({_SEEDS_CHECKED: digest})
    else:
        count = counted(1 + sum(1 for _ in queued), "seed")
        log.warning("not applied: the queue still holds %s that the job no longer has, such as %s", count, first)


def _can_replace_seen(old: object, new: object, store: Store) -> bool:
    """Whether `frontier.seen` may change within a pass. The two are as a job file would hold them.

    It may before the first commit. So may a server's settings, since the journal can fill any server again.
    """
    old_use, new_use = (seen["use"] if isinstance(seen, dict) else seen for seen in (old, new))
    return not Statistics.load(store).started or (old_use == new_use and old_use in IN_SERVERS)


def reconcile(order: CrawlOrder, store: Store) -> FrontierOrder | None:
    """Record the job's settings, and say how they differ from the last run's.

    The `frontier` section decided where the queued URLs lie, so it is frozen for a pass. If the job now says
    something else, the frozen one is returned.
    """
    if (keyed_by := store.get(_KEYING) or _KEYED_BY) != _KEYED_BY:
        raise CrawlError(f"this crawl's URLs are keyed by {keyed_by.decode()}, which this toecrawl cannot read")
    new = plain(order, defaults=True)
    stored = store.get(_SETTINGS)
    old = msgspec.json.decode(stored) if stored else new
    before = dict(_flat(old))
    applied = []
    if _can_replace_seen(old["frontier"].get("seen"), new["frontier"]["seen"], store):
        old["frontier"] = old["frontier"] | {"seen": new["frontier"]["seen"]}
    for key, value in _flat(new):
        if key.startswith("frontier.") and old["frontier"].get(key.partition(".")[2], value) != value:
            reason = "as the queues were built with it; it takes a new pass (--again)"
            log.warning("not applied: %s stays %s, not %s, %s", key, shown(before[key]), shown(value), reason)
        elif before.get(key, value) != value and key not in _FIXED_ELSEWHERE:
            applied.append(key)
    if applied:
        log.info("applied the changes to %s", ", ".join(applied))
    if "processors" in applied:
        log.info("they hold from here on: pages that are already fetched are not read again")
    changes: Changes = {SCOPE_CHANGED: b"1"} if any_within(applied, SCOPE_SECTIONS) else {}
    frozen = new["frontier"] | old["frontier"]
    store.write(changes | {_KEYING: _KEYED_BY, _SETTINGS: msgspec.json.encode(new | {"frontier": frozen})})
    return None if frozen == new["frontier"] else FrontierOrder.model_validate(frozen)
