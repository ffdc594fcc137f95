"""Links between shards, with real stores and no processes."""

import asyncio
import contextlib
from types import SimpleNamespace

import pytest

from support.crawling import until
from support.sharded import hosts_of
from toecrawl.engine.shard.outbox import MAX_BATCH_URLS, LinkOutbox
from toecrawl.engine.shard.partition import Shard
from toecrawl.engine.storage.staging import KnownUrl
from toecrawl.engine.util.pacing import at_once
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.distributed.link_sender import MAX_BACKLOG, LinkSender
from toecrawl.jobs.rpc import NotListening, answer

THEIRS = f"http://{hosts_of(1)[0]}/"


@pytest.fixture
def store(tmp_path):
    with contextlib.closing(LevelStore(tmp_path)) as store:
        yield store


def send(outbox, store, urls):
    at_once(outbox.plan([KnownUrl(url, "L", "", "", 0) for url in urls], changes := {}))
    store.write(changes)
    outbox.committed()


def test_many_links_go_in_several_batches_and_arrive_once(store):
    sender, receiver = LinkOutbox(store, Shard(0, 2)), LinkOutbox(store, Shard(1, 2))
    send(sender, store, urls := [f"{THEIRS}{n}" for n in range(2 * MAX_BATCH_URLS + 1)])
    assert sender.sent == LinkOutbox(store, Shard(0, 2)).sent == [0, 3]
    first, batches = sender.next_batches(1)
    arrived = [receiver.receive(0, first, some) for some in (batches[:1], batches, batches)]
    assert [known.url for staged in arrived[:2] for known in staged.known] == urls
    assert arrived[2] is None


class Receiver:
    def __init__(self):
        self.is_away, self.may_answer = False, asyncio.Event()

    async def exchange(self, number, request):
        await self.may_answer.wait()
        if self.is_away:
            raise NotListening
        return await answer({"deliver": lambda first, batches, **_: first + len(batches) - 1}, request)


@pytest.mark.parametrize("is_away", [False, True])
async def test_a_slow_shard_holds_the_sender_back_until_it_catches_up_or_is_away(store, is_away):
    outbox, receiver, held = LinkOutbox(store, shard := Shard(0, 2)), Receiver(), []
    controller = SimpleNamespace(
        outbox=outbox,
        crawl=SimpleNamespace(shard=shard),
        statistics=SimpleNamespace(pass_number=1),
        is_outbox_frozen=False,
        watch=lambda task: task,
        hold_back=held.append,
        acknowledge=outbox.acknowledge,
    )
    send(outbox, store, [THEIRS])
    outbox.sent[1] = MAX_BACKLOG
    async with LinkSender(controller, receiver.exchange).running():
        await until(lambda: held)
        assert not any(held)
        send(outbox, store, [THEIRS])
        await until(lambda: held[-1])
        receiver.is_away = is_away
        receiver.may_answer.set()
        await until(lambda: not held[-1])
        if is_away:
            assert outbox.acknowledged == [0, 0]
            receiver.is_away = False
        await until(lambda: outbox.acknowledged == outbox.sent)
