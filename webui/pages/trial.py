""" "Try it", for the forms and the editor."""

from typing import Any

from aiohttp import web

from toecrawl.engine.errors import CrawlError, JobError, WrongState
from toecrawl.jobs.config.editor_check import JobRefused
from toecrawl.jobs.manager.trials import Trials
from toecrawl.processors.postprocess.left_out.causes import cause_named
from toecrawl.webui.keys import MANAGER
from toecrawl.webui.pages.editor import editor_page
from toecrawl.webui.pages.reading import typed_fields, uploaded_files

routes = web.RouteTableDef()
TRIALS = web.AppKey("trials", Trials)


async def tried(request: web.Request, text: str, uploads: dict[str, bytes], url: str) -> dict[str, Any]:
    """The values that trial.html shows. Raises JobRefused if the job's check finds problems."""
    name = request.match_info.get("name", "")
    verdict = await request.app[MANAGER].check(name, text, uploads)
    if verdict.problems:
        raise JobRefused(verdict)
    try:
        trial = await request.app[TRIALS].run(name, text, uploads, url.strip())
    except (JobError, WrongState, CrawlError, OSError) as error:
        return {"trial": None, "trial_error": str(error)}
    return {"trial": trial, "causes": {rule: cause_named(rule) for rule in trial.links}}


@routes.post("/new/try")
@routes.post("/jobs/{name}/try")
async def try_in_the_editor(request: web.Request) -> web.Response:
    typed, uploads = await typed_fields(request), await uploaded_files(request)
    try:
        values = await tried(request, typed.get("text", ""), uploads, typed.get("try_url", ""))
    except JobRefused as refusal:
        errors = {"": "Nothing was tried: the job has problems."}
        return await editor_page(request, typed, uploads, 422, errors=errors, problems=refusal.problems, trial=None)
    return await editor_page(request, typed, uploads, unsaved=True, **values)
