"""Which of the tabs Matches, Changes and Alerts a job has, and how many of its matches are unread."""

import asyncio
import contextlib
from dataclasses import dataclass
from functools import lru_cache

from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.manager.manager import JobManager
from toecrawl.jobs.output.items.files import item_names
from toecrawl.jobs.output.items.matches import Matches

COUNT_SECONDS = 3.0


@dataclass
class WatchTabs:
    matches: bool = False
    changes: bool = False
    alerts: bool = False
    unread: int = 0
    reread_within: int = 0
    """In adaptive mode, the passes within which every page is read again."""


@lru_cache(maxsize=256)
def _planned(manager: JobManager, name: str, version: tuple[int, int, int]) -> WatchTabs:
    """What the job's settings call for. `version` keys the cache, so each job file is parsed once."""
    order = manager.order(name)
    has_keywords = any(each.enabled and each.use == "keywords" for each in order.processors)
    reread_within = order.recrawl.reread_within if order.recrawl and order.is_adaptive else 0
    return WatchTabs(
        has_keywords, bool(order.schedule or order.recrawl), bool(order.alerts), reread_within=reread_within
    )


async def watch_tabs(manager: JobManager, name: str, with_count: bool) -> WatchTabs:
    """The job's Matches and Changes tabs. Every page of a job needs them, so this neither fails nor waits long."""
    folder = CrawlFolder(manager.folder(name))
    names = item_names(folder)
    tabs = WatchTabs("matches" in names, "changes" in names)
    with contextlib.suppress(JobError, CrawlError, OSError):
        stat = folder.job_file.stat()
        planned = await asyncio.to_thread(_planned, manager, name, (stat.st_ino, stat.st_mtime_ns, stat.st_size))
        tabs.matches, tabs.changes = tabs.matches or planned.matches, tabs.changes or planned.changes
        tabs.alerts, tabs.reread_within = planned.alerts, planned.reread_within
    if with_count and "matches" in names:
        with contextlib.suppress(JobError, CrawlError, OSError):  # a timeout is an OSError; the indexing goes on
            async with asyncio.timeout(COUNT_SECONDS):
                tabs.unread = await asyncio.to_thread((await Matches.of(folder)).count_unread)
    return tabs
