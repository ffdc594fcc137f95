"""Links between shards, with real stores and no processes."""

import asyncio
import contextlib
from types import SimpleNamespace

import pytest

from support.crawling import until
from support.sharded import hosts_of
from toecrawl.engine.shard.outbox import MAX_PARCEL_URLS, Mail
from toecrawl.engine.shard.partition import Shard
from toecrawl.engine.storage.staging import KnownUrl
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.distributed.link_sender import MAX_BACKLOG, Post
from toecrawl.jobs.rpc import NotListening, answer

THEIRS = f"http://{hosts_of(1)[0]}/"


@pytest.fixture
def store(tmp_path):
    with contextlib.closing(LevelStore(tmp_path)) as store:
        yield store


def send(mail, store, urls):
    mail.plan([KnownUrl(url, "L", "", "", 0) for url in urls], changes := {})
    store.write(changes)
    mail.committed()


def test_many_links_go_in_several_parcels_and_arrive_once(store):
    sender, receiver = Mail(store, Shard(0, 2)), Mail(store, Shard(1, 2))
    send(sender, store, urls := [f"{THEIRS}{n}" for n in range(2 * MAX_PARCEL_URLS + 1)])
    assert sender.sent == Mail(store, Shard(0, 2)).sent == [0, 3]
    first, parcels = sender.next_parcels(1)
    arrived = [receiver.receive(0, first, some) for some in (parcels[:1], parcels, parcels)]
    assert [known.url for staged in arrived[:2] for known in staged.known] == urls
    assert arrived[2] is None


class Receiver:
    def __init__(self):
        self.is_away, self.may_answer = False, asyncio.Event()

    async def exchange(self, number, request):
        await self.may_answer.wait()
        if self.is_away:
            raise NotListening
        return await answer({"deliver": lambda first, parcels, **_: first + len(parcels) - 1}, request)


@pytest.mark.parametrize("is_away", [False, True])
async def test_a_slow_shard_holds_the_sender_back_until_it_catches_up_or_is_away(store, is_away):
    mail, receiver, held = Mail(store, shard := Shard(0, 2)), Receiver(), []
    controller = SimpleNamespace(
        mail=mail,
        crawl=SimpleNamespace(shard=shard),
        statistics=SimpleNamespace(pass_number=1),
        keeps_parcels=False,
        watch=lambda task: task,
        hold_back=held.append,
        acknowledge=mail.acknowledge,
    )
    send(mail, store, [THEIRS])
    mail.sent[1] = MAX_BACKLOG
    async with Post(controller, receiver).running():
        await until(lambda: held)
        assert not any(held)
        send(mail, store, [THEIRS])
        await until(lambda: held[-1])
        receiver.is_away = is_away
        receiver.may_answer.set()
        await until(lambda: not held[-1])
        if is_away:
            assert mail.acknowledged == [0, 0]
            receiver.is_away = False
        await until(lambda: mail.acknowledged == mail.sent)
