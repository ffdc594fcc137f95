import time

import pytest

from support.site import redirect, reply, text
from toecrawl.processors.postprocess.alerts import report
from toecrawl.processors.postprocess.alerts.activity import Activity
from toecrawl.processors.postprocess.alerts.outbox import AlertOutbox

MENU = "<nav>" + "".join(f'<a href="/?menu={n}">Menu</a>' for n in range(2)) + "</nav>"


def titles(alerts):
    return [alert["title"] for alert in alerts]


@pytest.mark.parametrize(
    "answer",
    ["<p>Zzz", f"{MENU}<p>论坛正在维护中，请稍后再来。", redirect("/closed"), reply(status=404)],
)
async def test_a_seed_that_has_lost_its_links_is_told_of_once_and_when_it_is_back(watch, answer):
    watch.site.routes |= {"/": MENU + watch.site.routes["/"], "/closed": "<h1>Down for maintenance</h1>"}
    await watch.run()
    good = dict(watch.site.routes)
    watch.site.routes |= dict.fromkeys(["/a", "/b", "/c"], "<p>Zzz") | {"/": answer}
    (alert,) = await watch.run()
    assert (alert["kind"], alert["title"], alert["url"]) == ("trouble", "Seed has lost its content", watch.site.url())
    assert await watch.run() == []
    watch.site.routes |= good
    assert titles(await watch.run()) == ["Seed is back"]
    assert await watch.run() == []


async def test_the_daily_report_tells_of_a_seed_that_is_still_down(watch):
    await watch.run()
    watch.site.routes |= dict.fromkeys(["/", "/a", "/b", "/c"], "<h1>We are down for maintenance</h1>")
    await watch.run()
    said = report._report(Activity(AlertOutbox(watch.folder)), "id", 0, time.time(), None).text
    assert "1 seed is still without" in said and "2 passes have ended" in said and "could read nothing: 1" in said


async def test_a_seed_that_has_lost_its_posts(watch):
    index = watch.site.routes["/"]
    for page, expected in [('<p id="s">Hi', "Baseline taken"), ("", "Seed has lost its content")]:
        watch.site.routes["/"] = index + page
        assert titles(await watch.run()) == [expected]


async def test_a_banner_above_the_usual_links_is_no_trouble(watch):
    await watch.run()
    watch.site.routes["/"] = "<h1>Scheduled maintenance on Sunday</h1>" + watch.site.routes["/"]
    assert await watch.run() == []


@pytest.mark.parametrize("status", [503, 403])
async def test_starting_again_after_an_outage_tells_of_no_trouble(watch, status):
    await watch.run()
    good = dict(watch.site.routes)
    watch.site.routes |= dict.fromkeys(good, text("", status=status))
    assert titles(await watch.run(fetch={"max_retries": 0})) == ["Crawl failed"]
    watch.site.routes |= good
    assert await watch.run(again=False, fetch={"max_retries": 0}) == []
    assert watch.controller.state == "finished"


async def test_a_template_that_finds_nothing_behind_a_maintenance_page_is_no_further_alert(watch):
    template = {"name": "things", "each": "body:has(.price)", "fields": {"price": {"css": ".price"}}}
    processors = [{"use": "fields", "templates": [template]}]
    watch.site.routes["/a"] = '<h1>Kettle</h1><div class="price">$24</div>'
    await watch.run(processors=processors)
    watch.site.routes |= dict.fromkeys(["/", "/a", "/b", "/c"], "<h1>We are down for maintenance</h1>")
    assert titles(await watch.run(processors=processors)) == ["Seed has lost its content"]
    assert await watch.run(processors=processors) == []


async def test_a_watch_of_one_page_is_not_told_in_every_pass_that_it_has_no_links(watch):
    watch.site.routes["/"] = "<p>The kettle is in stock."
    assert titles(await watch.run()) == ["Baseline taken"]
    assert await watch.run() == [] and watch.warnings
