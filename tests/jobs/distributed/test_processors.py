"""The built-in processors that look beyond one site, in a crawl of several shards."""

from support.alerting import MENTIONS, alerts_of, board
from support.crawling import Output, loopback_resolver, order
from support.sharded import hosts_of
from support.site import text
from toecrawl import open_crawl


async def test_each_alert_is_sent_once_and_all_pages_are_ranked(serve, tmp_path):
    threads = [{name: ["an old word on Acme"]} for name in "ab"]
    seeds = [serve(board(each)).url("/", hosts_of(number)[0]) for number, each in enumerate(threads)]
    hook = serve({"*": text("ok", delay=0.2)})
    settings = {"processors": [MENTIONS], "alerts": [{"use": "webhook", "url": hook.url("/hook")}]}
    job = order(seeds, processes=2, frontier={"order": "page_rank"}, **settings)

    await open_crawl(job, tmp_path, resolver=loopback_resolver).run()
    assert [alert["kind"] for alert in alerts_of(hook.requests)] == ["summary"] * 2
    assert len(Output(tmp_path).report("page-rank")) == 1 + 4

    hook.requests.clear()
    threads[0]["a"].append("Acme again")
    threads[1]["b"].append("Acme once more")
    totals = await open_crawl(job, tmp_path, again=True, resolver=loopback_resolver).run()
    assert sorted(alert["text"] for alert in alerts_of(hook.requests)) == ["Acme again", "Acme once more"]
    assert not totals.warnings
