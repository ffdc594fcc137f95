"""Filters, sudden rises, old posts that match only now, and the daily report."""

import time
from collections import Counter
from datetime import UTC, datetime

import pytest

from support.alerting import MENTIONS, alerts_of, board
from support.crawling import loopback_resolver, order, write_job
from support.sharded import hosts_of
from support.site import text
from toecrawl import open_crawl
from toecrawl.engine.order.alerts import AlertOrder
from toecrawl.jobs.launch.open_crawl import check_job_file
from toecrawl.processors.postprocess.alerts.activity import EndedPass
from toecrawl.processors.postprocess.alerts.destinations import destinations_of
from toecrawl.processors.postprocess.alerts.outbox import REPORTED, AlertOutbox
from toecrawl.processors.postprocess.alerts.report import add_reports, last_due
from toecrawl.processors.postprocess.alerts.rise import windows

HOUR, DAY = 3600, 86400
LATER = time.strftime("%H:%M UTC", time.gmtime(time.time() + 12 * HOUR))


def titles(alerts):
    return [alert["title"] for alert in alerts]


def age_the_report(folder, settings, days=1):
    (destination,) = destinations_of([AlertOrder(**settings)])
    AlertOutbox(folder).set_note(destination.key, REPORTED, time.time() - days * DAY)


async def test_each_destination_takes_what_it_asks_for(watch):
    filters = {
        "/attention": {"matches": "attention"},
        "/negative": {"min_negativity": 0.7},
        "/either": {"matches": "attention", "min_negativity": 0.7},
        "/none": {"matches": "none"},
    }
    watch.alerts = [{"use": "webhook", "url": watch.hook.url(path), **each} for path, each in filters.items()]
    assert titles(await watch.run()) == ["Baseline taken"] * 4
    posts = {"Acme 骗": 0.2, "Acme angry": 0.7, "Acme fine": 0.69, "Acme unjudged": ""}
    watch.site.routes["/a"] = "".join(
        f'<p id="{words}" data-negativity="{n}">{words}</p>' for words, n in posts.items()
    )
    await watch.run()
    assert {each.target: [alert["text"] for alert in alerts_of([each])] for each in watch.hook.requests[4:]} == {
        "/attention": ["Acme 骗"],
        "/negative": ["Acme angry", "Acme unjudged"],
        "/either": ["Acme 骗", "Acme angry", "Acme unjudged"],
    }


def test_a_filter_that_cannot_work_is_told_of_by_the_check(tmp_path):
    settings = {"processors": [{"use": "keywords", "terms": ["Acme"]}], "contact": "a@b.test"}
    alerts = [{"use": "feed", "min_negativity": 0.5, "matches": "attention"}]
    tone, words = check_job_file(write_job(tmp_path / "j.yaml", "http://a.test/", alerts=alerts, **settings)).warnings
    assert "alerts[0].min_negativity" in tone and "`tone: true`" in tone and "`warning_words`" in words


async def test_a_new_term_gives_one_summary_and_a_deleted_post_no_alert(watch):
    watch.alerts[0]["rise"] = 2
    watch.site.routes |= {
        f"/{name}": f"<p>The kettle of {name} is made by Zenith, and sold here.</p>" for name in "abc"
    }
    await watch.run(processors=[{"use": "keywords", "terms": ["Acme"]}])
    processors = [{"use": "keywords", "terms": ["Acme", "Zenith"]}]
    (summary,) = await watch.run(again=False, processors=processors)
    assert summary["title"] == "Baseline extended" and "upgrade: 3," in summary["text"]
    watch.site.routes["/a"] = "<p>The kettle of a is made by someone else, and sold here.</p>"
    del watch.site.routes["/b"]
    assert await watch.run(processors=processors) == []
    assert watch.controller.statistics.items["matches"] == 2


async def test_a_rise_is_told_once_and_again_when_it_doubles(watch):
    watch.alerts[0] |= {"rise": 5, "matches": "none"}
    watch.threads["b"] += [f"Acme of old {n}" for n in range(40)]
    assert titles(await watch.run()) == ["Baseline taken"]
    watch.site.routes["/c"] = "".join(f'<p id="{n}" title="2015-01-02">Acme, found late</p>' for n in range(9))
    assert await watch.run() == []
    for count, expected in [(1, ""), (5, ": 6."), (2, ""), (20, ": 28.")]:
        watch.threads["a"] += ["Acme now"] * count
        alerts = await watch.run()
        assert [(each["kind"], expected in each["text"]) for each in alerts] == [("rise", True)] * bool(expected)


@pytest.mark.parametrize(("hours", "count", "is_a_rise"), [(1, 25, False), (1, 90, True), (48, 1000, False)])
def test_a_busy_forum_or_the_pile_after_an_outage_is_no_rise(hours, count, is_a_rise):
    passes = [EndedPass(n, n * HOUR, 10) for n in range(1, 25)]
    mentions = Counter(dict.fromkeys(range(2, 25), 20) | {25: count})
    (window,) = windows(passes, mentions, 25, (24 + hours) * HOUR)
    assert (window.mentions >= 4 * window.usual) == is_a_rise


def test_a_report_is_due_once_on_each_day_that_the_clocks_change():
    for start in (datetime(2026, 3, 28, 12, tzinfo=UTC), datetime(2026, 10, 24, 12, tzinfo=UTC)):
        due = {last_due("02:30 Europe/Berlin", start.timestamp() + n * 600).timestamp() for n in range(2 * 144)}
        assert len(due) == 3


async def test_two_processes_make_one_report_and_one_rise(serve, tmp_path):
    threads = [{name: ["an old word on Acme"]} for name in "ab"]
    seeds = [serve(board(each)).url("/", hosts_of(number)[0]) for number, each in enumerate(threads)]
    hook = serve({"*": text("ok")})
    settings = {"use": "webhook", "url": hook.url(), "matches": "none", "rise": 4, "daily_report": LATER}
    job = order(seeds, processes=2, processors=[MENTIONS], alerts=[settings])
    await open_crawl(job, tmp_path, resolver=loopback_resolver).run()
    hook.requests.clear()
    threads[0]["a"] += ["Acme 骗", "Acme two"]
    threads[1]["b"] += ["Acme three", "Acme four"]
    age_the_report(tmp_path, settings, days=3)
    await open_crawl(job, tmp_path, again=True, resolver=loopback_resolver).run()
    report, rise = sorted(alerts_of(hook.requests), key=lambda alert: alert["kind"])
    assert "4 new, 0 edited, 1 for attention" in report["text"] and "2 passes" in report["text"]
    assert report["url"].endswith("/a#a-1") and rise["kind"] == "rise"


def test_a_day_without_a_pass_is_reported_as_that(tmp_path):
    (tmp_path / "state").mkdir()
    outbox, now = AlertOutbox(tmp_path), time.time()
    own, other = destinations_of(
        [AlertOrder(use="slack", url="https://a.test", daily_report=LATER), AlertOrder(use="feed")]
    )
    outbox.prepare([own, other])
    assert [add_reports(outbox, [own], now + n * HOUR) for n in (1, 13, 14, 35, 37)] == [
        False,
        True,
        False,
        False,
        True,
    ]
    assert "No pass has read the site" in outbox.next_for(own.key, 9)[0].text
    assert outbox.latest(9, [other]) == []
