"""QueueFrontier on LevelDB, against a model that keeps one flat list and searches it at every step."""

import itertools
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from support.crawling import order
from toecrawl import Hop, Link, QueueAssignmentPolicy
from toecrawl.engine.outcome import Fate, Outcome
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.staging import Staged
from toecrawl.engine.storage.store import Table
from toecrawl.engine.web.urls import host_of
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.frontier.policies import DomainPolicy, ElfHashPolicy, HostnamePolicy
from toecrawl.frontier.queues import active


class ByLastDigit(QueueAssignmentPolicy):
    """Every queue holds several hosts, and every host is in several queues."""

    def queue_for(self, url, address):
        return str(ord(url[-1]) % 4)


HOSTS = ["a.test", "www.a.test", "b.test"]
hosts = st.sampled_from(HOSTS)
urls = st.builds("http://{}/{}".format, hosts, st.integers(0, 11))
found_links = st.lists(st.builds(Link, urls, st.sampled_from([Hop.LINK, Hop.EMBED]), priority=st.integers(-1, 1)))
seconds = st.sampled_from([0, 1, 2, 5])
steps = st.sets(st.integers(0, 12), max_size=3)
choices = st.integers(0, 5)
PREREQUISITE, RETRY, EMBED, LINK = range(4)


@dataclass
class ModelUrl:
    url: str
    hops: str
    rank: tuple
    tries: int = 0
    not_before: float = 0


@dataclass
class Durable:
    """What a restart keeps. `queued` is in order of arrival."""

    queued: dict = field(default_factory=dict)
    done: frozenset = frozenset()
    queue_delays: dict = field(default_factory=dict)
    holds: dict = field(default_factory=dict)
    crawl_delays: dict = field(default_factory=dict)


class FrontierMachine(RuleBasedStateMachine):
    store = None
    toes = 50
    is_exact = True

    @initialize(
        policy=st.sampled_from([ElfHashPolicy, ByLastDigit, HostnamePolicy, DomainPolicy]),
        direction=st.sampled_from(["breadth_first", "depth_first"]),
        cap=st.integers(1, 3),
        min_delay=st.sampled_from([0, 1]),
        seeds=st.lists(urls, min_size=6, max_size=12, unique=True),
    )
    def begin(self, policy, direction, cap, min_delay, seeds):
        self.policy, self.cap, self.min_delay, self.deepest_first = policy(), cap, min_delay, direction == "depth_first"
        self.policy.queues_per_host = 5
        politeness = {"max_connections_per_host": cap, "min_delay": min_delay}
        self.order = order(seeds, toe_threads=self.toes, politeness=politeness, frontier={"order": direction})
        self.folder, self.now, self.durable = tempfile.TemporaryDirectory(), 100.0, Durable()
        self.open()
        self.commit_all(Outcome(Staged(seeds=seeds)))

    def open(self):
        self.store = LevelStore(Path(self.folder.name))
        Statistics(good_documents=1).save(changes := {})  # or else finished seeds would be tried again
        self.store.write(changes)
        self.frontier = QueueFrontier(self.store, self.order, self.policy, lambda host: None)
        self.queue_delays, self.holds, self.crawl_delays = (
            Counter(kept) for kept in (self.durable.queue_delays, self.durable.holds, self.durable.crawl_delays)
        )
        self.leased, self.finished, self.in_flight = [], [], None
        self.taken, self.prerequisites, self.blocked = set(), {}, {}

    # The model.

    def queue(self, url):
        return self.policy.queue_for(url, None)

    def rank(self, hops, priority):
        return (EMBED, -priority) if hops[-1:] == "E" else (LINK, -priority, len(hops) * (-1) ** self.deepest_first)

    def eligible(self, now):
        waiting = [e for e in [*self.prerequisites.values(), *self.durable.queued.values()] if e.url not in self.taken]
        heads, lanes = {}, set()
        for entry in sorted(waiting, key=lambda entry: entry.rank):
            queue = self.queue(entry.url)
            in_turn = entry.rank[0] == PREREQUISITE or ((queue, entry.rank) not in lanes and queue not in self.blocked)
            lanes.add((queue, entry.rank))
            if in_turn and entry.not_before <= now:
                heads.setdefault(queue, entry)
        busy, connections = {self.queue(c.url) for c in self.leased}, Counter(c.host for c in self.leased)
        return {
            entry.url: entry
            for queue, entry in heads.items()
            if queue not in busy
            and max(self.queue_delays[queue], self.holds[host := host_of(entry.url)]) <= now
            and connections[host] < (1 if self.crawl_delays[host] else self.cap)
        }

    def after(self, batch):
        queued, done, touched = dict(self.durable.queued), set(self.durable.done), set()

        def add(url, hops, priority):
            if url not in queued and url not in done:
                queued[url] = ModelUrl(url, hops, self.rank(hops, priority))
                touched.add(self.queue(url))

        for outcome in batch:
            for seed in outcome.staged.seeds:
                add(seed, "", 0)
            if (curi := outcome.curi) and not curi.is_prerequisite:
                entry = queued.pop(curi.url)
                touched.add(self.queue(curi.url))
                if outcome.fate is Fate.RETRY:
                    tries = entry.tries + 1
                    queued[curi.url] = replace(entry, rank=(RETRY, tries), tries=tries, not_before=outcome.retry_at)
                else:
                    done.add(curi.url)
                    for link in curi.links:
                        add(link.url, entry.hops + link.hop, link.priority)
        queue_delays = self.durable.queue_delays | {queue: self.queue_delays[queue] for queue in touched}
        queue_delays = {queue: queue_delays[queue] for queue in map(self.queue, queued)}
        return Durable(queued, frozenset(done), queue_delays, dict(self.holds), dict(self.crawl_delays))

    # The steps.

    @rule(toes=st.integers(1, 6))
    def lease(self, toes):
        for _ in range(toes):
            eligible, curi = self.eligible(self.now), self.frontier.lease(self.now)
            if curi is None and not self.is_exact:
                return
            if curi is None:
                assert not eligible, "idle while there is work"
                wake = self.frontier.next_wake()
                assert wake is None or wake > self.now
                assert not any(self.eligible(time) for time in range(int(self.now), int(wake or self.now + 7)))
                return
            entry = eligible[curi.url]
            assert entry.rank == min(other.rank for other in eligible.values()) or not self.is_exact
            assert (curi.hops, curi.attempt) == (entry.hops, entry.tries + 1)
            self.leased.append(curi)
            self.taken.add(curi.url)

    @precondition(lambda self: self.leased)
    @rule(which=choices, links=found_links, retry_in=st.none() | seconds)
    def fetch(self, which, links, retry_in):
        curi = self.leased.pop(which % len(self.leased))
        curi.fetch_started, curi.status, curi.links = self.now, 200, [] if curi.is_prerequisite else links
        if not self.is_exact and which % 2:  # its host is live from now on, which changes only the order
            curi.respond(200, {}, b"")
        self.frontier.release(curi, self.now)
        self.queue_delays[self.queue(curi.url)] = self.now + self.min_delay
        self.note_hold(curi.host, self.crawl_delays[curi.host])
        fate = Fate.DONE if retry_in is None else Fate.RETRY
        self.finished.append(Outcome(Staged(), curi, fate, self.now + (retry_in or 0)))

    @precondition(lambda self: self.leased)
    @rule(which=choices, needs=st.none() | hosts)
    def give_back(self, which, needs):
        curi = self.leased.pop(which % len(self.leased))
        self.taken.remove(curi.url)
        if curi.is_prerequisite:
            self.prerequisites[curi.url] = self.prerequisites.pop(curi.url)
        elif needs:
            curi.require(url := f"http://{needs}/robots.txt")
            self.prerequisites.setdefault(url, ModelUrl(url, curi.hops + "P", (PREREQUISITE,)))
            self.blocked[self.queue(curi.url)] = url
        self.frontier.give_back(curi, self.now)

    @rule(which=choices)
    def withdraw(self, which):
        entries = [entry for chunk in self.frontier.waiting() for entry in chunk]
        if not self.in_flight:
            assert sorted(entry.row.url for entry in entries) == sorted(self.durable.queued.keys() - self.taken)
        if entries:
            curi = self.frontier.withdraw(entries[which % len(entries)], self.now)
            assert curi.url in self.durable.queued and curi.url not in self.taken
            self.taken.add(curi.url)
            self.finished.append(Outcome(Staged(), curi))

    def note_hold(self, host, wait):
        if wait:
            self.holds[host] = max(self.holds[host], self.now + wait)

    @rule(host=hosts, wait=seconds, is_crawl_delay=st.booleans())
    def slow_down(self, host, wait, is_crawl_delay):
        if not is_crawl_delay:
            self.frontier.hold_host(host, self.now + wait)
            self.note_hold(host, wait)
        elif wait != self.crawl_delays[host]:
            self.frontier.set_crawl_delay(f"http://{host}", wait, self.now)
            self.crawl_delays[host] = wait
            self.note_hold(host, wait)

    @rule(wait=seconds)
    def let_time_pass(self, wait):
        self.now += wait

    @precondition(lambda self: self.finished and not self.in_flight)
    @rule(
        first=choices, count=st.integers(1, 4), seeds=st.lists(urls, max_size=2), written=st.booleans(), leases_at=steps
    )
    def begin_commit(self, first, count, seeds, written, leases_at):
        batch = [self.finished.pop(first % len(self.finished)) for _ in self.finished[:count]]
        batch.append(Outcome(Staged(seeds=seeds)))
        changes = {}
        self.lease_between(self.frontier.plan(batch, changes, self.now), leases_at)
        if written:
            self.store.write(changes)
        self.in_flight = batch, None if written else changes, self.after(batch)

    @precondition(lambda self: self.in_flight)
    @rule(leases_at=steps)
    def end_commit(self, leases_at):
        (batch, unwritten, self.durable), self.in_flight = self.in_flight, None
        if unwritten is not None:
            self.store.write(unwritten)
        for outcome in batch:
            if curi := outcome.curi:
                self.taken.remove(curi.url)
                entry = self.prerequisites.pop(curi.url, None)
                if entry and outcome.fate is Fate.RETRY:
                    self.prerequisites[curi.url] = replace(entry, tries=entry.tries + 1, not_before=outcome.retry_at)
                elif entry:
                    self.blocked = {queue: url for queue, url in self.blocked.items() if url != curi.url}
        self.lease_between(self.frontier.committed(self.now), leases_at)

    def commit_all(self, *more):
        self.finished += more
        self.begin_commit(0, len(self.finished), [], written=False, leases_at=())
        self.end_commit(leases_at=())

    def lease_between(self, steps, leases_at):
        """In the middle of a commit, what is leased must be eligible, but need not be the best."""
        was_exact, self.is_exact = self.is_exact, False
        for number, _ in enumerate(steps):
            if number in leases_at:
                self.lease(1)
        self.is_exact = was_exact

    @precondition(lambda self: self.in_flight or self.durable.done)
    @rule()
    def crash(self):
        if self.in_flight and self.in_flight[1] is None:
            self.durable = self.in_flight[2]
        self.store.close()
        self.open()

    @invariant()
    def counts_agree(self):
        assert self.frontier.queued == len(self.durable.queued)

    def drain(self):
        if self.in_flight:
            self.end_commit(leases_at=())
        for round_number in itertools.count():
            assert round_number < 400, "some URIs never come up"
            self.lease(10)
            if not self.leased and not self.finished:
                self.commit_all()
                self.lease(10)
                if not self.leased:
                    if (wake := self.frontier.next_wake()) is None and not self.frontier.wants_commit:
                        break
                    self.now = max(self.now, wake or 0)
                continue
            while self.leased:
                self.fetch(0, [], None)
            self.commit_all()
        assert not self.durable.queued
        self.commit_all()
        assert not self.frontier.queues.active
        assert all(key.endswith(b"\xff" * 8) for key, _ in self.store.scan(Table.ACTIVATION.key()))
        assert not any(key[2:3] in b"qr" for key, _ in self.store.scan(b""))

    def teardown(self):
        if self.store:
            with self.folder:
                try:
                    if not sys.exception():
                        self.drain()
                finally:
                    self.store.close()


TestFrontier = FrontierMachine.TestCase
TestFrontier.settings = settings(max_examples=40, stateful_step_count=70)


class PagedFrontierMachine(FrontierMachine):
    """With a target of two active queues, an inactive one may wait for a commit. Nothing else may differ."""

    toes = 1
    is_exact = False


class TestPagedFrontier(PagedFrontierMachine.TestCase):
    settings = settings(max_examples=60, stateful_step_count=70)

    @pytest.fixture(autouse=True)
    def few_active_queues(self, monkeypatch):
        monkeypatch.setattr(active, "TARGET_ACTIVE", 2)
        monkeypatch.setattr(active, "SESSION_BUDGET", 2)
