"""What is an alert, and what is none."""

import asyncio

import pytest

from support.alerting import alerts_of
from support.crawling import toecrawl, until
from support.site import redirect, reply, text
from toecrawl.processors.postprocess.alerts.alert import of_match


def titles(alerts):
    return [alert["title"] for alert in alerts]


async def test_a_summary_then_silence_then_one_digest_with_attention_first(watch):
    (summary,) = await watch.run()
    assert summary["kind"] == "summary" and "there already: 3," in summary["text"]
    assert await watch.run() == []
    watch.threads["a"][1] = "Acme has answered"
    watch.threads["c"].append("Acme 骗人")
    alerts = await watch.run()
    assert [(each["change"], each["text"], each["attention"], each["pass"]) for each in alerts] == [
        ("new", "Acme 骗人", ["骗"], 3),
        ("edited", "Acme has answered", [], 3),
    ]
    assert len(watch.hook.requests) == 2
    assert await watch.run(again=False) == []


async def test_with_the_built_in_posts_and_keywords(watch):
    said = [
        "青峰科技的售后很差，我等了一个月。",
        "这个问题我也遇到过，重启一下就好了。",
        "感谢楼主分享，收藏了慢慢看。",
    ]
    watch.site.routes["/a"] = lambda _: "".join(
        f'<div id="post_{n}" class="plc"><div class="authi"><a href="/space-uid-{n}.html">网友{n}</a></div>'
        f'<em>发表于 2020-3-{n + 1} 10:00</em><div class="t_f">{words}</div></div>'
        for n, words in enumerate(said)
    )
    processors = ["posts", {"use": "keywords", "terms": ["青峰科技"]}]
    assert "there already: 1," in (await watch.run(processors=processors))[0]["text"]
    said.append("青峰科技昨天已经给我退款了，态度还可以。")
    (alert,) = await watch.run(processors=processors)
    assert (alert["author"], alert["text"], alert["terms"]) == ("网友3", said[3], ["青峰科技"])
    watch.site.routes["/a"] = "<p>请先登录</p>"
    assert titles(await watch.run(processors=processors)) == ["No posts found"]


async def test_changes_go_only_where_they_are_wanted(watch):
    watch.alerts.append({"use": "webhook", "url": watch.hook.url("/all"), "changes": True})
    watch.site.routes["/a"] = "<p>The kettle is in stock, and we send it the same day.</p>"
    assert {each["kind"] for each in await watch.run()} == {"summary"}
    watch.site.routes["/a"] = "<p>The kettle is sold out, and no more will be made.</p>"
    (alert,) = await watch.run()
    assert (alert["kind"], alert["change"]) == ("change", "changed") and "sold out" in alert["text"]
    assert watch.hook.requests[-1].target == "/all"


async def test_old_posts_that_a_cut_baseline_missed_are_only_counted(watch):
    assert titles(await watch.run(limits={"max_documents": 1})) == ["Baseline taken in part"]
    old, new = '<p id="o" title="2015-01-02">Acme then</p>', '<p id="n" title="2999-01-02T10:00:00">Acme now</p>'
    watch.site.routes |= {"/a": old + new, "/b": "", "/c": '<p id="u">Acme undated</p>'}
    summary, *matches = await watch.run()
    assert "there already: 1," in summary["text"]
    assert sorted(each["text"] for each in matches) == ["Acme now", "Acme undated"]
    watch.site.routes["/b"] = '<p id="late" title="2015-01-02">Acme, let through late</p>'
    assert titles(await watch.run()) == ["New match: Acme"]


async def test_a_first_pass_that_reads_nothing_is_no_baseline(watch):
    index, watch.site.routes["/"] = watch.site.routes["/"], text("", status=503)
    assert titles(await watch.run()) == ["Crawl failed"]
    watch.site.routes["/"] = index
    assert titles(await watch.run()) == ["Baseline taken"]


@pytest.mark.parametrize(
    ("answer", "title", "cause"),
    [
        (text("", status=403), "Blocked", "403"),
        (text("", status=429), "Blocked", "429"),
        (reply("<title>安全验证</title>"), "Blocked", "captcha"),
        (text("", status=500), "Site not answering", "500"),
        (reply("<div>A new design</div>"), "No posts found", "3 of 3"),
        (redirect("/"), "No posts found", "302"),
    ],
)
async def test_threads_that_cannot_be_read_are_an_alert_in_each_pass(watch, answer, title, cause):
    await watch.run()
    good = dict(watch.site.routes)
    watch.site.routes |= dict.fromkeys(["/a", "/b", "/c"], answer)
    for _ in range(2):
        (alert,) = await watch.run(fetch={"max_retries": 0})
        assert (alert["kind"], alert["title"]) == ("trouble", title) and cause in alert["text"]
    watch.site.routes |= good
    assert await watch.run() == []


async def test_robots_txt_is_news_only_where_it_closes_a_page_that_was_open(watch):
    watch.site.routes["/robots.txt"] = text("User-agent: *\nDisallow: /a")
    assert titles(await watch.run()) == ["Baseline taken"]
    assert await watch.run() == []
    watch.site.routes["/robots.txt"] = text("User-agent: *\nDisallow: /a\nDisallow: /b")
    (alert,) = await watch.run()
    assert "robots.txt" in alert["text"] and alert["url"] == watch.site.url("/b")
    assert await watch.run() == []


async def test_a_refusal_of_a_new_page_is_news_unless_the_site_is_known_for_it(watch):
    await watch.run()
    watch.site.routes["*"] = text("", status=403)
    for link, expected in [("/member1", ["Blocked"]), ("/member2", [])]:
        watch.threads["a"].append(f'<a href="{link}">me</a>')
        assert titles(await watch.run()) == expected
        assert await watch.run(limits={"max_documents": 1}) == []


async def test_a_pass_that_fetches_few_threads_or_a_thread_about_captchas_is_no_trouble(watch):
    await watch.run()
    assert await watch.run(limits={"max_documents": 1}) == []
    watch.site.routes["/a"] = '<title>My captcha is broken</title><p id="q">help</p>'
    assert await watch.run() == []


async def test_a_site_that_is_down_is_told_of_once_a_pass(watch):
    await watch.run()
    watch.site.close()
    (alert,) = await watch.run()
    assert watch.controller.state == "failed"
    assert alert["title"] == "Crawl failed" and "no seed could be fetched" in alert["text"]
    assert await watch.run(again=False) == []
    assert titles(await watch.run()) == ["Crawl failed"]


async def test_a_warning_of_another_processor_is_an_alert(watch):
    watch.site.routes["/a"] = '<p id="x" class="odd">?</p>'
    assert "Warning from mentions" in titles(await watch.run())
    assert await watch.run(again=False) == []


async def test_being_logged_out_is_told_while_the_crawl_is_paused(watch, monkeypatch):
    monkeypatch.setenv("PASSWORD", "hush-hush")
    watch.site.routes["/"] = text("", status=401, headers={"WWW-Authenticate": 'Basic realm="x"'})
    controller = watch.open(credentials=[{"site": watch.site.url(), "user": "me", "password": "${PASSWORD}"}])
    running = asyncio.create_task(controller.run())
    await until(lambda: watch.hook.requests)
    assert controller.state == "paused"
    controller.stop()
    await running
    (alert,) = alerts_of(watch.hook.requests)
    assert alert["title"] == "Crawl paused" and "refused the user and password" in alert["text"]


async def test_what_is_found_again_after_a_restore_is_not_alerted_again(watch):
    processors = [{"use": "keywords", "terms": ["kettle"]}]
    watch.alerts[0]["changes"] = True
    await watch.run(processors=processors)
    assert toecrawl("checkpoint", "make", watch.folder, "before").returncode == 0
    watch.site.routes["/a"] = "<p>The kettle is sold out, and no more will be made.</p>"
    assert {each["kind"] for each in await watch.run(processors=processors)} == {"match", "change"}
    assert toecrawl("checkpoint", "restore", watch.folder, "before").returncode == 0
    await asyncio.sleep(1)  # the time of finding is in whole seconds
    assert await watch.run(processors=processors) == []
    assert watch.controller.statistics.items["matches"] == 1


def test_a_new_match_keeps_its_id_in_a_later_pass_but_an_edit_that_is_made_again_is_news():
    def id_of(change, number):
        item = {"id": "7", "snippet": "Acme", "change": change, "pass": number, "date": f"2026-01-0{number}"}
        return of_match(0, item).id

    assert id_of("new", 2) == id_of("new", 3)
    assert id_of("edited", 2) != id_of("edited", 4)
