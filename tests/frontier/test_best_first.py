"""With a topic, a queued URL moves up when a better link to it is found."""

import contextlib
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.crawling import order
from toecrawl import Link
from toecrawl.engine.outcome import Outcome
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.staging import Staged
from toecrawl.engine.storage.store import Table
from toecrawl.engine.util.pacing import at_once
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.frontier.policies import HostnamePolicy
from toecrawl.frontier.queues import active

SEED = "http://h0.test/"
urls = st.builds("http://h{}.test/{}".format, st.integers(0, 5), st.integers(0, 5))
links = st.lists(st.builds(Link, urls, priority=st.integers(0, 9)), max_size=12)
steps = st.lists(st.tuples(st.lists(links, min_size=1, max_size=3), st.booleans()), max_size=15)


def opened(store):
    return QueueFrontier(store, order(SEED, toe_threads=1, topic={"terms": ["x"]}), HostnamePolicy(), lambda host: None)


def commit(frontier, store, outcomes):
    at_once(frontier.plan(outcomes, changes := {}, 0))
    store.write(changes)
    at_once(frontier.committed(0))


def fetched(frontier, found):
    if curi := frontier.lease(0):
        curi.fetch_started, curi.status, curi.links = 0, 200, found
        frontier.release(curi, 0)
    return curi


@pytest.mark.parametrize("target", [5000, 2])
@settings(max_examples=60)
@given(steps=steps)
def test_each_url_goes_once_and_by_its_best_link(target, steps):
    with (
        pytest.MonkeyPatch.context() as patch,
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(LevelStore(Path(folder))) as store,
    ):
        patch.setattr(active, "TARGET_ACTIVE", target)
        Statistics(good_documents=1).save(changes := {})
        store.write(changes)
        frontier, best, done = opened(store), {SEED: 100}, set()
        commit(frontier, store, [Outcome(Staged(seeds=[SEED]))])
        for pages, restart in [*steps, *[([[]], False)] * 80]:
            batch = []
            for found in pages:
                if curi := fetched(frontier, found):
                    free = [value for url, value in best.items() if all(f"//{c.host}/" not in url for c in batch)]
                    assert best.pop(curi.url) == max(free) or target == 2
                    done.add(curi.url)
                    batch.append(curi)
            for link in [link for curi in batch for link in curi.links if link.url not in done]:
                best[link.url] = max(best.get(link.url, 0), link.priority)
            commit(frontier, store, [Outcome(Staged(), curi) for curi in batch])
            frontier = opened(store) if restart else frontier
            assert frontier.queued == len(best)
        assert not best and not list(Table.ROWS.scan(store))


def test_a_queue_waits_until_the_links_of_its_last_page_are_queued(tmp_path):
    with contextlib.closing(LevelStore(tmp_path)) as store:
        frontier = opened(store)
        commit(frontier, store, [Outcome(Staged(seeds=[SEED]))])
        first = fetched(
            frontier, [Link(SEED + "a", priority=2), Link(SEED + "b", data={"old": 1}), Link(SEED + "c", priority=1)]
        )
        commit(frontier, store, [Outcome(Staged(), first)])
        second = fetched(frontier, [Link(SEED + "b", priority=9, data={"new": 2})])
        assert frontier.lease(0) is None
        commit(frontier, store, [Outcome(Staged(), second)])
        moved = frontier.lease(0)
    assert (moved.url, moved.via, moved.data) == (SEED + "b", SEED, {"old": 1, "new": 2})
