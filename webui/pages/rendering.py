"""Fills the templates."""

import secrets
import time
from collections.abc import Iterable
from http import HTTPStatus
from pathlib import Path
from typing import Any

from aiohttp import hdrs, web
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from toecrawl.engine.order.units import format_size
from toecrawl.engine.translation.language import marked
from toecrawl.jobs.effects import Effects
from toecrawl.webui.keys import CSRF, MANAGER
from toecrawl.webui.language import _, current_language, named, ngettext, reworded, switch_links
from toecrawl.webui.manual import book
from toecrawl.webui.pages import formats, paths
from toecrawl.webui.pages.flash import FlashStore
from toecrawl.webui.security import MAX_BODY

Notice = tuple[str, str]
"""A flash message: its kind (good, warn, bad or info) and its text."""

UPLOADS = web.AppKey("uploads", FlashStore[dict[str, bytes]])
_NOTICES = web.AppKey("notices", FlashStore[tuple[list[Notice], Effects | None]])
_MAX_NOTICES = 10
_HEADLINES = {
    400: marked("Bad request"),
    403: marked("Not allowed"),
    404: marked("Not found"),
    405: marked("Method not allowed"),
    409: marked("Not possible now"),
    413: marked("Too large"),
    422: marked("Cannot do that"),
    500: marked("Internal server error"),
}


def _filled(message: str, values: dict[str, object]) -> Markup:
    """A template's message is HTML, and its values are text like any other on the page."""
    return Markup(message) % {name: formats.without_controls(value) for name, value in values.items()}


_templates = Environment(
    extensions=["jinja2.ext.i18n"],
    loader=FileSystemLoader(Path(__file__).parents[1] / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=formats.without_controls,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "compact": formats.compact,
    "count": formats.count,
    "meaning": formats.meaning,
    "moment": formats.moment,
    "named": named,
    "percent_done": formats.percent_done,
    "rate": formats.rate,
    "readable_url": formats.readable_url,
    "reworded": reworded,
    "sentence": formats.sentence,
    "with_code": formats.with_code,
    "size": format_size,
    "span": formats.span,
    "tone": formats.tone,
}
_templates.globals |= {
    "gettext": lambda message, /, **values: _filled(_(message), values),
    "ngettext": lambda one, many, n, /, **values: _filled(ngettext(one, many, n), {"num": formats.count(n), **values}),
    "pgettext": lambda context, message, /, **values: _filled(named(message, context), values),
    "download_path": paths.download_path,
    "export_path": paths.export_path,
    "job_path": paths.job_path,
    "manual_path": book.manual_path,
    "max_upload": MAX_BODY - (1 << 20),  # the rest of the form needs room too
    "now": time.time,
    "setting_path": book.setting_path,
    "random_key": secrets.token_urlsafe,
    "why_path": paths.why_path,
}


def add_flash_stores(app: web.Application) -> None:
    app[UPLOADS], app[_NOTICES] = FlashStore(4), FlashStore(100)


def is_poll(request: web.Request) -> bool:
    """Whether the request is a poll: a page asks its own address with `live` added, for the parts that change."""
    return "live" in request.query


def render(request: web.Request, template: str, status: int = 200, /, **values: Any) -> web.Response:
    """Fill a template. The value `poll` is the address that keeps the page fresh."""
    notices, effects = request.app[_NOTICES].take(request.query.get("notice", "")) or ([], None)
    common = {
        "csrf": request.get(CSRF, ""),
        "language": current_language(),
        "other_languages": switch_links(request),
        "path": request.path,
        "polled": is_poll(request),
        "poll": "",
        "notices": notices,
        "effects": effects,
        "typed": {},
        "errors": {},
    }
    html = _templates.get_template(template).render(common | values)
    return web.Response(status=status, body=html.encode(errors="replace"), content_type="text/html", charset="utf-8")


def see_other(
    request: web.Request, path: str, done: str = "", warnings: Iterable[str] = (), effects: Effects | None = None
) -> web.Response:
    """Redirect with flash messages. The URL holds only their key, so no link can make the console say anything."""
    notices = [("good", done)] if done else []
    notices += [("warn", warning) for warning in (*warnings, *(effects.warnings if effects else ()))]
    if len(notices) > _MAX_NOTICES:
        notices[_MAX_NOTICES:] = [("warn", _("and {count:,} more").format(count=len(notices) - _MAX_NOTICES))]
    query = (
        f"{'&' if '?' in path else '?'}notice={request.app[_NOTICES].keep((notices, effects))}"
        if notices or effects
        else ""
    )
    return web.Response(status=303, headers={hdrs.LOCATION: path + query})


def error_page(request: web.Request, status: int, message: str) -> web.Response:
    name = request.match_info.get("name", "")
    # Other refusals may come before the login, and must not tell which jobs exist.
    is_a_job = status in (404, 409, 422) and name in request.app[MANAGER].names()
    headline = _HEADLINES.get(status) or HTTPStatus(status).phrase.capitalize()
    if message == headline.lower():
        message = _("The console has no page at this address.")
    values = {"status": status, "headline": _(headline), "message": message, "name": name if is_a_job else ""}
    return render(request, "error.html", status, **values)
