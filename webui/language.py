"""The language of a request: the one chosen with the switch, or else the browser's."""

import re
from contextvars import ContextVar
from urllib.parse import urlencode

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from toecrawl.engine.translation.language import ENGLISH, LANGUAGES, Language
from toecrawl.webui.security import SWITCH, page_asked_for

NAMES = {
    "state": ("New", "Waiting", "Running", "Pausing", "Paused", "Stopping", "Stopped", "Finished", "Failed"),
    "action": ("Start", "Pause", "Resume", "Stop"),
    "stage": ("prefetch", "fetch", "extract", "write", "postprocess", "idle"),
    "change": ("New", "Changed", "Gone", "new", "changed", "gone"),
    "period": ("Day", "Week", "Month", "Year", "by day", "by week", "by month", "by year"),
    "fate": ("Finished", "Queued", "Rejected", "Unknown"),
    "hop": ("Seed", "Link", "Embed", "Redirect", "Prerequisite", "Sitemap", "Speculative"),
    "kind": ("page", "pages", "posts", "products", "articles", "matches", "changes"),
    "tab": (
        *("Overview", "Matches", "Changes", "Alerts", "Log", "Frontier", "Why?", "Search", "Items", "Archive"),
        *("Downloads", "Edit", "Copy", "Delete"),
    ),
}
"""The words that also serve as values, and that a page shows through the filter `named`, by their gettext context."""

_COOKIE, _COOKIE_SECONDS = "toecrawl_language", 365 * 86400
_LONGEST_PAGE = 2500
"""Escaped once more, it still fits a request line."""
_RANGE = re.compile(r"\s*([a-z]{1,8})[a-z0-9-]*\s*(?:;\s*q=([01](?:\.[0-9]{0,3})?))?\s*")
_BY_PRIMARY_TAG = {code.partition("-")[0]: language for code, language in LANGUAGES.items()}
_current = ContextVar("language", default=ENGLISH)


def current_language() -> Language:
    return _current.get()


def _(message: str) -> str:
    return current_language().console.gettext(message)


def ngettext(singular: str, plural: str, count: int) -> str:
    return current_language().console.ngettext(singular, plural, count)


def named(name: str, context: str) -> str:
    return current_language().console.pgettext(context, name)


def reworded(text: str) -> str:
    """A lower layer's English text in the request's language. Markup comes from a template, and is translated."""
    return current_language().reword(text) if type(text) is str else text


def accepted_language(header: str) -> Language:
    """The language that an Accept-Language header likes best. Any Chinese gets Simplified Chinese."""
    ranges = filter(None, map(_RANGE.fullmatch, header[:500].lower().split(",")))
    offers = [(float(each[2] or 1), _BY_PRIMARY_TAG[each[1]]) for each in ranges if each[1] in _BY_PRIMARY_TAG]
    return max([(0.0, ENGLISH), *offers], key=lambda offer: offer[0])[1]


@web.middleware
async def choose_language(request: web.Request, handler: Handler) -> web.StreamResponse:
    chosen = LANGUAGES.get(request.cookies.get(_COOKIE, ""))
    token = _current.set(chosen or accepted_language(request.headers.get(hdrs.ACCEPT_LANGUAGE, "")))
    try:
        return await handler(request)
    finally:
        _current.reset(token)


def switch_links(request: web.Request) -> list[tuple[Language, str]]:
    """The other languages, each with the address that chooses it and comes back to this page."""
    page = request.rel_url.without_query_params("token", "notice").raw_path_qs
    has_a_page = any(route.method == hdrs.METH_GET for route in request.match_info.route.resource or ())
    if not has_a_page or len(page) > _LONGEST_PAGE:
        page = "/"
    others = [each for each in LANGUAGES.values() if each is not current_language()]
    return [(each, f"{SWITCH}?{urlencode({'to': each.code, 'next': page}, errors='replace')}") for each in others]


async def switch(request: web.Request) -> web.Response:
    response = web.Response(status=303, headers={hdrs.LOCATION: page_asked_for(request)})
    if (code := request.query.get("to", "")) in LANGUAGES:
        response.set_cookie(_COOKIE, code, max_age=_COOKIE_SECONDS, httponly=True, samesite="Lax")
    return response
