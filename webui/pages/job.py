"""A job's overview, and the frame that all its pages share."""

from typing import Any

from aiohttp import web

from toecrawl.engine.run.chain import ERROR_LOG
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.views import Details, JobStatus
from toecrawl.webui.keys import MANAGER
from toecrawl.webui.pages.chart import plot
from toecrawl.webui.pages.paths import job_path
from toecrawl.webui.pages.rendering import is_poll, render
from toecrawl.webui.pages.standing import standing_of
from toecrawl.webui.pages.tabs import watch_tabs

routes = web.RouteTableDef()


def folder_of(request: web.Request) -> CrawlFolder:
    return CrawlFolder(request.app[MANAGER].folder(request.match_info["name"]))


async def status_of(request: web.Request, details: bool = False) -> JobStatus:
    return await request.app[MANAGER].status(request.match_info["name"], details)


def _progress(job: JobStatus) -> str:
    return f"{job.state}.{job.totals.pass_number}.{job.fetched}"


async def job_page(request: web.Request, template: str, tab: str, status: int = 200, /, **values: Any) -> web.Response:
    """Render a page within the job's frame. Unless the page has a `poll` of its own, only its heading is live.

    A page that `is_list` is renewed, or marked as out of date, once the job has gone on. It must give the `job` as it
    was before the list was read.
    """
    job = values.pop("job", None) or await status_of(request)
    listed = _progress(job) if values.pop("is_list", False) else ""
    values.setdefault("poll", job_path(job.name, "heading", live=1, listed=listed))
    watch = await watch_tabs(request.app[MANAGER], job.name, with_count=not is_poll(request))
    standing = await standing_of(request.app[MANAGER], job)
    return render(request, template, status, job=job, tab=tab, watch=watch, standing=standing, **values)


@routes.get("/jobs/{name}/heading")
async def heading(request: web.Request) -> web.Response:
    job, listed = await status_of(request), request.query.get("listed", "")
    return await job_page(
        *(request, "job_page.html", ""),
        job=job,
        is_outdated=listed not in ("", _progress(job)),
        has_changed_state=not listed.startswith(f"{job.state}.{job.totals.pass_number}."),
        poll=job_path(job.name, "heading", live=1, listed=listed),
    )


@routes.get("/jobs/{name}")
async def overview(request: web.Request) -> web.Response:
    job = await status_of(request, details=True)
    details = job.details or Details()
    return await job_page(
        *(request, "job.html", "Overview"),
        job=job,
        details=details,
        error_logs=[path.name for path in folder_of(request).parts_of(ERROR_LOG)],
        rate_chart=plot([(sample.time, sample.rate) for sample in details.history]),
        queue_chart=plot([(sample.time, sample.queued) for sample in details.history]),
        poll=job_path(job.name, live=1),
    )


@routes.get("/jobs/{name}/{page:toes|seeds}")
async def toes_or_seeds(request: web.Request) -> web.Response:
    job, page = await status_of(request, details=True), request.match_info["page"]
    poll = job_path(job.name, page, live=1)
    return await job_page(request, f"{page}.html", "Overview", job=job, details=job.details, poll=poll)
