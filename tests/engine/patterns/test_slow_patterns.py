"""Crawls whose patterns would backtrack for ever."""

import asyncio
from itertools import pairwise

import pytest

from support.crawling import toecrawl, write_job
from support.logging_in import PASSWORD, Forum
from support.site import links, reply
from toecrawl import Processor, Stage
from toecrawl.engine.scope.rules.patterns import Regex

SLOW, SLUG = "/(a|aa)+$", "/" + "a" * 80 + "!"


def warned(output):
    return {each.processor: each.message for each in output.controller.statistics.warnings.values()}


async def test_a_word_pattern_is_answered_rightly_for_long_slugs(serve, crawl):
    slug = "/council-approves-new-flood-defences-for-the-marsh"
    site = serve({"/": links(slug + ".html", slug + ".pdf"), "*": "x"})
    await crawl(site.url(), scope={"exclude": [r"/(\w+-?)+\.pdf$"]})
    assert site.pages == ["/", slug + ".html"]


@pytest.mark.parametrize(
    ("setting", "job"),
    [
        ("scope.exclude", {"scope": {"exclude": [SLOW]}}),
        ("scope.rules", {"scope": {"rules": [{"use": "regex", "decision": "reject", "patterns": [SLOW]}]}}),
        ("scope.rules", {"scope": {"rules": [{"use": "content_type", "decision": "reject", "patterns": [SLOW]}]}}),
        ("warc.when", {"processors": [{"use": "warc", "when": SLOW}]}),
        ("traps.spare", {"processors": [{"use": "traps", "spare": [SLOW]}]}),
        (
            "fields.url",
            {"processors": [{"use": "fields", "templates": [{"name": "x", "url": SLOW, "fields": {"a": "a"}}]}]},
        ),
    ],
)
async def test_the_page_is_kept_and_the_pattern_is_named(serve, crawl, setting, job):
    site = serve({"/": links(SLUG), SLUG: reply("<a href=/>x</a>", headers={"Content-Type": f"text/html; x={SLUG}"})})
    output = await crawl(site.url(), **job)
    assert output.record(site.url(SLUG))
    assert list(warned(output)) == [setting] and f"'{SLOW}' ran out of time" in warned(output)[setting]


async def test_a_slow_proof_of_login_gives_way_to_the_usual_signs(serve, crawl, monkeypatch):
    monkeypatch.setenv("PW", PASSWORD)
    forum = Forum()
    site, forum.extra = serve(forum.routes), SLUG
    output = await crawl(site.url(), credentials=forum.credentials(site, logged_in=SLOW))
    forum.assert_all_archived(site, output)
    assert SLOW in warned(output)["credentials.logged_in"]


async def test_other_tasks_run_while_a_page_of_slow_links_is_checked(serve, crawl, monkeypatch):
    asked, decide, counts = [], Regex.decide, [0]
    monkeypatch.setattr(Regex, "decide", lambda rule, url, hops: asked.append(url) or decide(rule, url, hops))

    class Watcher(Processor):
        stage = Stage.EXTRACT

        async def open(self):
            self.task = asyncio.create_task(self.watch())

        async def watch(self):
            while True:
                await asyncio.sleep(0)
                counts.append(len(asked))

        async def close(self):
            self.task.cancel()

    site = serve({"/": links(*(f"{SLUG}{number}" for number in range(1000)))})
    rules = [{"use": "regex", "decision": "accept", "patterns": [SLOW]}]
    output = await crawl(site.url(), processors=[Watcher], scope={"rules": ["reject_all", *rules]})
    assert output.controller.statistics.rejected == {"reject_all": 1000}
    assert counts[-1] >= 1000 and max(later - earlier for earlier, later in pairwise(counts)) < 100


def test_the_summary_and_why_tell_of_a_link_that_a_slow_rule_did_not_accept(serve, tmp_path):
    site = serve({"/": links(SLUG, SLUG + "2")})
    rules = ["reject_all", {"use": "regex", "decision": "accept", "patterns": [SLOW]}]
    job = write_job(tmp_path / "job.yaml", site.url(), scope={"rules": rules})
    result = toecrawl("crawl", job, "--dir", tmp_path / "out")
    message = f"the pattern '{SLOW}' ran out of time, so its rule has no opinion"
    assert result.returncode == 0 and f"scope.rules: {message}" in result.stdout
    answer = toecrawl("why", tmp_path / "out", site.url(SLUG)).stdout
    assert "turned away by reject_all" in answer and message in answer
