"""The editor's live check. It gets the editor's whole form, and judges it as saving would."""

from aiohttp import web

from toecrawl.engine.errors import JobError, WrongState
from toecrawl.jobs.views import LineProblem
from toecrawl.webui.api.routing import json_response
from toecrawl.webui.keys import MANAGER
from toecrawl.webui.language import reworded
from toecrawl.webui.pages.reading import typed_fields, uploaded_files

routes = web.RouteTableDef()


@routes.post("/check")
async def check(request: web.Request) -> web.Response:
    manager, typed = request.app[MANAGER], await typed_fields(request)
    uploads = await uploaded_files(request, leave_kept=True)
    verdict = await manager.check(typed.get("job", ""), typed.get("text", ""), uploads, with_plugins=True)
    if new_name := typed.get("name", "").strip():
        try:
            manager.require_free(new_name)
        except (JobError, WrongState) as error:
            verdict.problems.append(LineProblem(None, "", str(error)))
    for problem in verdict.problems:
        problem.message = reworded(problem.message)
    verdict.warnings = [reworded(warning) for warning in verdict.warnings]
    return json_response(verdict)
