"""The console looks after alerts while no pass runs."""

import time

from support.alerting import alerts_of
from support.console import Console
from support.crawling import until
from support.site import text
from toecrawl.engine.order.alerts import AlertOrder
from toecrawl.jobs.manager import alert_dispatcher
from toecrawl.processors.postprocess.alerts.destinations import destinations_of
from toecrawl.processors.postprocess.alerts.outbox import REPORTED, AlertOutbox


async def test_it_retries_reports_and_tests_between_passes(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(alert_dispatcher, "_TICK", 0.05)
    site, hook = serve({"/": "hello"}), serve({"*": text("", status=503)})
    later = time.strftime("%H:%M UTC", time.gmtime(time.time() + 43200))
    settings = {"use": "webhook", "url": hook.url(), "daily_report": later}
    with Console(tmp_path) as console:
        console.create("w", site.url(), alerts=[settings])
        console.act("w", "start")
        console.wait("w", lambda job: job["state"] == "finished" and job["undelivered_alerts"] == 1)
        assert "1 alert undelivered" in console.get("/").text and "503" in console.get("/jobs/w/alerts").text
        assert "Baseline taken" in console.get("/jobs/w/alerts").text
        assert "test was not delivered" in console.get(_send_test(console)).text
        hook.routes["*"] = text("ok")
        console.wait("w", lambda job: not job["undelivered_alerts"])
    hook.requests.clear()
    AlertOutbox(tmp_path / "w").set_note(_key(settings), REPORTED, time.time() - 86400)
    with Console(tmp_path):
        await until(lambda: not AlertOutbox(tmp_path / "w").backlog(_key(settings)).count and hook.requests)
    with Console(tmp_path) as console:
        assert "test was delivered" in console.get(_send_test(console)).text
    report, test = alerts_of(hook.requests)
    assert "No new mention" in report["text"] and "1 pass has ended" in report["text"] and test["kind"] == "test"


def _key(settings):
    return destinations_of([AlertOrder(**settings)])[0].key


def _send_test(console):
    return console.request("POST", "/jobs/w/alerts/test").headers["Location"]
