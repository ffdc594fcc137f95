"""The YAML editor, for a new job and for one that exists."""

import asyncio
import contextlib
import hashlib
import re
from functools import reduce
from importlib.resources import files
from operator import getitem
from pathlib import Path
from typing import Any

from aiohttp import web

from toecrawl.engine.errors import CrawlError, JobError, WrongState
from toecrawl.engine.translation.language import marked
from toecrawl.jobs.config.editor_check import JOB_FILE, JobRefused
from toecrawl.jobs.config.job import as_name, parse_job
from toecrawl.jobs.config.yaml_document import YamlDocument
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.webui.keys import MANAGER
from toecrawl.webui.language import _
from toecrawl.webui.pages.effects import preview_response
from toecrawl.webui.pages.job import job_page
from toecrawl.webui.pages.paths import job_path
from toecrawl.webui.pages.reading import keep_uploads, typed_fields, uploaded_files
from toecrawl.webui.pages.rendering import render, see_other
from toecrawl.webui.pages.short_form import free_name

routes = web.RouteTableDef()
_SETTING = re.compile(r"[a-z_]{1,30}(\[[0-9]{1,6}\])?(\.[a-z_]{1,30}){0,2}")
_REFUSED = marked("Nothing was saved: the job has problems.")
_EDIT_CONFLICT = marked(
    "Nothing was saved: the job file has changed since you opened it. Save again to replace it with this."
)


def _version(text: str) -> str:
    return hashlib.sha1(text.encode()).hexdigest()


def _line_of(setting: str, text: str) -> tuple[int, bool]:
    """The line of a setting such as `overrides[0].site`, or else of its section, and whether the job has it."""
    key = tuple(int(part) if part.isdigit() else part for part in re.findall(r"\w+", setting))
    try:
        document = YamlDocument(text, JOB_FILE)
    except JobError:
        return 1, False
    try:
        reduce(getitem, key, document.data)
    except (LookupError, TypeError):
        return document.line_of(key), False
    return document.line_of(key), True


def _starter() -> str:
    """The starter job, without its opening lines, which speak of the command line."""
    return files("toecrawl.jobs").joinpath("starter.yaml").read_text("utf-8").partition("\n\n")[2]


async def editor_page(
    request: web.Request, typed: dict[str, str], uploads: dict[str, bytes], status: int = 200, **given: Any
) -> web.Response:
    values = {"typed": typed, "problems": [], "unsaved": status != 200, **keep_uploads(request, uploads)} | given
    if not (name := request.match_info.get("name")):
        return render(request, "editor.html", status, job=None, version="", **values)
    manager = request.app[MANAGER]
    held = sorted(path.name for path in CrawlFolder(manager.folder(name)).files.glob("[!._]*"))
    version = _version(manager.source(name))
    if "trial" in given:  # or trying a page would hide a change that was made meanwhile
        version = typed.get("version", version)
    return await job_page(request, "editor.html", "Edit", status, version=version, files=held[:50], **values)


async def create(request: web.Request, name: str, text: str, uploads: dict[str, bytes], start: bool) -> web.Response:
    manager = request.app[MANAGER]
    warnings = await manager.save(name, text, uploads, new=True)
    if start:
        await manager.start(name)
    return see_other(request, job_path(name), warnings=warnings)


def _name_for(text: str, taken: list[str]) -> str:
    with contextlib.suppress(JobError):
        order = parse_job(text, JOB_FILE, Path()).order
        return order.name or free_name(order.seeds, taken)
    return free_name([], taken)


@routes.get("/new/yaml")
async def blank_editor(request: web.Request) -> web.Response:
    return await editor_page(request, {"text": _starter()}, {})


@routes.post("/new/yaml")
async def save_new(request: web.Request) -> web.Response:
    typed, uploads = await typed_fields(request), await uploaded_files(request)
    text, taken = typed.get("text", ""), request.app[MANAGER].names()
    name = typed.get("name", "").strip() or await asyncio.to_thread(_name_for, text, taken)
    try:
        return await create(request, name, text, uploads, start=typed.get("then") == "start")
    except JobRefused as refusal:
        return await editor_page(request, typed, uploads, 422, errors={"": _(_REFUSED)}, problems=refusal.problems)
    except (JobError, WrongState) as error:
        return await editor_page(request, typed, uploads, 422, errors={"name": str(error)})
    except (CrawlError, OSError) as error:
        return await editor_page(request, typed, uploads, 500, errors={"": str(error)})


@routes.get("/jobs/{name}/edit")
async def editor(request: web.Request) -> web.Response:
    text, setting = request.app[MANAGER].source(request.match_info["name"]), request.query.get("setting", "")
    if not _SETTING.fullmatch(setting):
        return await editor_page(request, {"text": text}, {})
    line, is_set = await asyncio.to_thread(_line_of, setting, text)
    return await editor_page(request, {"text": text}, {}, setting=setting, line=line, is_set=is_set)


@routes.post("/jobs/{name}/edit")
async def save(request: web.Request) -> web.Response:
    manager, name = request.app[MANAGER], request.match_info["name"]
    typed, uploads = await typed_fields(request), await uploaded_files(request)
    if typed.get("version") != _version(manager.source(name)):
        return await editor_page(request, typed, uploads, 409, errors={"": _(_EDIT_CONFLICT)})
    try:
        effects = await manager.edit(name, typed.get("text", ""), uploads)
    except JobRefused as refusal:
        return await editor_page(request, typed, uploads, 422, errors={"": _(_REFUSED)}, problems=refusal.problems)
    except (JobError, WrongState, CrawlError, OSError) as error:
        return await editor_page(request, typed, uploads, 422, errors={"": str(error)})
    return see_other(request, job_path(name, "edit"), _("Saved."), effects=effects)


@routes.post("/jobs/{name}/edit/preview")
async def preview(request: web.Request) -> web.Response:
    manager, typed = request.app[MANAGER], await typed_fields(request)
    uploads = [as_name(name) for name in typed.get("uploads", "").splitlines()]
    return await preview_response(request, manager.preview(request.match_info["name"], typed.get("text", ""), uploads))
