"""The Secrets page: sets what a job names as `${NAME}`, without a restart. A value is never shown again."""

import asyncio
import contextlib
import logging

from aiohttp import web

from toecrawl.engine.errors import JobError
from toecrawl.engine.order.secrets import REFERENCE
from toecrawl.jobs.config.kept_secrets import KeptSecrets
from toecrawl.jobs.manager.job_store import NoSuchJob
from toecrawl.jobs.manager.manager import JobManager
from toecrawl.webui.keys import MANAGER
from toecrawl.webui.language import _
from toecrawl.webui.pages.reading import typed_fields
from toecrawl.webui.pages.rendering import render, see_other

routes = web.RouteTableDef()
log = logging.getLogger(__name__)


def load_secrets(app: web.Application) -> None:
    """Load them at the start, since the console itself sends alerts between passes."""
    app.on_startup.append(_load)


async def _load(app: web.Application) -> None:
    try:
        KeptSecrets(app[MANAGER].root).load()
    except JobError as error:
        log.error("%s", error)


def _jobs_by_secret(manager: JobManager) -> dict[str, list[str]]:
    jobs: dict[str, list[str]] = {name: [] for name in sorted(KeptSecrets(manager.root).load())}
    for job in manager.names():
        with contextlib.suppress(JobError, NoSuchJob):
            for name in jobs.keys() & REFERENCE.findall(manager.source(job)):
                jobs[name].append(job)
    return jobs


async def _page(request: web.Request, status: int = 200, **values: object) -> web.Response:
    jobs = await asyncio.to_thread(_jobs_by_secret, request.app[MANAGER])
    return render(request, "secrets.html", status, secrets=jobs, **values)


@routes.get("/secrets")
async def secrets(request: web.Request) -> web.Response:
    return await _page(request)


@routes.post("/secrets")
async def change(request: web.Request) -> web.Response:
    typed, manager = await typed_fields(request), request.app[MANAGER]
    kept = KeptSecrets(manager.root)
    if name := typed.get("remove"):
        users = await asyncio.to_thread(_jobs_by_secret, manager)
        if name not in users:
            return see_other(request, "/secrets")
        if users[name]:
            raise JobError(
                _("{name} was not removed, since the job {job} names it").format(name=name, job=users[name][0])
            )
        kept.remove(name)
        return see_other(request, "/secrets", _("{name} is removed.").format(name=name))
    name = typed.get("secret", "").strip(" ${}")
    try:
        kept.keep({name: typed.get("value", "")})
    except JobError as error:
        return await _page(request, 422, typed={"secret": name}, errors={"": str(error)})
    return see_other(
        request,
        "/secrets",
        _("{name} is saved. A job that is running takes it up at its next start.").format(name=name),
    )
