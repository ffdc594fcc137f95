"""Who may use the console. A job can load Python code, so whoever controls the console controls the machine."""

import ipaddress
import re
import secrets
from collections.abc import Iterable, Mapping
from urllib.parse import urlencode

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from toecrawl.webui.connections import trust_connection
from toecrawl.webui.digest import DigestAuthority
from toecrawl.webui.errors import Refusal
from toecrawl.webui.keys import CSRF

MAX_BODY = 32 << 20
SWITCH = "/language"
OPEN_PATHS = ("/login", SWITCH, "/static/console.css")
FEED_ROUTE = "feed"
"""The name of the one route that checks a key of its own."""
ENGINE = "/engine"
"""The path of Heritrix's API. Only there does Digest authentication count."""
_MAX_LOGIN_BODY = 8 << 10
_MAX_SESSIONS = 1000
_MAX_ADDRESS = 8000
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")
_SAFE_METHODS = (hdrs.METH_GET, hdrs.METH_HEAD)
_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    # Under no-referrer a browser would send `Origin: null` with the console's own forms.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
    "Server": "toecrawl",
}
# A browser withholds a SameSite=Strict cookie all along redirects that began on another site, but not after a refresh.
_ONWARD = (
    '<!doctype html><html><meta charset="utf-8"><meta http-equiv="refresh" content="0; url=/">'
    '<title>toecrawl</title><link rel="icon" href="data:,"><link rel="stylesheet" href="/static/console.css">'
    '<a href="/">toecrawl →</a></html>'
)


def login_link(console_url: str, token: str) -> str:
    return f"{console_url}/login?{urlencode({'token': token})}"


def login_action(request: web.Request) -> str:
    """Where the login form is sent. That address carries the page that was asked for."""
    if request.path == "/login":
        page = page_asked_for(request)
    else:
        is_a_visit = request.method == hdrs.METH_GET
        page = request.rel_url.without_query_params("token").raw_path_qs if is_a_visit else "/"
    action = f"/login?{urlencode({'next': page}, errors='replace')}"
    return action if page != "/" and len(action) <= _MAX_ADDRESS else "/login"


def page_asked_for(request: web.Request) -> str:
    """The page to go to after a login or a switch. What a browser could take for another site's is left out."""
    page = request.query.get("next", "")
    return page if _OWN_PAGE.fullmatch(page) else "/"


def is_host_name(text: str) -> bool:
    return bool(_host_and_port(text)[0])


def is_for_the_engine(request: web.Request) -> bool:
    return f"{request.rel_url.raw_path}/".startswith(f"{ENGINE}/")


async def _add_security_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _same(given: object, secret: str) -> bool:
    return isinstance(given, str) and secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return False
    return True


def _host_and_port(authority: str) -> tuple[str, str]:
    match = re.fullmatch(r"(\[[0-9a-f:.]+\]|[\w.-]+?)\.?(?::([0-9]{1,5}))?", authority.lower(), re.ASCII)
    return (match[1], match[2] or "") if match else ("", "")


def _cookie_name(request: web.Request) -> str:
    """The cookie's name has the port: browsers share cookies among ports, so two consoles would clash otherwise."""
    return f"toecrawl_{_host_and_port(request.host)[1] or request.scheme}"


async def read_form(request: web.Request) -> Mapping[str, object]:
    try:
        return await request.post() if request.content_type in _FORMS else {}
    except (ValueError, LookupError, RuntimeError, AssertionError):  # aiohttp raises all of these for a broken form
        raise Refusal(400, "the form cannot be read") from None


class AccessControl:
    def __init__(self, token: str, allowed_hosts: Iterable[str]) -> None:
        if not token:
            raise ValueError("the token must not be empty")
        self._token = token
        self._digest = DigestAuthority(token, ENGINE)
        self._hosts = {"localhost", *(_host_and_port(host)[0] for host in allowed_hosts)} - {""}
        self._csrf_of_session: dict[str, str] = {}

    def install(self, app: web.Application) -> None:
        app.middlewares.append(self._admit)
        app.on_response_prepare.append(_add_security_headers)
        app.router.add_get("/login", self._follow_link)
        app.router.add_post("/login", self._log_in)
        app.router.add_post("/logout", self._log_out)

    @web.middleware
    async def _admit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self._check_host(request)
        self._check_origin(request)
        is_open = request.rel_url.raw_path in OPEN_PATHS or request.match_info.route.name == FEED_ROUTE
        by_cookie = not is_open and self._authenticate(request)
        if not is_open:
            trust_connection(request)
        if (request.content_length or 0) > request.client_max_size:
            raise web.HTTPRequestEntityTooLarge(request.client_max_size, request.content_length or 0)
        if by_cookie and request.method not in _SAFE_METHODS:
            given = request.headers.get("X-CSRF-Token") or (await read_form(request)).get("csrf")
            if not _same(given, request[CSRF]):
                raise Refusal(403, "the CSRF token is missing or stale; reload the page and try again")
        return await handler(request)

    def _check_host(self, request: web.Request) -> None:
        """Refuse an unknown host name. DNS rebinding needs a name, so any IP address will do."""
        host, _ = _host_and_port(request.headers.get(hdrs.HOST, ""))
        if not (host in self._hosts or _is_address(host)):
            raise Refusal(403, "the console does not answer to this host name; start it with --allow-host NAME")

    def _check_origin(self, request: web.Request) -> None:
        schemes = ["https"] if request.secure else ["http", "https"]  # a proxy in front may speak TLS
        origin = request.headers.get(hdrs.ORIGIN)
        own = tuple(f"{scheme}://{request.host.lower()}" for scheme in schemes)
        is_foreign = origin is not None and origin.lower() not in own
        if is_for_the_engine(request) and request.method not in _SAFE_METHODS:
            # A browser repeats Digest credentials unasked, and Heritrix's clients know of no CSRF token.
            is_foreign |= request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
            is_foreign |= "/".join(request.headers.get(hdrs.REFERER, own[0]).lower().split("/")[:3]) not in own
        if is_foreign:
            raise Refusal(403, "the request comes from another origin")

    def _authenticate(self, request: web.Request) -> bool:
        """Refuse a request without credentials. Returns whether it used the cookie, which a browser sends unasked."""
        scheme, _, given = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
        if scheme.lower() == "bearer":
            if not _same(given.strip(), self._token):
                raise Refusal(401, "the token is wrong")
            return False
        csrf = self._csrf_of_session.get(request.cookies.get(_cookie_name(request), ""))
        if is_for_the_engine(request) and (scheme.lower() == "digest" or not csrf):
            self._digest.check(request.method, request.raw_path, given if scheme.lower() == "digest" else "")
            return False
        if not csrf:
            raise Refusal(401, "")
        request[CSRF] = csrf
        return True

    async def _follow_link(self, request: web.Request) -> web.Response:
        if request.headers.get("Sec-Fetch-Site") in ("none", "same-origin"):
            response = web.Response(status=303, headers={hdrs.LOCATION: "/"})
        else:
            response = web.Response(text=_ONWARD, content_type="text/html")
        return self._open_session(request, request.query.get("token"), response)

    async def _log_in(self, request: web.Request) -> web.Response:
        given = (await read_form(request.clone(client_max_size=_MAX_LOGIN_BODY))).get("token")
        response = web.Response(status=303, headers={hdrs.LOCATION: page_asked_for(request)})
        return self._open_session(request, given, response)

    def _open_session(self, request: web.Request, given: object, response: web.Response) -> web.Response:
        if not (isinstance(given, str) and _same(given.strip(), self._token)):
            raise Refusal(401, "the token is wrong" if given else "")
        sessions, name = self._csrf_of_session, _cookie_name(request)
        if (session := request.cookies.get(name, "")) not in sessions:  # or else the forms in open tabs go stale
            if len(sessions) >= _MAX_SESSIONS:
                del sessions[next(iter(sessions))]
            sessions[session := secrets.token_urlsafe(32)] = secrets.token_urlsafe(32)
        secure = request.secure or request.headers.get("X-Forwarded-Proto") == "https"
        response.set_cookie(name, session, httponly=True, samesite="Strict", secure=secure)
        return response

    async def _log_out(self, request: web.Request) -> web.Response:
        self._csrf_of_session.pop(request.cookies.get(_cookie_name(request), ""), None)
        response = web.Response(status=303, headers={hdrs.LOCATION: "/login"})
        response.del_cookie(_cookie_name(request))
        return response
