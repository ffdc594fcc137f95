"""Answers a question about a crawl by asking its shards."""

import asyncio
from collections.abc import Sequence
from typing import Any, TypeVar

from toecrawl.engine.errors import JobError, WrongState
from toecrawl.engine.run.service import Handlers
from toecrawl.engine.shard.partition import Shard
from toecrawl.engine.web.urls import parse_seed
from toecrawl.jobs.distributed.protocol import Switchboard, ask_shard
from toecrawl.jobs.rpc import NotListening
from toecrawl.jobs.runtime.queries import MAX_LISTED, PREVIEWED_URLS
from toecrawl.jobs.views import ExcludePreview, Explanation, QueuedUrl, QueuedUrls, QueueList, QueueView

T = TypeVar("T")
_MAX_CROSSINGS = 100


class JointQuestions:
    def __init__(self, shards: Switchboard, count: int) -> None:
        self._shards, self._count, self._owner_of = shards, count, Shard(0, count).owner_of
        self.handlers: Handlers = {
            "queues": self._queues,
            "queued": self._queued,
            "preview_exclude": self._preview_exclude,
            "committed_lengths": self._committed_lengths,
            "why": self._why,
        }

    async def _ask(self, number: int, name: str, kind: type[T], /, **arguments: Any) -> T:
        try:
            return await ask_shard(self._shards, number, name, kind, **arguments)
        except NotListening:
            raise WrongState(f"shard {number} does not answer just now") from None

    async def ask_all(self, name: str, kind: type[T], /, **arguments: Any) -> Sequence[T]:
        """Even if one fails, it waits for the others."""
        asks = [asyncio.ensure_future(self._ask(number, name, kind, **arguments)) for number in range(self._count)]
        await asyncio.gather(*asks, return_exceptions=True)
        return [each.result() for each in asks]

    async def _queues(self, search: str, offset: int, limit: int) -> QueueList:
        offset = max(0, offset)
        end, largest, total = offset + min(limit, MAX_LISTED), list[QueueView](), 0
        for start in range(0, max(1, end), MAX_LISTED):
            lists = await self.ask_all("queues", QueueList, search=search, offset=start, limit=end - start)
            largest += [queue for each in lists for queue in each.queues]
            total = sum(each.total for each in lists)
            if all(each.total <= start + MAX_LISTED for each in lists):
                break
        return QueueList(total, sorted(largest, key=lambda queue: (-queue.size, queue.name))[offset:end])

    async def _queued(self, queue: str, host: str, after: str, limit: int) -> QueuedUrls:
        """The cursor is a shard's number, and that shard's own."""
        first, dot, after = after.partition(".") if after else ("0", ".", "")
        if not (dot and first.isascii() and first.isdigit() and len(first) < 5):
            raise JobError("`after` must be the cursor of an earlier answer")
        urls, limit = list[QueuedUrl](), max(1, min(limit, MAX_LISTED))
        for number in range(int(first), self._count):
            if len(urls) >= limit:
                return QueuedUrls(urls, f"{number}.")
            some = await self._ask(
                number, "queued", QueuedUrls, queue=queue, host=host, after=after, limit=limit - len(urls)
            )
            urls, after = urls + some.urls, ""
            if some.cursor:
                return QueuedUrls(urls, f"{number}.{some.cursor}")
        return QueuedUrls(urls, "")

    async def _preview_exclude(self, pattern: str) -> ExcludePreview:
        previews = await self.ask_all("preview_exclude", ExcludePreview, pattern=pattern)
        return ExcludePreview(
            matched=sum(each.matched for each in previews),
            searched=sum(each.searched for each in previews),
            queued=sum(each.queued for each in previews),
            urls=[url for each in previews for url in each.urls][:PREVIEWED_URLS],
        )

    async def _committed_lengths(self) -> dict[str, int]:
        parts = await self.ask_all("committed_lengths", dict[str, int])
        return {name: length for part in parts for name, length in part.items()}

    async def _why(self, url: str) -> Explanation:
        try:
            owner = self._owner_of(parse_seed(url))
        except ValueError:
            owner = 0  # it says what is wrong
        answer = await self._ask(owner, "why", Explanation, url=url)
        # A link that was turned away is known only to the shard of its page.
        for other in range(self._count):
            if answer.state == "unknown" and other != owner:
                theirs = await self._ask(other, "why", Explanation, url=url)
                if theirs.state == "rejected":
                    theirs.robots, theirs.notes = answer.robots, answer.notes  # the owner knows the site
                    answer = theirs
        await self._complete_path(answer)
        return answer

    async def _complete_path(self, answer: Explanation) -> None:
        """A shard's path ends at the first page that is another shard's."""
        for _ in range(_MAX_CROSSINGS):
            if len(answer.path) < 2 or answer.path[0].status is not None:
                return
            top = answer.path[0].url
            above = (await self._ask(self._owner_of(top), "why", Explanation, url=top)).path
            if not above or above[-1].status is None:
                return
            met = {step.url for step in answer.path[1:]}
            answer.path[:1] = [step for step in above if step.url not in met]
