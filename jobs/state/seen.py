"""Builds the already-included set that a job asks for, and says how a checkpoint restores its seen filter."""

import secrets
import shutil
from pathlib import Path

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.frontier.seen.filter import SeenContext, SeenFilter
from toecrawl.frontier.seen.filters.leveldb import LevelDbSeen
from toecrawl.frontier.seen.included import AlreadyIncluded, FilteredIncluded
from toecrawl.frontier.seen.journal import JournalledFilter, has_whole_journal, is_filtered
from toecrawl.jobs.config.copying import plain
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.reconcile import frozen_frontier

_CRAWL_ID = Table.META.key("id")


def build_included(
    seen: SeenFilter, order: CrawlOrder, store: Store, folder: CrawlFolder, disk: Disk
) -> AlreadyIncluded:
    pass_number = Statistics.load(store).pass_number
    filter_folder = folder.state / f"seen-{pass_number}"
    for old in folder.state.glob("seen-*"):
        if old != filter_folder:
            shutil.rmtree(old, ignore_errors=True)
    if isinstance(seen, LevelDbSeen):
        return AlreadyIncluded(store, pass_number)
    if (crawl_id := store.get(_CRAWL_ID)) is None:
        crawl_id = secrets.token_hex(16).encode()
        store.write({_CRAWL_ID: crawl_id})
    disk.make_folder(filter_folder)
    context = SeenContext(filter_folder, crawl_id.decode(), str(order.name), pass_number)
    journalled = JournalledFilter(seen, store, context)
    return FilteredIncluded(store, pass_number, journalled, keeps_history=order.keeps_history)


def _has_files(filter_folder: Path) -> bool:
    return any(filter_folder.glob("[!.]*"))


def check_restorable(store: Store, filter_folder: Path) -> None:
    """Raise CrawlError if a checkpoint could not restore the seen filter."""
    seen = plain(frontier.seen, defaults=True) if (frontier := frozen_frontier(store)) else None
    if isinstance(seen, dict) and seen["use"] == "redis" and seen.get("namespace"):
        raise CrawlError(
            "cannot make a checkpoint: the seen filter is a Redis namespace that jobs share, "
            "which cannot forget the URLs that this crawl would add later"
        )
    if is_filtered(store) and not has_whole_journal(store) and not _has_files(filter_folder):
        raise CrawlError(f"cannot make a checkpoint: the seen filter has saved its URLs, but not in {filter_folder}")


def changes_to_restore_filter(filter_folder: Path) -> Changes:
    """A filter's files are restored. A server cannot forget, so the crawl takes a new id, which the journal fills."""
    return {} if _has_files(filter_folder) else {_CRAWL_ID: None}
