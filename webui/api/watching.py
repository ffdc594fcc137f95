"""The API's handlers for matches and changes."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from typing import Annotated

from aiohttp import hdrs, web
from msgspec import Meta, Struct, field

from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.manager.manager import JobManager
from toecrawl.jobs.output.items.changes import ChangeFilter, ChangePage, find_changes
from toecrawl.jobs.output.items.matches import Matches, MatchFilter, MatchPage
from toecrawl.webui.api.messages import Limit, Offset
from toecrawl.webui.api.routing import BYTES

Before = Annotated[Offset | None, Meta(description="A reply's `before`, for older ones.")]


class MatchesQuery(MatchFilter):
    before: Before = None
    limit: Limit = 100


class ChangesQuery(ChangeFilter):
    before: Before = None
    limit: Limit = 100


class Marking(Struct, forbid_unknown_fields=True):
    """For the one match `ref`, or else for all that `filter` shows, short of a reply's `upto`."""

    read: bool
    ref: Offset | None = None
    filter: MatchFilter = field(default_factory=MatchFilter)
    upto: str | None = None


class Marked(Struct):
    changed: int


async def get_matches(manager: JobManager, name: str, query: MatchesQuery) -> MatchPage:
    """List the matches, newest first, and count them by day."""
    matches = await Matches.of(CrawlFolder(manager.folder(name)))
    return await asyncio.to_thread(matches.page, query, query.before, query.limit)


async def mark_matches(manager: JobManager, name: str, body: Marking) -> Marked:
    """Mark matches as read, or as unread again."""
    matches = await Matches.of(CrawlFolder(manager.folder(name)))
    return Marked(await asyncio.to_thread(matches.mark, body.read, body.filter, body.ref, body.upto))


async def _in_threads(pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
    while piece := await asyncio.to_thread(next, pieces, b""):
        yield piece


async def export_matches(manager: JobManager, name: str, query: MatchFilter) -> web.Response:
    """Download the matches that a filter shows, as CSV."""
    matches = await Matches.of(CrawlFolder(manager.folder(name)))
    pieces = await asyncio.to_thread(matches.export, query)
    headers = {hdrs.CONTENT_TYPE: BYTES, hdrs.CONTENT_DISPOSITION: 'attachment; filename="matches.csv"'}
    return web.Response(body=_in_threads(pieces), headers=headers)


async def get_changes(manager: JobManager, name: str, query: ChangesQuery) -> ChangePage:
    """List the pages and records that are new, changed or gone, newest first."""
    return await find_changes(CrawlFolder(manager.folder(name)), query, query.before, query.limit)
