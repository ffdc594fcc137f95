"""The list of jobs, and what is done to a whole job."""

from aiohttp import web

from toecrawl.engine.errors import JobError, WrongState
from toecrawl.webui.api.downloads import all_downloads
from toecrawl.webui.keys import MANAGER
from toecrawl.webui.language import _
from toecrawl.webui.pages.job import job_page
from toecrawl.webui.pages.paths import job_path
from toecrawl.webui.pages.reading import typed_fields
from toecrawl.webui.pages.rendering import render, see_other
from toecrawl.webui.pages.short_form import SAFETY_NET

routes = web.RouteTableDef()
_SLOWEST_POLL = 15


@routes.get("/")
async def job_list(request: web.Request) -> web.Response:
    jobs = await request.app[MANAGER].statuses()
    # A poll costs in proportion to the list, so a long one is asked for less often, above all while nothing runs.
    is_busy = any(job.state in ("running", "pausing", "stopping") for job in jobs)
    slow = min(1 + len(jobs) // (100 if is_busy else 10), _SLOWEST_POLL)
    return render(request, "jobs.html", jobs=jobs, safety_net=SAFETY_NET, poll=f"/?live=1&slow={slow}")


@routes.post("/jobs/{name}/{action:start|again|full-pass|pause|resume|stop}")
async def control(request: web.Request) -> web.Response:
    name = request.match_info["name"]
    await getattr(request.app[MANAGER], request.match_info["action"].replace("-", "_"))(name)
    return see_other(request, "/" if (await typed_fields(request)).get("back") == "list" else job_path(name))


@routes.get("/jobs/{name}/copy")
async def copy_form(request: web.Request) -> web.Response:
    return await job_page(request, "copy.html", "Copy", typed={"name": f"{request.match_info['name'][:95]}-copy"})


@routes.post("/jobs/{name}/copy")
async def copy(request: web.Request) -> web.Response:
    name, typed = request.match_info["name"], await typed_fields(request)
    new_name = typed.get("name", "").strip()
    try:
        await request.app[MANAGER].copy(name, new_name)
    except (JobError, WrongState) as error:
        return await job_page(request, "copy.html", "Copy", 422, typed=typed, errors={"name": str(error)})
    return see_other(request, job_path(new_name, "edit"), _("Copied from {name}.").format(name=name))


@routes.get("/jobs/{name}/delete")
async def delete_form(request: web.Request) -> web.Response:
    files = await all_downloads(request.app[MANAGER], request.match_info["name"])
    return await job_page(request, "delete.html", "Delete", files=files)


@routes.post("/jobs/{name}/delete")
async def delete(request: web.Request) -> web.Response:
    name = request.match_info["name"]
    await request.app[MANAGER].delete(name)
    return see_other(request, "/", _("Deleted {name}.").format(name=name))
