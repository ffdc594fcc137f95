"""A job's Alerts page: its destinations, what waits for each and why, the latest alerts, and a button to test."""

import asyncio
import sqlite3
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from aiohttp import web

from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.order.secrets import REFERENCE
from toecrawl.processors.postprocess.alerts.activity import Activity
from toecrawl.processors.postprocess.alerts.destinations import Destination, destinations_of
from toecrawl.processors.postprocess.alerts.format import translated
from toecrawl.processors.postprocess.alerts.outbox import AlertOutbox, Failure
from toecrawl.processors.postprocess.alerts.sender import send_test
from toecrawl.webui.feed import feed_path
from toecrawl.webui.keys import MANAGER
from toecrawl.webui.language import _, current_language, reworded
from toecrawl.webui.pages.job import job_page
from toecrawl.webui.pages.paths import job_path
from toecrawl.webui.pages.rendering import see_other

_LATEST = 30
routes = web.RouteTableDef()


@dataclass
class _Row:
    destination: Destination
    waiting: int = 0
    failure: Failure | None = None

    @property
    def place(self) -> str:
        """What tells it from others of its kind: its URL's variables or host, since the rest may be a secret."""
        url = self.destination.order.url or ""
        return ", ".join(REFERENCE.findall(url)) or urlsplit(url).hostname or ""


def _destinations(request: web.Request) -> list[Destination]:
    return destinations_of(request.app[MANAGER].order(request.match_info["name"]).alerts)


def _facts(outbox: AlertOutbox, destinations: list[Destination]) -> dict[str, Any]:
    if not outbox.path.exists():
        return {"rows": [_Row(each) for each in destinations], "history": [], "lost_seeds": []}
    try:
        rows = [_Row(each, outbox.backlog(each.key).count, outbox.failure(each.key)) for each in destinations]
        activity = Activity(outbox)
        history = [(translated(alert, current_language()), keys) for alert, keys in activity.history(_LATEST)]
        return {"rows": rows, "history": history, "lost_seeds": activity.lost_seeds()}
    except sqlite3.Error as error:
        raise CrawlError(f"cannot read {outbox.path}: {error}") from error


@routes.get("/jobs/{name}/alerts")
async def alerts(request: web.Request) -> web.Response:
    name = request.match_info["name"]
    facts = await asyncio.to_thread(_facts, AlertOutbox(request.app[MANAGER].folder(name)), _destinations(request))
    poll = job_path(name, "alerts", live=1)
    return await job_page(request, "alerts.html", "Alerts", feed=feed_path(request), poll=poll, **facts)


@routes.post("/jobs/{name}/alerts/test")
async def send_a_test(request: web.Request) -> web.Response:
    name = request.match_info["name"]
    outcomes = await send_test(_destinations(request), request.app[MANAGER].order(name).name or name)
    if not outcomes:
        raise JobError(_("{name} has no webhook or email under `alerts`").format(name=name))
    delivered = ", ".join(reworded(destination) for destination, why in outcomes.items() if not why)
    failed = _("The test was not delivered to {destination}: {why}")
    failures = [failed.format(destination=reworded(each), why=reworded(why)) for each, why in outcomes.items() if why]
    done = delivered and _("The test was delivered to {destinations}.").format(destinations=delivered)
    return see_other(request, job_path(name, "alerts"), done, failures)
