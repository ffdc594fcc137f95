"""The crawl log, and the links that scope turned away."""

import asyncio
import contextlib
from datetime import datetime
from functools import partial

from aiohttp import web

from toecrawl.engine.errors import JobError
from toecrawl.engine.storage.logs import CRAWL_LOG, SCOPE_LOG
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.output.log_search import WHOLE, range_of_pass, search_log, search_scope_log
from toecrawl.jobs.output.reverse_reader import LogRange
from toecrawl.jobs.output.shard_files import Cursor
from toecrawl.jobs.views import JobStatus, PassView
from toecrawl.webui.keys import MANAGER
from toecrawl.webui.pages.job import job_page, status_of
from toecrawl.webui.pages.paths import job_path
from toecrawl.webui.pages.rendering import is_poll

routes = web.RouteTableDef()


def _log_range(request: web.Request, job: JobStatus, log: str) -> LogRange:
    """The part of the log to search: that of the chosen pass, by default the present one."""
    passes, chosen = job.details.passes if job.details else [], request.query.get("pass", "")
    if chosen == "all" or not passes:
        return WHOLE
    if chosen and chosen not in [str(each.number) for each in passes]:
        raise JobError(f"the history has no pass {shown(chosen)}")
    return range_of_pass(passes, int(chosen or passes[-1].number), log)


def _pass_at(passes: list[PassView], logged: str) -> int | str:
    """The pass that was running at a log line's time."""
    with contextlib.suppress(ValueError):
        moment = datetime.fromisoformat(logged).timestamp() + 0.001  # the log cuts off what is finer
        return max(each.number for each in passes if each.started <= moment)
    return ""


def _filters(request: web.Request, *names: str) -> dict[str, str]:
    return {name: request.query.get(name, "").strip() for name in names}


@routes.get("/jobs/{name}/log")
async def crawl_log(request: web.Request) -> web.Response:
    job, typed = await status_of(request, details=True), _filters(request, "text", "status", "host", "type", "pass")
    pass_at = partial(_pass_at, job.details.passes if job.details else [])
    show = partial(job_page, request, "log.html", "Log", job=job, typed=typed, pass_at=pass_at, page=None)
    poll_from = partial(job_path, job.name, "log", **typed, live=1, state=job.state)
    try:
        within, before = _log_range(request, job, CRAWL_LOG), request.query.get("before")
        search = partial(
            search_log,
            request.app[MANAGER].folder(job.name) / CRAWL_LOG,
            text=typed["text"],
            status=typed["status"],
            host=typed["host"],
            mime=typed["type"],
            within=within,
            before=before,
            counted_types=job.totals.types.keys() - {"other"},
        )
        # A search may read the whole log, so a poll first looks whether any new line matches.
        seen = Cursor.parse(request.query.get("seen"), "seen")
        is_the_same_state = request.query.get("state", job.state) == job.state
        if is_poll(request) and is_the_same_state and seen and seen.has_reached(within.start):
            news = await asyncio.to_thread(search, after=str(seen), limit=1)
            if not news.lines and news.before is None:
                return await show(poll=poll_from(seen=news.after))
        page = await asyncio.to_thread(search)
    except JobError as error:
        return await show(422, notices=[("bad", str(error))])
    if before or within.end:
        return await show(page=page, is_older="before" in request.query, following=False)
    return await show(page=page, is_older=False, following=True, poll=poll_from(seen=page.after))


@routes.get("/jobs/{name}/rejected")
async def rejected_links(request: web.Request) -> web.Response:
    job, typed = await status_of(request, details=True), _filters(request, "text", "rule", "pass")
    within, before = _log_range(request, job, SCOPE_LOG), request.query.get("before")
    path = request.app[MANAGER].folder(job.name) / SCOPE_LOG
    page = await asyncio.to_thread(
        search_scope_log, path, rule=typed["rule"], text=typed["text"], within=within, before=before
    )
    is_older = "before" in request.query
    return await job_page(
        request, "rejected.html", "Log", job=job, typed=typed, page=page, is_older=is_older, is_list=not is_older
    )
