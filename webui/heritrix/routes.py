"""The routes under /engine."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Awaitable
from functools import partial

from aiohttp import hdrs, web

from toecrawl.engine.errors import JobError, WrongState
from toecrawl.engine.storage.logs import CRAWL_LOG
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.manager.job_store import NoSuchFile
from toecrawl.jobs.output.shard_files import joined_log
from toecrawl.webui.api.downloads import Streamed
from toecrawl.webui.api.handlers import attachment
from toecrawl.webui.errors import Refusal
from toecrawl.webui.heritrix import new_jobs
from toecrawl.webui.heritrix.actions import JobActions
from toecrawl.webui.heritrix.configuration import Configuration
from toecrawl.webui.heritrix.documents import document
from toecrawl.webui.heritrix.job_files import BEANS, inputs
from toecrawl.webui.heritrix.metadata import JOB_LOG
from toecrawl.webui.heritrix.status import REPORTS, engine_document, file_url, job_document, job_url
from toecrawl.webui.keys import MANAGER
from toecrawl.webui.security import ENGINE, read_form

_JOB = ENGINE + "/job/{name}"
_LOCKS = web.AppKey("engine_locks", defaultdict[str, asyncio.Lock])
_NO_ANY_PATH = "toecrawl gives no access to files outside a job; a job's own are under /engine/job/NAME/jobdir/"
_REFUSED = {
    _JOB + "/script": "toecrawl runs no scripts, as it has no JVM; control a job through /api, or give it a processor",
    _JOB + "/beans": "toecrawl has no beans; to change a running job, use PATCH /api/jobs/NAME",
    ENGINE + "/anypath": _NO_ANY_PATH,
    ENGINE + "/jobsdir": _NO_ANY_PATH,
}


def add_engine(app: web.Application) -> None:
    app[_LOCKS] = defaultdict(asyncio.Lock)
    for slash in ("", "/"):
        app.add_routes([web.get(ENGINE + slash, _get_engine), web.post(ENGINE + slash, _post_engine)])
        app.add_routes([web.get(_JOB + slash, _get_job), web.post(_JOB + slash, _post_job)])
    app.router.add_get(_JOB + "/jobdir/{path:.+}", _get_file)
    app.router.add_put(_JOB + "/jobdir/{path:.+}", _put_file)
    app.router.add_get(_JOB + "/report/{report}", _get_report)
    for path, reason in _REFUSED.items():
        for method in (hdrs.METH_GET, hdrs.METH_POST, hdrs.METH_PUT):
            app.router.add_route(method, path, partial(_refuse, reason))
            app.router.add_route(method, path + "/{rest:.*}", partial(_refuse, reason))


async def _refuse(reason: str, request: web.Request) -> web.Response:
    raise Refusal(403, reason)


def _engine_url(request: web.Request) -> str:
    secure = request.secure or request.headers.get("X-Forwarded-Proto") == "https"
    return f"{'https' if secure else 'http'}://{request.host}{ENGINE}"


def _lock(request: web.Request) -> asyncio.Lock:
    """The job's lock. An action is several steps of the manager, and another must not come between them."""
    return request.app[_LOCKS][request.app[MANAGER].folder(request.match_info["name"]).name]


async def _fields(request: web.Request) -> defaultdict[str, str]:
    form = await read_form(request)
    return defaultdict(str, {name: value.strip() for name, value in form.items() if isinstance(value, str)})


async def _see_other(request: web.Request, url: str, work: Awaitable[list[str] | None]) -> web.Response:
    """Do the work and redirect. Clients count on a 303 even if the state forbids it, as in terminating an ended job."""
    try:
        warnings = await work or []
    except WrongState as error:
        warnings = [str(error)]
    response = document(request, "result", {"warnings": warnings}, 303)
    response.headers[hdrs.LOCATION] = url
    return response


async def _get_engine(request: web.Request) -> web.Response:
    return document(request, "engine", await engine_document(request.app[MANAGER], _engine_url(request)))


async def _post_engine(request: web.Request) -> web.Response:
    form = await _fields(request)
    manager, url = request.app[MANAGER], _engine_url(request)
    match form["action"]:
        case "create":
            return await _see_other(request, url, new_jobs.create(manager, form["createpath"]))
        case "add" if path := form["addpath"] or form["path"]:
            return await _see_other(request, url, new_jobs.add(manager, path))
        case "add":
            raise JobError("add needs addpath, the folder of a Heritrix job")
        case "rescan":
            return await _see_other(request, url, new_jobs.rescan(manager))
    raise JobError(f"action must be one of create, add, rescan (found {shown(form['action'])})")


async def _get_job(request: web.Request) -> web.Response:
    content = await job_document(request.app[MANAGER], request.match_info["name"], _engine_url(request))
    return document(request, "job", content)


async def _post_job(request: web.Request) -> web.Response:
    form = await _fields(request)
    manager, name = request.app[MANAGER], request.match_info["name"]
    async with _lock(request):
        if new_name := form["copyTo"]:
            work = new_jobs.copy(manager, name, new_name)
        elif form["action"] == "delete":
            return await _see_other(request, _engine_url(request), manager.delete(name))
        else:
            action = "build" if form["action"] in ("validate", "checkXML", "instantiate") else form["action"]
            work = JobActions(manager, name).carry_out(action, form["checkpoint"])
        return await _see_other(request, job_url(_engine_url(request), new_name or name), work)


async def _get_file(request: web.Request) -> web.StreamResponse:
    manager, name, path = request.app[MANAGER], request.match_info["name"], request.match_info["path"]
    folder = CrawlFolder(manager.folder(name))
    if path in inputs(folder):
        return attachment(folder.path / path)
    # Heritrix keeps a launch's output in a folder that is named for its time, and links `latest` to it.
    path = JOB_LOG if path == "job.log" else re.sub("^latest/", "", path)
    if path == CRAWL_LOG and (parts := folder.parts_of(path)) not in ([], [folder.path / path]):
        paths = [manager.download(name, f"logs/{part.name}") for part in parts]
        return Streamed(joined_log(paths), {"Content-Type": "application/octet-stream"})
    return attachment(await asyncio.to_thread(manager.download, name, path))


async def _put_file(request: web.Request) -> web.Response:
    manager, name, path = request.app[MANAGER], request.match_info["name"], request.match_info["path"]
    content = await request.read()
    async with _lock(request):
        is_new = path not in (BEANS, *inputs(CrawlFolder(manager.folder(name))))
        warnings = await Configuration(manager, name).upload(path, content)
    return document(request, "result", {"warnings": warnings}, 201 if is_new else 200)


async def _get_report(request: web.Request) -> web.Response:
    manager, name, report = request.app[MANAGER], request.match_info["name"], request.match_info["report"]
    if report not in REPORTS:
        raise NoSuchFile(f"there is no report called {shown(report)}; there are {', '.join(REPORTS)}")
    await manager.refresh_reports(name)
    path = f"reports/{REPORTS[report]}-report.txt"
    if not (manager.folder(name) / path).exists():
        raise NoSuchFile(f"{name} has no {report} yet; it is written when a run ends")
    return web.Response(status=303, headers={hdrs.LOCATION: file_url(_engine_url(request), name, path)})
