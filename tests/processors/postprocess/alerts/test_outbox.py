"""No alert is lost."""

import asyncio
import re
import subprocess

import pytest

from support.alerting import MENTIONS, MailServer, alerts_of, board, free_port
from support.crawling import COMMAND, Output, toecrawl, until, write_job
from support.site import in_turn, text
from toecrawl.processors.postprocess.alerts import processor


def mail_to(server, *addresses):
    return {"use": "email", "url": f"smtp://127.0.0.1:{server.port}", "to": list(addresses or ["me@example.org"])}


async def test_what_a_receiver_misses_goes_out_in_a_run_with_nothing_to_fetch(watch):
    mail = MailServer()
    watch.alerts.append(mail_to(mail))
    await watch.run()
    watch.threads["a"].append("Acme 的售后")
    watch.hook.routes["*"] = text("", status=503)
    refused = await watch.run()
    assert re.match(r"1 alert stays in the outbox .*webhook.*503", watch.warnings[0])
    assert re.match(r"2 alerts stay in the outbox .*email.*refused", watch.warnings[1])
    watch.hook.routes["*"] = text("ok")
    assert await watch.run(again=False) == refused[:1]
    assert watch.controller.nothing_to_do and len(watch.warnings) == 1
    with mail:
        assert await watch.run(again=False) == []
    assert "Acme 的售后" in mail.text and refused[0]["id"] in mail.text and "Baseline" in mail.text
    assert not watch.warnings


async def test_a_corrected_url_gets_what_waited_for_the_wrong_one(watch):
    right, watch.alerts = watch.alerts, [{"use": "webhook", "url": f"http://127.0.0.1:{free_port()}/"}]
    await watch.run()
    watch.alerts = right
    assert [each["kind"] for each in await watch.run(again=False)] == ["summary"]
    assert not watch.warnings


async def test_a_silent_receiver_or_a_wrong_address_holds_up_nothing(watch, serve, monkeypatch):
    monkeypatch.setattr(processor, "LAST_WAIT", 5)
    with MailServer() as mail:
        silent = {"use": "webhook", "url": serve({"*": text("", delay=100)}).url()}
        watch.alerts = [silent, mail_to(mail, "nobody@example.org", "me@example.org"), *watch.alerts]
        assert len(await watch.run()) == 1
    assert watch.controller.state == "finished" and [each["To"] for each in mail.messages] == ["me@example.org"]
    assert "the run ended first" in watch.warnings[0] and "550" in watch.warnings[1]


async def test_it_is_retried_while_the_crawl_goes_on(watch):
    await watch.run()
    watch.alerts[0]["digest"] = 0
    watch.threads["a"].append("Acme again")
    watch.hook.routes["*"] = in_turn(*[text("", status=500)] * 3, text("ok"))

    async def slow(request):
        await until(lambda: len(watch.hook.requests) == 5)
        return '<p id="c">at last</p>'

    watch.site.routes["/c"] = slow
    alerts = await watch.run()
    assert len(alerts) == 4 and len({each["id"] for each in alerts}) == 1 and not watch.warnings


async def test_an_alert_that_is_refused_for_its_words_holds_up_no_other(watch):
    await watch.run()
    watch.threads["a"] += ["Acme banned word", "Acme one", "Acme two"]
    watch.hook.routes["*"] = lambda request: text("", status=400 if b"banned" in request.body else 200)
    await watch.run()
    taken = alerts_of(each for each in watch.hook.requests[1:] if b"banned" not in each.body)
    assert [each["text"] for each in taken] == ["Acme one", "Acme two"]
    assert watch.warnings[0].startswith("1 alert stays")


async def test_a_refused_digest_is_halved_and_a_limited_one_stays_whole(watch):
    await watch.run()
    watch.threads["a"] += [f"Acme {n}" for n in range(30)]
    watch.hook.routes["*"] = text("", status=429, headers={"Retry-After": 60})
    assert len(await watch.run()) == 30 and watch.warnings[0].startswith("30 alerts stay")
    watch.hook.routes["*"] = lambda request: text("", status=413 if len(alerts_of([request])) > 20 else 200)
    await watch.run(again=False)
    assert [len(alerts_of([each])) for each in watch.hook.requests[1:]] == [30, 30, 15, 15]


async def test_a_match_whose_words_are_always_refused_goes_without_them(watch):
    await watch.run()
    watch.threads["a"].append("Acme banned word")
    watch.hook.routes["*"] = lambda request: text("", status=400 if b"banned" in request.body else 200)
    for again in (True, False, False):
        last = (await watch.run(again=again) or [None])[-1]
        if not watch.warnings:
            break
    assert (last["text"], last["url"], watch.warnings) == ("", watch.site.url("/a#a-2"), [])


async def test_a_burst_comes_in_several_messages(watch):
    await watch.run()
    watch.threads["a"] += [f"Acme {n}" for n in range(250)]
    assert len({each["id"] for each in await watch.run()}) == 250
    assert [re.findall(rb'"more":(\d+)', each.body) for each in watch.hook.requests[1:]] == [[b"150"], [b"50"], [b"0"]]


@pytest.mark.parametrize("moment", ["fetching", "sending"])
async def test_kill_9_loses_no_alert(serve, tmp_path, moment):
    threads = {f"t{n}": ["hello"] for n in range(12)}
    site, hook, mail = serve(board(threads)), serve({"*": text("ok")}), MailServer()
    alerts = [{"use": "webhook", "url": hook.url(), "digest": 0 if moment == "sending" else "1h"}, mail_to(mail)]
    job = write_job(tmp_path / "job.yaml", site.url(), alerts=alerts, processors=[MENTIONS])
    command, output = ["crawl", str(job), "--dir", str(tmp_path / "out")], Output(tmp_path / "out")
    with mail:
        assert toecrawl(*command).returncode == 0
    for name, posts in threads.items():
        posts.append(f"Acme in {name}.")
    last, site.routes["/t8"], hook.routes["*"] = site.routes["/t8"], text("", delay=100), text("", delay=100)
    with subprocess.Popen([*COMMAND, *command, "--again"], stderr=subprocess.DEVNULL) as crawl:
        try:
            await until(lambda: len(site.asked("/t8")) == 2 and (moment == "fetching" or hook.requests[1:]), 60)
        finally:
            crawl.kill()
    unanswered = alerts_of(hook.requests[1:])
    site.routes["/t8"], hook.routes["*"], hook.requests = last, text("ok"), []
    with mail:
        result = await asyncio.to_thread(toecrawl, *command)
    assert result.returncode == 0 and "outbox" not in result.stdout
    taken = alerts_of(hook.requests)
    assert sorted(each["text"] for each in taken) == sorted(each["snippet"] for each in output.items("matches"))
    assert len(taken) == 12 and all(each in taken for each in unanswered)
    assert all(each["id"] in mail.text and each["text"] in mail.text for each in taken)
