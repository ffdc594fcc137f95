"""Answers a query about a whole crawl by asking its shards, and merges what they say."""

import asyncio
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from msgspec.structs import replace

from toecrawl.engine.errors import JobError, WrongState
from toecrawl.engine.run.service import Handlers
from toecrawl.engine.shard.partition import Shard
from toecrawl.engine.web.urls import parse_seed
from toecrawl.jobs import views
from toecrawl.jobs.distributed.protocol import RpcTransport, ask_shard
from toecrawl.jobs.effects import FrontierEffects, merge_frontier_effects
from toecrawl.jobs.rpc import NotListening
from toecrawl.jobs.runtime.details import SHOWN_PASSES, SHOWN_SEEDS, TOP_HOSTS, busiest_first, failed_first
from toecrawl.jobs.runtime.queries import MAX_LISTED, PREVIEWED_URLS
from toecrawl.jobs.state.totals import add_counts

T = TypeVar("T")
_MAX_CROSSINGS = 100
_OUTCOMES = ("open", "abandoned", "limit", "complete")


class QueryFanout:
    def __init__(self, transport: RpcTransport, count: int) -> None:
        self._transport, self._count = transport, count
        self._owner_of = Shard(0, count).owner_of
        self.handlers: Handlers = {
            "queues": self._queues,
            "queued": self._queued,
            "preview_exclude": self._preview_exclude,
            "preview_change": partial(self.effects_of, "preview_change"),
            "committed_lengths": self._committed_lengths,
            "why": self._why,
        }

    async def _ask(self, number: int, name: str, kind: type[T], /, **arguments: Any) -> T:
        try:
            return await ask_shard(self._transport, number, name, kind, **arguments)
        except NotListening:
            raise WrongState(f"shard {number} does not answer just now") from None

    async def ask_all(self, name: str, kind: type[T], /, **arguments: Any) -> Sequence[T]:
        """Every shard's answer, in their order. If one fails, the error is raised once the others have answered."""
        asks = [asyncio.ensure_future(self._ask(number, name, kind, **arguments)) for number in range(self._count)]
        await asyncio.gather(*asks, return_exceptions=True)
        return [each.result() for each in asks]

    async def effects_of(self, name: str, /, **arguments: Any) -> FrontierEffects:
        return merge_frontier_effects(await self.ask_all(name, FrontierEffects, **arguments))

    async def _queues(self, search: str, offset: int, limit: int) -> views.QueueList:
        offset = max(0, offset)
        end = offset + min(limit, MAX_LISTED)
        largest, total = list[views.QueueView](), 0
        for start in range(0, max(1, end), MAX_LISTED):
            lists = await self.ask_all("queues", views.QueueList, search=search, offset=start, limit=end - start)
            largest += [queue for each in lists for queue in each.queues]
            total = sum(each.total for each in lists)
            if all(each.total <= start + MAX_LISTED for each in lists):
                break
        return views.QueueList(total, sorted(largest, key=lambda queue: (-queue.size, queue.name))[offset:end])

    async def _queued(self, queue: str, host: str, after: str, limit: int) -> views.QueuedUrls:
        """List queued URLs, one shard after another. The cursor is a shard's number, a dot and its own cursor."""
        first, dot, after = after.partition(".") if after else ("0", ".", "")
        if not (dot and first.isascii() and first.isdigit() and len(first) < 5):
            raise JobError("`after` must be the cursor of an earlier answer")
        urls, limit = list[views.QueuedUrl](), max(1, min(limit, MAX_LISTED))
        for number in range(int(first), self._count):
            if len(urls) >= limit:
                return views.QueuedUrls(urls, f"{number}.")
            room = limit - len(urls)
            some = await self._ask(number, "queued", views.QueuedUrls, queue=queue, host=host, after=after, limit=room)
            urls += some.urls
            after = ""
            if some.cursor:
                return views.QueuedUrls(urls, f"{number}.{some.cursor}")
        return views.QueuedUrls(urls, "")

    async def _preview_exclude(self, pattern: str) -> views.ExcludePreview:
        previews = await self.ask_all("preview_exclude", views.ExcludePreview, pattern=pattern)
        return views.ExcludePreview(
            matched=sum(each.matched for each in previews),
            searched=sum(each.searched for each in previews),
            queued=sum(each.queued for each in previews),
            urls=[url for each in previews for url in each.urls][:PREVIEWED_URLS],
            warning=max(each.warning for each in previews),
        )

    async def _committed_lengths(self) -> dict[str, int]:
        parts = await self.ask_all("committed_lengths", dict[str, int])
        return {name: length for part in parts for name, length in part.items()}

    async def _why(self, url: str) -> views.Explanation:
        try:
            owner = self._owner_of(parse_seed(url))
        except ValueError:
            owner = 0  # any shard can say what is wrong with the URL
        answer = await self._ask(owner, "why", views.Explanation, url=url)
        # A link that was turned away is known only to the shard of its page.
        for other in range(self._count):
            if answer.state == "unknown" and other != owner:
                theirs = await self._ask(other, "why", views.Explanation, url=url)
                if theirs.state == "rejected":
                    theirs.robots, theirs.notes = answer.robots, answer.notes  # the owner knows the site
                    answer = theirs
        await self._complete_path(answer)
        return answer

    async def _complete_path(self, answer: views.Explanation) -> None:
        """Extend the path back to its seed. A shard can trace it only as far as the first page of another shard."""
        for _ in range(_MAX_CROSSINGS):
            if len(answer.path) < 2 or answer.path[0].status is not None:
                return
            top = answer.path[0].url
            above = (await self._ask(self._owner_of(top), "why", views.Explanation, url=top)).path
            if not above or above[-1].status is None:
                return
            met = {step.url for step in answer.path[1:]}
            answer.path[:1] = [step for step in above if step.url not in met]


def merge_passes(parts: Sequence[views.PassView]) -> views.PassView:
    outcome = min((part.outcome for part in parts), key=_OUTCOMES.index)
    return views.PassView(
        number=parts[0].number,
        started=min((part.started for part in parts if part.started), default=0.0),
        ended=None if outcome == "open" else max(part.ended or 0 for part in parts),
        outcome=outcome,
        fetched=sum(part.fetched for part in parts),
        errors=sum(part.errors for part in parts),
        bytes=sum(part.bytes for part in parts),
        seconds=max(part.seconds for part in parts),
        log_offsets={name: offset for part in parts for name, offset in part.log_offsets.items()},
        revisits=sum(part.revisits or 0 for part in parts),
        items=add_counts(part.items or {} for part in parts),
    )


def merge_details(parts: Sequence[views.Details]) -> views.Details:
    passes: dict[int, list[views.PassView]] = {}
    for each in chain.from_iterable(part.passes for part in parts):
        passes.setdefault(each.number, []).append(each)
    toes = chain.from_iterable(part.toes for part in parts)
    return views.Details(
        toes=[replace(toe, number=number) for number, toe in enumerate(toes, 1)],
        idle="; ".join(f"process {number}: {part.idle}" for number, part in enumerate(parts[:4]) if part.idle),
        brake=next((part.brake for part in parts if part.brake), None),
        hosts=sorted(chain.from_iterable(part.hosts for part in parts), key=busiest_first)[:TOP_HOSTS],
        host_count=sum(part.host_count for part in parts),
        seeds=sorted(chain.from_iterable(part.seeds for part in parts), key=failed_first)[:SHOWN_SEEDS],
        seed_count=sum(part.seed_count for part in parts),
        passes=[merge_passes(passes[number]) for number in sorted(passes)][-SHOWN_PASSES - 1 :],
    )
