"""Shows what a change to a job will do, and carries out the action that makes it take effect."""

from collections.abc import Awaitable

from aiohttp import web

from toecrawl.engine.errors import CrawlError, JobError, WrongState
from toecrawl.jobs.effects import Effects
from toecrawl.webui.keys import MANAGER
from toecrawl.webui.language import _
from toecrawl.webui.pages.job import status_of
from toecrawl.webui.pages.paths import job_path
from toecrawl.webui.pages.rendering import render, see_other

routes = web.RouteTableDef()


async def preview_response(request: web.Request, preview: Awaitable[Effects]) -> web.Response:
    """The part of a page that `effects.js` shows beside a form. It is empty for a change that would be refused."""
    try:
        effects = await preview
    except (JobError, CrawlError, WrongState):
        return web.Response(content_type="text/html")
    return render(request, "effects.html", job=await status_of(request), effects=effects, is_saved=False)


@routes.post("/jobs/{name}/{action:restart|restart-again|reshard}")
async def take_up(request: web.Request) -> web.Response:
    manager, name, action = request.app[MANAGER], request.match_info["name"], request.match_info["action"]
    if action == "reshard":
        notes = await manager.reshard(name)
        return see_other(request, job_path(name), _("The crawl is divided among its processes anew."), notes)
    await manager.restart(name, new_pass=action == "restart-again")
    return see_other(request, job_path(name))
