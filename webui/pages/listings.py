"""Why? for a URL, a job's downloads, and its latest items."""

import asyncio
import contextlib
import json
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

from aiohttp import web

from toecrawl.engine.errors import CrawlError, JobError, WrongState
from toecrawl.webui.feed import feed_path
from toecrawl.webui.keys import MANAGER
from toecrawl.webui.pages.job import job_page
from toecrawl.webui.pages.paths import job_path
from toecrawl.webui.pages.reading import query_number

routes = web.RouteTableDef()
_ITEMS_ON_A_PAGE, _ITEM_BYTES = 50, 1 << 20


@routes.get("/jobs/{name}/why")
async def why(request: web.Request) -> web.Response:
    url = request.query.get("url", "").strip()
    show = partial(job_page, request, "why.html", "Why?", typed={"url": url}, why=None, failure="")
    if "too_long" in request.query:
        return await show(failure="That URL is too long for a link. Ask with `toecrawl why DIR URL`.")
    try:
        return await show(why=await request.app[MANAGER].why(request.match_info["name"], url) if url else None)
    except (JobError, CrawlError, WrongState) as error:
        return await show(422, failure=str(error))


@routes.get("/jobs/{name}/downloads")
async def downloads(request: web.Request) -> web.Response:
    name, folders = request.match_info["name"], defaultdict(list)
    for file in request.app[MANAGER].downloads(name):
        folders[file.path.partition("/")[0]].append(file)
    poll, feed = job_path(name, "downloads", live=1), feed_path(request)
    return await job_page(request, "downloads.html", "Downloads", folders=folders, poll=poll, feed=feed)


def latest_items(path: Path, before: int | None) -> tuple[list[dict[str, Any]], int | None]:
    """Newest first, and the `before` of the older ones. An item of over a megabyte is passed over."""
    end = path.stat().st_size if before is None else min(before, path.stat().st_size)
    with path.open("rb") as file:
        start = file.seek(max(0, end - _ITEM_BYTES))
        lines = file.read(end - start).splitlines(keepends=True)
    items = []
    for line in reversed(lines[bool(start) and len(lines) > 1 :][-_ITEMS_ON_A_PAGE:]):
        end -= len(line)
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(item := json.loads(line), dict):
                items.append(item)
    return items, end or None


@routes.get("/jobs/{name}/items")
async def items(request: web.Request) -> web.Response:
    kind = request.query.get("kind", "")
    path = request.app[MANAGER].download(request.match_info["name"], f"items/{kind}.jsonl")
    found, before = await asyncio.to_thread(latest_items, path, query_number(request, "before"))
    is_older = "before" in request.query
    return await job_page(request, "items.html", "Overview", kind=kind, items=found, before=before, is_older=is_older)
