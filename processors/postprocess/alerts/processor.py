"""The processor behind a job's `alerts`: it decides what is news, and puts that in the outbox."""

import asyncio
import contextlib
import itertools
import sqlite3
import time
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from toecrawl.engine.api import Batch, CrawlError, CrawlURI, Hop, Processor, Stage
from toecrawl.engine.translation.language import marked
from toecrawl.engine.web.urls import host_of
from toecrawl.processors.extract.posts import Posts
from toecrawl.processors.postprocess.alerts.activity import Activity, EndedPass
from toecrawl.processors.postprocess.alerts.alert import Alert, AlertKind, of_change, of_match, stable_id, timestamp
from toecrawl.processors.postprocess.alerts.baseline import WEEK, Baseline, is_older
from toecrawl.processors.postprocess.alerts.destinations import destinations_of
from toecrawl.processors.postprocess.alerts.health import PassHealth, had_posts
from toecrawl.processors.postprocess.alerts.outbox import AlertOutbox
from toecrawl.processors.postprocess.alerts.report import add_reports
from toecrawl.processors.postprocess.alerts.rise import add_rises
from toecrawl.processors.postprocess.alerts.seeds import LOST, is_lost, is_seed_page, look_at, note_seed
from toecrawl.processors.postprocess.alerts.sender import LAST_WAIT, AlertSender
from toecrawl.processors.postprocess.alerts.wording import marked_counted, say, say_counted
from toecrawl.processors.postprocess.changes.readers import NOTICE

_NO_NEWS = ("gone", "withdrawn", "restored", "updated")
_LEFT_OUT = "left_out"
_MAX_LOST_HOSTS = 100
_TICK = 0.5
_TICKS_BETWEEN_CHECKS = 120


class _PassCounts(msgspec.Struct):
    health: PassHealth = msgspec.field(default_factory=PassHealth)
    old_matches: int = 0
    old_for_attention: int = 0
    old_of_the_week: int = 0
    lost_hosts: list[str] = []
    """Hosts on which a seed has lost its content. Warnings about them would only repeat that."""


def _mentions(matches: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    return [match for match in matches if match.get("change") not in _NO_NEWS]


class Alerts(Processor):
    stage = Stage.POSTPROCESS
    warns_on_reshard = False

    def should_process(self, curi: CrawlURI) -> bool:
        """Only seeds: the other work is in `uri_finished`, which also sees the URIs that got no response."""
        return is_seed_page(curi)

    async def process(self, curi: CrawlURI) -> None:
        look = await self.offload(curi, look_at, curi, pure=True)
        news = note_seed(curi, look, bool(curi.results.get(Posts)), had_posts(curi.url, self.state), self.state)
        if is_lost(curi.seed, self.state):
            counts = self._counts(self._pass_number)
            counts.lost_hosts = sorted({*counts.lost_hosts, curi.host, host_of(curi.seed)})[:_MAX_LOST_HOSTS]
            self.state[f"pass {self._pass_number}"] = counts
        if news:
            title, text = news
            alert = self._notice(curi.pass_number, title, text, curi.seed, "trouble" if title == LOST else "summary")
            # It is sent at once. If the page is not committed, it is read again and gives the same id.
            await self._enqueue_once([msgspec.structs.replace(alert, id=stable_id(alert.id, curi.seed))])

    async def open(self) -> None:
        crawl = self.crawl
        self._pass_number = crawl.statistics.pass_number
        self._baseline = msgspec.convert(self.state.setdefault("baseline", {"began": time.time()}), Baseline)
        self._outbox = AlertOutbox(crawl.folder)
        self._enqueued_ids: set[str] = set()
        self._activity = Activity(self._outbox)
        self._destinations = destinations_of(crawl.order.alerts)
        receivers = (each for each in self._destinations if not each.is_feed)
        self._senders = {each.key: AlertSender(each, self._outbox, str(crawl.order.name)) for each in receivers}
        try:
            async with self._outbox.lock("opening"):
                await asyncio.to_thread(self._prepare_outbox)
        except (sqlite3.Error, OSError) as error:
            raise CrawlError(f"cannot use {self._outbox.path}: {error}") from error
        self.state.pop(f"pass {self._pass_number - 3}", None)
        self._deliveries = [asyncio.create_task(sender.run()) for sender in self._senders.values()]
        self._monitor = asyncio.create_task(self._monitor_pass())

    def _prepare_outbox(self) -> None:
        self._outbox.prepare(self._destinations)
        self._outbox.prune(self._pass_number)
        self._outbox.set_note("", "job", str(self.crawl.order.name))

    def _counts(self, number: int) -> _PassCounts:
        return msgspec.convert(self.state.get(f"pass {number}", {}), _PassCounts)

    def uri_finished(self, curi: CrawlURI) -> None:
        matches = [match for match in _mentions(curi.emitted("matches")) if not match.get("baseline")]
        is_page = not curi.is_prerequisite and not curi.hops.endswith(Hop.EMBED)
        if is_page or matches:
            counts = self._counts(self._pass_number)
            if is_page:
                counts.health.observe(curi, self.state)
            for match in filter(self._baseline.covers, matches):
                counts.old_matches += 1
                counts.old_for_attention += bool(match.get("attention"))
                counts.old_of_the_week += not is_older(match.get("date"), self._baseline.began - WEEK)
            self.state[f"pass {self._pass_number}"] = counts

    async def committed(self, batch: Batch) -> None:
        baseline = self._baseline
        matches = _mentions(batch.items.get("matches", ()))
        # These may belong to no page, as when a new term is applied to what is stored. `close` sums them up.
        if old := [of_match(baseline.began, item) for item in matches if item.get("baseline")]:
            await asyncio.to_thread(self._activity.add_old_matches, old)
        alerts = [of_match(baseline.began, item) for item in matches if not baseline.covers(item)]
        if any(order.changes for order in self.crawl.order.alerts):
            changes = [item for item in batch.items.get("changes", ()) if item["pass"] > baseline.quiet_pass]
            alerts += [of_change(baseline.began, item) for item in changes]
        await self._enqueue(alerts)

    async def pass_ended(self, complete: bool) -> None:
        number = self.crawl.pass_number
        ended = self._counts(number)
        alerts: list[Alert] = []
        if ended.health.read or number == self._pass_number:  # or else it failed, and has said so
            alerts += self._symptoms(number)
        if ended.health.read:
            self.state["closed areas"] = sorted({*self.state.get("closed areas", ()), *ended.health.permanent_refusals})
        if ended.old_matches or (number == self._baseline.quiet_pass and ended.health.read):
            alerts.append(self._summary(number, ended, complete))
        pages_read = ended.health.read
        pages_lost = sum(symptom.pages for symptom in ended.health.lost.values())
        if number != self._pass_number:  # it was abandoned, perhaps long ago, so no rise can be measured from now
            pages_lost = max(pages_lost, pages_read)
        old = ended.old_of_the_week if number == self._baseline.quiet_pass else None
        record = EndedPass(number, time.time(), pages_read, pages_lost, old)
        if self.crawl.shard_count > 1:  # a shard that has no site yet is past the baseline with the others
            pages_read = self.crawl.total_statistics.good_documents
        self._baseline.pass_ended(number, complete, pages_read)
        self.state["baseline"] = self._baseline
        await self._enqueue_once(alerts)
        await asyncio.to_thread(self._activity.add_pass, self.crawl.shard_number, record)

    async def close(self) -> None:
        self._monitor.cancel()
        try:
            await self._enqueue_once([*self._pauses(), *self._warnings(), *self._failure()])
            await self._tell_what_is_newly_left_out()
            await self._sum_up_old_matches()
            await self._add_rises_and_reports()
        finally:
            await self._drain_senders()
        for key, warning in list(self.crawl.statistics.warnings.items()):
            if warning.processor == self.name:
                self.warn(key.partition(" ")[2], None)
        for key, sender in self._senders.items():
            if not sender.is_drained and (count := (await asyncio.to_thread(self._outbox.backlog, key)).count):
                one, many = marked_counted(
                    "{count} alert stays in the outbox for {name}, to be tried again: {why}",
                    "{count:,} alerts stay in the outbox for {name}, to be tried again: {why}",
                )
                why = sender.failure or say("the run ended first")
                self.warn(key, say_counted(one, many, count, name=sender.name, why=why))

    async def _sum_up_old_matches(self) -> None:
        async with self._outbox.lock("summary"):
            count, for_attention, last = await asyncio.to_thread(self._activity.untold_old_matches)
            if count:
                template = marked(
                    "Old posts that match only now, as after a new term or an upgrade: {count:,}, "
                    "of which {attention:,} for attention. They are in the file of matches, and are not sent."
                )
                text = say(template, count=count, attention=for_attention)
                title = say("Baseline extended")
                await self._enqueue(
                    [Alert(stable_id(title, last), "summary", self._pass_number, timestamp(), title, text)]
                )
                await asyncio.to_thread(self._activity.mark_told, last)

    async def _add_rises_and_reports(self) -> None:
        outbox, destinations, number = self._outbox, self._destinations, self._pass_number
        has_added = False
        if any(each.order.rise for each in destinations):
            counts_undated = 0 < self._baseline.complete_pass < number
            has_added = await asyncio.to_thread(add_rises, outbox, destinations, number, time.time(), counts_undated)
        if await asyncio.to_thread(add_reports, outbox, destinations, time.time()) or has_added:
            self._wake_senders()

    async def _drain_senders(self) -> None:
        for sender in self._senders.values():
            sender.end()
        try:
            if self._deliveries:
                await asyncio.wait(self._deliveries, timeout=LAST_WAIT)
        finally:
            for task in self._deliveries:
                task.cancel()
            await asyncio.gather(self._monitor, *self._deliveries, return_exceptions=True)

    async def _monitor_pass(self) -> None:
        """Check for trouble while the pass runs, since one that is paused or refused may not end for hours."""
        for tick in itertools.count(1):
            await asyncio.sleep(_TICK)
            alerts = list(self._pauses())
            if tick % _TICKS_BETWEEN_CHECKS == 0:
                alerts += [*self._warnings(), *self._symptoms(self._pass_number, early=True)]
            with contextlib.suppress(sqlite3.Error):  # the disk may be full; the next tick tries again
                await self._enqueue_once(alerts)
                if tick % _TICKS_BETWEEN_CHECKS == 0:
                    await self._add_rises_and_reports()

    async def _enqueue(self, alerts: list[Alert]) -> None:
        if alerts:
            await asyncio.to_thread(self._outbox.add, alerts, self._destinations)
            self._wake_senders()

    def _wake_senders(self) -> None:
        for sender in self._senders.values():
            sender.wake()

    async def _enqueue_once(self, alerts: list[Alert]) -> None:
        await self._enqueue([alert for alert in alerts if alert.id not in self._enqueued_ids])
        self._enqueued_ids.update(alert.id for alert in alerts)

    def _notice(self, number: int, title: str, text: str, url: str = "", kind: AlertKind = "trouble") -> Alert:
        """An alert about the crawl itself. Its id is made of the pass and the title, so it is sent once a pass."""
        return Alert(stable_id(self._baseline.began, number, title), kind, number, timestamp(), title, text, url)

    def _summary(self, number: int, ended: _PassCounts, complete: bool) -> Alert:
        sentences = []
        if self.crawl.shard_count > 1:
            template = marked("On the sites of shard {number} (one of {count}).")
            sentences.append(say(template, number=self.crawl.shard_number, count=self.crawl.shard_count))
        template = marked(
            "Pages read: {pages:,}. Matches that were there already: {count:,}, "
            "of which {attention:,} for attention. They are in the file of matches, and are not sent."
        )
        sentences.append(
            say(template, pages=ended.health.read, count=ended.old_matches, attention=ended.old_for_attention)
        )
        for cause, seen in ended.health.refusals.items():
            sentences.append(say("Not read ({cause}): {count:,}.", cause=cause, count=seen.pages))
        text = " ".join(sentences)
        return self._notice(
            number, marked("Baseline taken") if complete else marked("Baseline taken in part"), text, kind="summary"
        )

    def _symptoms(self, number: int, early: bool = False) -> Iterator[Alert]:
        health = self._counts(number).health
        usual = {*self.state.get("closed areas", ()), *self._counts(number - 1).health.refusals}
        if "closed areas" not in self.state:  # there is no pass to compare with
            usual |= health.permanent_refusals
        for title, text, url in health.troubles(usual, early):
            yield self._notice(number, title, text, url)

    def _pauses(self) -> Iterator[Alert]:
        for name, reason in self.crawl.pause_reasons.items():
            alert = self._notice(self._pass_number, marked("Crawl paused"), reason)
            yield msgspec.structs.replace(alert, id=stable_id(alert.id, name))

    def _warnings_by_key(self) -> dict[str, Any]:
        lost = self._counts(self._pass_number).lost_hosts
        # One busy page is no trouble, and many are a symptom of their own.
        warnings = [(key, each) for key, each in self.crawl.statistics.warnings.items() if key != f"changes {NOTICE}"]
        return {key: each for key, each in warnings if not lost or (each.url and host_of(each.url) not in lost)}

    async def _tell_what_is_newly_left_out(self) -> None:
        """What the scope leaves out is the same in every pass, so it is news only when its cause is new."""
        topic = f"{_LEFT_OUT} {self.crawl.shard_number}"
        causes = {key: each for key, each in self._warnings_by_key().items() if each.processor == _LEFT_OUT}
        known = await asyncio.to_thread(self._outbox.note, "", topic, set[str])
        if known is not None and (new := [each for key, each in causes.items() if key not in known]):
            title = say("Warning from {name}", name=_LEFT_OUT)
            await self._enqueue_once([self._notice(self._pass_number, title, new[0].message, new[0].url)])
        if known is None or not known.issuperset(causes):
            await asyncio.to_thread(self._outbox.set_note, "", topic, {*causes, *(known or ())})

    def _warnings(self) -> Iterator[Alert]:
        warnings = [each for each in self._warnings_by_key().values() if each.processor != _LEFT_OUT]
        for name in dict.fromkeys(each.processor for each in warnings if each.processor != self.name):
            first, *others = (each for each in warnings if each.processor == name)
            template = marked("{warning} (and {count} more, in the warnings report)")
            text = say(template, warning=first.message, count=len(others)) if others else first.message
            yield self._notice(self._pass_number, say("Warning from {name}", name=name), text, first.url)
        for name, count in self.crawl.statistics.processor_errors.items():
            text = say("Times that it failed: {count:,}. See the error log.", count=count)
            yield self._notice(self._pass_number, say("Errors in {name}", name=name), text)

    def _failure(self) -> Iterator[Alert]:
        if self.crawl.failure:
            health = self._counts(self._pass_number).health
            seen = next(iter((health.refusals | health.lost).values()), None)
            text = self.crawl.failure + (f" ({seen.cause})" if seen and seen.cause not in self.crawl.failure else "")
            yield self._notice(self._pass_number, marked("Crawl failed"), text, seen.url if seen else "")
