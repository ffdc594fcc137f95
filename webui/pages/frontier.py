"""The frontier: its queues, what is queued, and the changes that can be made without the editor."""

import asyncio
import contextlib
from functools import partial, reduce
from typing import Any

from aiohttp import web

from toecrawl.engine.errors import CrawlError, JobError, WrongState
from toecrawl.jobs.config.editing import Amendment
from toecrawl.jobs.config.editor_check import JobRefused
from toecrawl.jobs.effects import Effects
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.manager.manager import JobManager
from toecrawl.jobs.views import LineProblem, Verdict
from toecrawl.webui.keys import MANAGER
from toecrawl.webui.language import _
from toecrawl.webui.pages.effects import preview_response
from toecrawl.webui.pages.job import job_page, status_of
from toecrawl.webui.pages.paths import job_path
from toecrawl.webui.pages.reading import query_number, typed_fields
from toecrawl.webui.pages.rendering import is_poll, see_other
from toecrawl.webui.pages.short_form import PACE_KEYS, errors_by_field, number_or_text, read_seeds

routes = web.RouteTableDef()
QUEUES_ON_A_PAGE = 25
_JOB_ERRORS = (JobError, CrawlError, WrongState)


def _pace(manager: JobManager, name: str) -> dict[str, str]:
    """The job's settings for toes and politeness, as a form's values. Empty if the job file is broken."""
    with contextlib.suppress(JobError):
        order = manager.order(name)
        return {key: f"{reduce(getattr, key.split('.'), order):.10g}" for key in PACE_KEYS}
    return {}


async def _frontier_page(request: web.Request, typed: dict[str, str], errors: dict[str, str]) -> web.Response:
    manager, job = request.app[MANAGER], await status_of(request)
    search, offset = request.query.get("search", ""), query_number(request, "offset") or 0
    stamp = f"{job.state}.{job.totals.commits}"
    values: dict[str, Any] = {"queues": None, "failure": "", "search": search, "offset": offset, "errors": errors}
    # An offline query takes a process, so a poll asks only if something has happened.
    if job.state == "running" or request.query.get("seen") != stamp:
        try:
            values["queues"] = await manager.queues(job.name, search, offset, QUEUES_ON_A_PAGE)
        except _JOB_ERRORS as error:
            values["failure"] = str(error)
    if not is_poll(request):
        values["typed"] = await asyncio.to_thread(_pace, manager, job.name) | {"search": search} | typed
        values["is_divided"] = CrawlFolder(manager.folder(job.name)).shards_file.exists()
    poll = job_path(job.name, "frontier", search=search, offset=offset, live=1, seen=stamp)
    status = 422 if errors else 200
    return await job_page(
        request, "frontier.html", "Frontier", status, job=job, poll=poll, step=QUEUES_ON_A_PAGE, **values
    )


@routes.get("/jobs/{name}/frontier")
async def frontier(request: web.Request) -> web.Response:
    return await _frontier_page(request, {}, {})


def _amendment(manager: JobManager, name: str, typed: dict[str, str]) -> Amendment:
    """The change that one of the page's forms asks for. Raises JobRefused for a bad seed."""
    if "hosts_of" in typed:
        return Amendment(hosts_of=typed["hosts_of"].split())
    if "seeds" in typed:
        seeds, bad_seed = read_seeds(typed["seeds"])
        if bad_seed or not seeds:
            raise JobRefused(Verdict([LineProblem(None, "seeds", bad_seed or _("Give at least one URL."))]))
        return Amendment(seeds=seeds)
    present = _pace(manager, name)
    given = {key: typed.get(key, "").strip() for key in PACE_KEYS}
    return Amendment({key: number_or_text(text) for key, text in given.items() if text not in ("", present.get(key))})


@routes.post("/jobs/{name}/frontier/preview")
async def preview_change(request: web.Request) -> web.Response:
    manager, name, typed = request.app[MANAGER], request.match_info["name"], await typed_fields(request)

    async def effects() -> Effects:
        return await manager.preview_change(name, await asyncio.to_thread(_amendment, manager, name, typed))

    return await preview_response(request, effects())


@routes.post("/jobs/{name}/frontier")
async def change(request: web.Request) -> web.Response:
    typed = await typed_fields(request)
    manager, name = request.app[MANAGER], request.match_info["name"]
    try:
        effects = await manager.change(name, await asyncio.to_thread(_amendment, manager, name, typed))
    except JobRefused as refusal:
        errors = errors_by_field(refusal.problems)
        return await _frontier_page(request, typed, errors if errors.keys() <= typed.keys() else {"": str(refusal)})
    except _JOB_ERRORS as error:
        return await _frontier_page(request, typed, {"": str(error)})
    done = _("Saved.") if effects.settings else _("The job file already says that.")
    return see_other(request, job_path(name, "frontier"), done, effects=effects)


@routes.get("/jobs/{name}/queued")
async def queued(request: web.Request) -> web.Response:
    queue, host, after = (request.query.get(key, "") for key in ("queue", "host", "after"))
    job = await status_of(request)  # first, so that the list is no older than its heading
    found = await request.app[MANAGER].queued(request.match_info["name"], queue, host, after)
    return await job_page(
        request, "queued.html", "Frontier", job=job, is_list=True, found=found, queue=queue, host=host, after=after
    )


@routes.get("/jobs/{name}/exclude")
async def preview(request: web.Request) -> web.Response:
    pattern = request.query.get("pattern", "")
    show = partial(job_page, request, "exclude.html", "Frontier", typed={"pattern": pattern}, preview=None)
    if not pattern.strip():
        return await show()
    try:
        found = await request.app[MANAGER].preview_exclude(request.match_info["name"], pattern)
    except _JOB_ERRORS as error:
        return await show(422, notices=[("bad", str(error))])
    return await show(preview=found, notices=[("warn", found.warning)] if found.warning else [])


@routes.post("/jobs/{name}/exclude")
async def exclude(request: web.Request) -> web.Response:
    name, pattern = request.match_info["name"], (await typed_fields(request)).get("pattern", "")
    if not pattern.strip():
        raise JobError(_("an empty pattern would exclude every URL"))
    effects = await request.app[MANAGER].change(name, Amendment(exclude=[pattern]))
    return see_other(
        request, job_path(name, "frontier"), _("Excluded {pattern}").format(pattern=pattern), effects=effects
    )
