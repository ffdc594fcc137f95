"""A new job from the form for one of the four uses, or from Heritrix's files, and the routes of "Try it"."""

import asyncio
from typing import Any

from aiohttp import web

from toecrawl.engine.errors import CrawlError, JobError, WrongState
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.jobs.config.editor_check import JobRefused
from toecrawl.jobs.config.kept_secrets import KeptSecrets
from toecrawl.jobs.config.starters import has_browser, has_tone
from toecrawl.jobs.heritrix.uploads import import_uploads, is_heritrix_file
from toecrawl.webui.keys import MANAGER
from toecrawl.webui.language import _
from toecrawl.webui.pages.alert_form import alerts_of
from toecrawl.webui.pages.editor import create, editor_page
from toecrawl.webui.pages.reading import keep_uploads, typed_fields, uploaded_files
from toecrawl.webui.pages.rendering import render
from toecrawl.webui.pages.short_form import (
    blank_form,
    errors_by_field,
    free_name,
    job_text,
    omissions,
    read_seeds,
    use_of,
)
from toecrawl.webui.pages.trial import tried

routes = web.RouteTableDef()


def _form_page(
    request: web.Request, typed: dict[str, str], uploads: dict[str, bytes], errors: dict[str, str], **values: Any
) -> web.Response:
    values |= {"typed": typed, "errors": errors, "use": use_of(typed), "defaults": CrawlOrder.model_construct()}
    values |= {"has_browser": has_browser(), "has_tone": has_tone()}
    return render(request, "new.html", 422 if errors else 200, **values, **keep_uploads(request, uploads))


@routes.get("/new")
async def form(request: web.Request) -> web.Response:
    return _form_page(request, blank_form(use_of(request.query)), {}, {})


@routes.post("/new")
async def submit(request: web.Request) -> web.Response:
    typed = await typed_fields(request)
    uploads = dict(list((await uploaded_files(request)).items())[-1:])
    if any(map(is_heritrix_file, uploads)):  # given in place of a seeds file
        return await _imported_page(request, uploads)
    seeds, bad_seed = await asyncio.to_thread(read_seeds, typed.get("seeds", ""))
    if errors := {"seeds": bad_seed} if bad_seed else omissions(typed, seeds, bool(uploads)):
        return _form_page(request, typed, uploads, errors)
    try:
        if typed.get("then") != "try":
            return await _go_on(request, typed, seeds, uploads)
        text = await asyncio.to_thread(job_text, typed, seeds, next(iter(uploads), ""))
        return _form_page(request, typed, uploads, {}, **await tried(request, text, uploads, typed.get("try_url", "")))
    except JobRefused as refusal:
        return _form_page(request, typed, uploads, errors_by_field(refusal.problems))
    except (JobError, WrongState) as error:
        return _form_page(request, typed, uploads, {"name": str(error)})
    except (CrawlError, OSError) as error:
        return _form_page(request, typed, uploads, {"": str(error)})


async def _go_on(
    request: web.Request, typed: dict[str, str], seeds: list[str], uploads: dict[str, bytes]
) -> web.Response:
    """Create the job, or open it in the editor. Its secrets are kept only if the job is accepted."""
    manager = request.app[MANAGER]
    alerts, secrets = alerts_of(typed) if use_of(typed) == "watch" else ([], {})
    text = await asyncio.to_thread(job_text, typed, seeds, next(iter(uploads), ""), alerts)
    kept = KeptSecrets(manager.root)
    kept.keep(secrets)
    try:
        if typed.get("then") != "yaml":
            name = typed.get("name", "").strip() or free_name(seeds, manager.names())
            return await create(request, name, text, uploads, start=typed.get("then") == "start")
        verdict = await manager.check("", text, uploads)
        if verdict.problems:
            raise JobRefused(verdict)
    except (JobError, WrongState):
        kept.remove(*secrets)
        raise
    return await editor_page(request, {"name": typed.get("name", ""), "text": text}, uploads, unsaved=True)


@routes.post("/new/try")
@routes.post("/jobs/{name}/try")
async def try_in_the_editor(request: web.Request) -> web.Response:
    typed, uploads = await typed_fields(request), await uploaded_files(request)
    try:
        values = await tried(request, typed.get("text", ""), uploads, typed.get("try_url", ""))
    except JobRefused as refusal:
        errors = {"": _("Nothing was tried: the job has problems.")}
        return await editor_page(request, typed, uploads, 422, errors=errors, problems=refusal.problems, trial=None)
    return await editor_page(request, typed, uploads, unsaved=True, **values)


@routes.get("/new/heritrix")
async def import_form(request: web.Request) -> web.Response:
    return render(request, "import.html", **keep_uploads(request, {}))


@routes.post("/new/heritrix")
async def submit_import(request: web.Request) -> web.Response:
    return await _imported_page(request, await uploaded_files(request))


async def _imported_page(request: web.Request, uploads: dict[str, bytes]) -> web.Response:
    try:
        imported, needed = await asyncio.to_thread(import_uploads, uploads)
    except JobError as error:
        return render(request, "import.html", 422, errors={"": str(error)}, **keep_uploads(request, {}))
    return await editor_page(request, {"text": imported.text}, needed, unsaved=True, imported=imported)
