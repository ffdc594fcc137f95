"""The queries that a shard answers, whether or not it is running. Most are about what is queued."""

import asyncio
import heapq
import re
import time
from collections.abc import Container
from itertools import islice

from toecrawl.engine.errors import JobError
from toecrawl.engine.order.types import pattern_hint
from toecrawl.engine.patterns.user_pattern import noting_timeouts
from toecrawl.engine.request import split_identity
from toecrawl.engine.run.local_controller import LocalController
from toecrawl.engine.run.service import Handlers, Service
from toecrawl.engine.scope.rules.patterns import Exclude
from toecrawl.engine.storage.outputs import committed_lengths
from toecrawl.engine.util.clock import Clock
from toecrawl.engine.util.pacing import paced
from toecrawl.engine.web.urls import host_of
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.frontier.queues.rows import QueueEntry
from toecrawl.jobs.config.editor_check import JOB_FILE
from toecrawl.jobs.config.job import load_job, parse_job
from toecrawl.jobs.config.scope_rules import RULES
from toecrawl.jobs.effects import FrontierEffects
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.runtime.brakes import brakes_with
from toecrawl.jobs.runtime.idleness import describe_queue
from toecrawl.jobs.runtime.rescoping import Rescoping, ScopedJob
from toecrawl.jobs.runtime.why import Explainer
from toecrawl.jobs.views import ExcludePreview, QueuedUrl, QueuedUrls, QueueList, QueueView

MAX_LISTED = 1000
SEARCH_SECONDS = 5.0
_NEXT_URLS, PREVIEWED_URLS = 3, 100


def _cursor(entry: QueueEntry) -> str:
    return f"{entry.rank}-{entry.index + 1}-{entry.queue}"


def _place(cursor: str) -> tuple[str, int, int]:
    if not cursor:
        return "", 0, 0
    if not (parts := re.fullmatch(r"(\d{1,9})-(\d{1,18})-(.*)", cursor, re.ASCII)):
        raise JobError("`after` must be the cursor of an earlier answer")
    return parts[3], int(parts[1]), int(parts[2])


class QueueViews:
    """Lists queues and queued URLs. A long search yields to the crawl between chunks."""

    def __init__(self, frontier: QueueFrontier, clock: Clock) -> None:
        self._frontier, self._clock = frontier, clock

    async def queues(self, search: str, offset: int, limit: int) -> QueueList:
        """List the queues, the largest first. Of very many, only those reached in time are counted and ranked."""
        frontier, search, offset = self._frontier, search.strip().lower(), max(0, offset)
        sizes: list[tuple[int, str]] = []
        deadline = time.monotonic() + SEARCH_SECONDS
        wanted = offset + min(limit, MAX_LISTED)
        total = 0
        for count, name in enumerate(frontier.queues.names(), 1):
            if search in name.lower() and (queue := frontier.queues.peek(name)) and queue.size:
                sizes.append((-queue.size, name))
                total += 1
            if count % 1000 == 0:
                sizes = heapq.nsmallest(wanted, sizes)
                if time.monotonic() > deadline:
                    break
                await asyncio.sleep(0)
        largest = [queue for _, name in heapq.nsmallest(wanted, sizes) if (queue := frontier.queues.peek(name))]
        now = self._clock()
        views = []
        for queue in largest[offset:]:
            next_urls = [split_identity(entry.row.url)[0] for entry in islice(queue.waiting(), _NEXT_URLS)]
            views.append(QueueView(queue.name, queue.size, describe_queue(frontier, queue, now), next_urls))
        return QueueList(total, views)

    async def queued(self, queue: str, host: str, after: str, limit: int) -> QueuedUrls:
        urls: list[QueuedUrl] = []
        deadline = time.monotonic() + SEARCH_SECONDS
        for chunk in self._frontier.waiting(_place(after), only=queue, host=host):
            for entry in chunk:
                row = entry.row
                if not host or host_of(row.url) == host:
                    if len(urls) >= max(1, min(limit, MAX_LISTED)):
                        return QueuedUrls(urls, after)
                    url, method = split_identity(row.url)
                    urls.append(QueuedUrl(url, row.hops, row.via, row.tries, method))
                after = _cursor(entry)
            if chunk and time.monotonic() > deadline:
                return QueuedUrls(urls, after)
            await asyncio.sleep(0)
        return QueuedUrls(urls, "")

    async def preview_exclude(self, pattern: str) -> ExcludePreview:
        """Count the queued URLs that this `scope.exclude` pattern would drop. Seeds are never dropped."""
        try:
            rule = await asyncio.to_thread(Exclude, [pattern])
        except (re.error, RecursionError, OverflowError) as error:
            raise JobError(f"the pattern is not a valid regular expression: {error}{pattern_hint(pattern)}") from None
        with noting_timeouts() as timeouts:
            preview = await self._count_excluded(rule)
        preview.warning = "".join(map(str, timeouts.values()))
        return preview

    async def _count_excluded(self, rule: Exclude) -> ExcludePreview:
        preview = ExcludePreview(0, 0, self._frontier.queued, [])
        deadline = time.monotonic() + SEARCH_SECONDS
        for chunk in self._frontier.waiting():
            async for row in paced([entry.row for entry in chunk]):
                preview.searched += 1
                if row.hops and rule.decide(split_identity(row.url)[0], row.hops) is False:
                    preview.matched += 1
                    preview.urls += [row.url] if len(preview.urls) < PREVIEWED_URLS else []
                if time.monotonic() > deadline:
                    return preview
            await asyncio.sleep(0)
        preview.queued = preview.searched  # the others are being fetched
        return preview


def _read_draft(text: str, folder: CrawlFolder) -> ScopedJob:
    """A job that is still being typed. No plugin is loaded for it that the saved job does not have."""
    draft = parse_job(text, JOB_FILE, folder.path)
    plugins = {str(rule.use) for rule in draft.order.scope.rules} - RULES.built_in.keys()
    if plugins and not plugins <= {str(rule.use) for rule in load_job(folder.job_file).order.scope.rules}:
        raise JobError("a new plugin among `scope.rules` is loaded only on saving")
    return ScopedJob.of(draft, folder)


class Queries(Service):
    def __init__(self, controller: LocalController, queues: QueueFrontier, unqueued_seeds: Container[str]) -> None:
        self._controller, self._frontier, self._store = controller, queues, controller.store
        self._views = QueueViews(queues, controller.crawl.clock)
        self._explainer = Explainer(controller, queues, unqueued_seeds)

    @property
    def handlers(self) -> Handlers:
        return {
            "queues": self._views.queues,
            "queued": self._views.queued,
            "preview_exclude": self._views.preview_exclude,
            "preview_change": self._preview_change,
            "committed_lengths": lambda: committed_lengths(self._store),
            "why": self._explainer.why,
        }

    async def _preview_change(self, text: str, seeds: list[str], with_queues: bool) -> FrontierEffects:
        """Work out what saving this text as the job would do. `seeds` are those that it adds."""
        crawl = self._controller.crawl
        draft = await asyncio.to_thread(_read_draft, text, CrawlFolder(crawl.folder))
        crawl.scope.hand_down(draft.scope)
        preview = Rescoping(self._controller, self._frontier, draft, is_preview=True, seconds=SEARCH_SECONDS)
        preview.effects.brakes = brakes_with(draft.order, crawl, self._frontier)
        if with_queues:
            await preview.add_seeds(seeds)
            await preview.drop()
            await preview.bring_back()
        return preview.effects
