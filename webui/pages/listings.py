"""The pages that explain what became of a URL, and that list a job's downloads."""

import asyncio
import contextlib
from collections import defaultdict
from functools import partial
from pathlib import Path

from aiohttp import web

from toecrawl.engine.errors import CrawlError, JobError, WrongState
from toecrawl.engine.storage.recovery import OPEN
from toecrawl.engine.web.urls import host_of
from toecrawl.jobs.config.job import load_job
from toecrawl.jobs.output.archive.extent import warc_files
from toecrawl.jobs.output.archive.image_index import screenshot_key
from toecrawl.jobs.output.items.files import item_name
from toecrawl.webui.api.downloads import ALL_WARCS, JOINED_LOGS, all_downloads
from toecrawl.webui.feed import feed_path
from toecrawl.webui.keys import MANAGER
from toecrawl.webui.language import _
from toecrawl.webui.pages.items import GALLERY
from toecrawl.webui.pages.job import folder_of, job_page, status_of
from toecrawl.webui.pages.paths import job_path

routes = web.RouteTableDef()


@routes.get("/jobs/{name}/why")
async def why(request: web.Request) -> web.Response:
    job, url = await status_of(request), request.query.get("url", "").strip()
    show = partial(job_page, request, "why.html", "Why?", job=job, typed={"url": url}, why=None, failure="")
    if "too_long" in request.query:
        return await show(failure=_("That URL is too long for a link. Ask with `toecrawl why DIR URL`."))
    try:
        why = await request.app[MANAGER].why(request.match_info["name"], url) if url else None
    except (JobError, CrawlError, WrongState) as error:
        return await show(422, failure=str(error))
    picture, is_indexed = await _find_screenshot(request, why.url) if why and why.status else ("", True)
    return await show(why=why, screenshot=picture, is_indexed=is_indexed, is_list=bool(why and why.state != "finished"))


async def _find_screenshot(request: web.Request, url: str) -> tuple[str, bool]:
    """Its key if there is one, and whether the search is over. The archive is read only if the job takes any."""
    folder, key = folder_of(request), screenshot_key(url)
    with contextlib.suppress(JobError, OSError):
        job = await asyncio.to_thread(load_job, folder.job_file)
        if job.order.for_host(host_of(url)).browser.screenshot:
            found, is_indexed = await request.app[GALLERY].images_among(folder, [key])
            return key.hex() if found else "", is_indexed
    return "", True


@routes.get("/jobs/{name}/screenshots/{key:[0-9a-f]{32}}")
async def screenshot(request: web.Request) -> web.Response:
    if png := await request.app[GALLERY].screenshot(folder_of(request), bytes.fromhex(request.match_info["key"])):
        return web.Response(body=png, content_type="image/png")
    raise web.HTTPNotFound


@routes.get("/jobs/{name}/downloads")
async def downloads(request: web.Request) -> web.Response:
    job, folder = await status_of(request), folder_of(request)
    name, folders = request.match_info["name"], defaultdict(list)
    for file in await all_downloads(request.app[MANAGER], name):
        folders[file.path.partition("/")[0]].append(file)
    paths = [Path(file.path) for file in folders["items"] if file.path.endswith(".jsonl")]
    divided = sorted({item_name(path) for path in paths if item_name(path) != path.stem})
    return await job_page(
        *(request, "downloads.html", "Downloads"),
        job=job,
        folders=folders,
        divided=divided,
        all_warcs=ALL_WARCS,
        is_writing=folder.is_locked() and any(path.suffix == OPEN for path in warc_files(folder)),
        joined_logs=[path for path, log in JOINED_LOGS.items() if set(folder.parts_of(log)) - {folder.path / log}],
        poll=job_path(name, "downloads", live=1),
        feed=feed_path(request),
    )
