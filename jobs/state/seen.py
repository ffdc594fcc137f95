"""Builds the already-included set that a job asks for."""

import secrets
import shutil

from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.store import Store, Table
from toecrawl.frontier.seen.catalogue import IN_SERVERS
from toecrawl.frontier.seen.filter import SeenContext, SeenFilter
from toecrawl.frontier.seen.filters.leveldb import LevelDbSeen
from toecrawl.frontier.seen.included import AlreadyIncluded, FilteredIncluded
from toecrawl.frontier.seen.journal import JournalledFilter
from toecrawl.jobs.folder import CrawlFolder

CRAWL_ID = Table.META.key("id")


def can_replace(old: object, new: object, store: Store) -> bool:
    """Whether `frontier.seen` may change within a pass. The two are as a job file would hold them.

    It may before the first commit. So may a server's settings, since the journal can fill any server again.
    """
    old_use, new_use = (seen["use"] if isinstance(seen, dict) else seen for seen in (old, new))
    return not Statistics.load(store).started or (old_use == new_use and old_use in IN_SERVERS)


def build_included(
    seen: SeenFilter, order: CrawlOrder, store: Store, folder: CrawlFolder, disk: Disk
) -> AlreadyIncluded:
    pass_number = Statistics.load(store).pass_number
    home = folder.state / f"seen-{pass_number}"
    for old in folder.state.glob("seen-*"):
        if old != home:
            shutil.rmtree(old, ignore_errors=True)
    if isinstance(seen, LevelDbSeen):
        return AlreadyIncluded(store, pass_number)
    if (crawl_id := store.get(CRAWL_ID)) is None:
        store.write({CRAWL_ID: (crawl_id := secrets.token_hex(16).encode())})
    disk.make_folder(home)
    journalled = JournalledFilter(seen, store, SeenContext(home, crawl_id.decode(), str(order.name), pass_number))
    return FilteredIncluded(store, pass_number, journalled, keeps_history=order.keeps_history)
