"""The pages that explain what became of a URL, and that list a job's downloads."""

from collections import defaultdict
from functools import partial
from pathlib import Path

from aiohttp import web

from toecrawl.engine.errors import CrawlError, JobError, WrongState
from toecrawl.jobs.output.items.files import item_name
from toecrawl.webui.feed import feed_path
from toecrawl.webui.keys import MANAGER
from toecrawl.webui.pages.job import job_page
from toecrawl.webui.pages.paths import job_path

routes = web.RouteTableDef()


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
    paths = [Path(file.path) for file in folders["items"] if file.path.endswith(".jsonl")]
    divided = sorted({item_name(path) for path in paths if item_name(path) != path.stem})
    poll, feed = job_path(name, "downloads", live=1), feed_path(request)
    return await job_page(
        request, "downloads.html", "Downloads", folders=folders, divided=divided, poll=poll, feed=feed
    )
