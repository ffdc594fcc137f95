"""A job's alerts as an Atom feed. A feed reader cannot log in, so the address holds a key that opens nothing else."""

import asyncio
import contextlib
import secrets
import sqlite3
import uuid
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, tostring

from aiohttp import web

from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.translation.language import LANGUAGES, Language
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.processors.postprocess.alerts import format as wording
from toecrawl.processors.postprocess.alerts.alert import Alert, timestamp
from toecrawl.processors.postprocess.alerts.destinations import Destination, destinations_of
from toecrawl.processors.postprocess.alerts.outbox import AlertOutbox
from toecrawl.webui.connections import trust_connection
from toecrawl.webui.errors import Refusal
from toecrawl.webui.keys import MANAGER
from toecrawl.webui.security import FEED_ROUTE

routes = web.RouteTableDef()
_ENTRIES = 500


def _key_file(folder: Path) -> Path:
    return CrawlFolder(folder).state / "feed.key"


def _feeds(request: web.Request) -> list[Destination]:
    orders = request.app[MANAGER].order(request.match_info["name"]).alerts
    return [each for each in destinations_of(orders) if each.is_feed]


def feed_path(request: web.Request) -> str:
    """The address of the job's feed, or "" if it has none. The key is made when it is first asked for."""
    name = request.match_info["name"]
    with contextlib.suppress(JobError, OSError):  # the page that shows it must still work
        if _feeds(request):
            path = _key_file(request.app[MANAGER].folder(name))
            if not path.exists():
                Disk().replace(path, [secrets.token_urlsafe(24).encode()])
            return f"/feeds/{quote(name, safe='')}?key={quote(path.read_bytes().strip())}"
    return ""


@routes.get("/feeds/{name}", name=FEED_ROUTE)
async def feed(request: web.Request) -> web.Response:
    manager, name = request.app[MANAGER], request.match_info["name"]
    key = b""
    if name in manager.names():  # a stranger does not learn which jobs there are
        with contextlib.suppress(OSError):
            key = _key_file(manager.folder(name)).read_bytes().strip()
    if not (key and secrets.compare_digest(request.query.get("key", "").encode(errors="replace"), key)):
        raise Refusal(401, "the feed's key is wrong")
    trust_connection(request)
    try:
        feeds = _feeds(request)
    except JobError:  # its words would show parts of the job
        raise Refusal(409, "the job file has an error") from None
    if not feeds:
        raise Refusal(404, "this job has no feed any more")
    try:
        alerts = await asyncio.to_thread(AlertOutbox(manager.folder(name)).latest, _ENTRIES, feeds)
    except sqlite3.Error as error:
        raise CrawlError(f"cannot read the alerts of {name}: {error}") from error
    return web.Response(
        body=_atom(name, alerts, LANGUAGES[feeds[0].order.language]),
        content_type="application/atom+xml",
        charset="utf-8",
    )


def _urn(name: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, f"toecrawl:{name}").urn


def _add(parent: Element, **texts: str) -> Element:
    for tag, text in texts.items():
        SubElement(parent, tag).text = text
    return parent


def _atom(name: str, alerts: list[Alert], language: Language) -> bytes:
    root = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _add(root, id=_urn(name), title=f"toecrawl {name}", updated=alerts[0].time if alerts else timestamp())
    _add(SubElement(root, "author"), name="toecrawl")
    for alert in (wording.translated(each, language) for each in alerts):
        entry = _add(
            SubElement(root, "entry"), id=_urn(alert.id), title=wording.heading(alert, language), updated=alert.time
        )
        SubElement(entry, "content", type="text").text = wording.body(alert, language)
        SubElement(entry, "category", term=alert.kind)
        if url := wording.link(alert):
            SubElement(entry, "link", href=url)
    return bytes(tostring(root, "utf-8", xml_declaration=True))
