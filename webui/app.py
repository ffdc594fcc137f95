"""The console as an aiohttp application."""

from collections.abc import Iterable

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from toecrawl.jobs.manager.manager import JobManager
from toecrawl.webui import feed
from toecrawl.webui.api.routes import ROUTES
from toecrawl.webui.api.routing import json_response
from toecrawl.webui.errors import Refusal, failure_of
from toecrawl.webui.heritrix.documents import document
from toecrawl.webui.heritrix.routes import add_engine
from toecrawl.webui.keys import MANAGER
from toecrawl.webui.language import choose_language, switch
from toecrawl.webui.pages import add_pages
from toecrawl.webui.pages.rendering import error_page, render
from toecrawl.webui.resubmission import Resubmissions
from toecrawl.webui.security import MAX_BODY, SWITCH, AccessControl, is_for_the_engine, login_action


def make_app(manager: JobManager, token: str, allowed_hosts: Iterable[str] = ()) -> web.Application:
    """Build the console. It answers to any IP address, to localhost and to `allowed_hosts`."""
    app = web.Application(middlewares=[choose_language, _explain_errors], client_max_size=MAX_BODY)
    app[MANAGER] = manager
    AccessControl(token, allowed_hosts).install(app)
    app.middlewares.append(Resubmissions().answer_once)
    app.add_routes([web.route(route.method, route.path, route.handle) for route in ROUTES])
    add_engine(app)
    add_pages(app)
    app.router.add_get(SWITCH, switch)
    app.add_routes(feed.routes)
    return app


@web.middleware
async def _explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Exception as error:
        if isinstance(error, web.HTTPException) and error.status < 400:
            raise
        response = _error_response(request, error)
        if isinstance(error, Refusal) and error.status == 401:
            response.headers[hdrs.WWW_AUTHENTICATE] = error.challenge
        if isinstance(error, web.HTTPMethodNotAllowed):
            response.headers[hdrs.ALLOW] = error.headers[hdrs.ALLOW]
        return response


def _error_response(request: web.Request, error: Exception) -> web.Response:
    status, failure = failure_of(request, error)
    if is_for_the_engine(request):
        return document(request, "failure", {"error": failure.error}, status)
    if request.path.split("/")[1:2] in (["api"], ["metrics"]):
        failure.error = failure.error or "send the token, as in `Authorization: Bearer TOKEN`"
        return json_response(failure, status)
    if status == 401:
        return render(request, "login.html", 401, message=failure.error, action=login_action(request))
    return error_page(request, status, failure.error)
