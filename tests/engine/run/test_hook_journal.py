import threading

from support.crawling import loopback_resolver, order
from toecrawl import Processor, open_crawl
from toecrawl.engine.storage.store import Table
from toecrawl.frontier.leveldb import LevelStore


async def test_batches_are_read_in_the_thread_that_ends_before_the_store(serve, tmp_path, monkeypatch):
    readers, batches, scan = set(), [], LevelStore.scan

    class Listener(Processor):
        async def committed(self, batch):
            batches.append(batch)

    def watched(store, prefix, start=b""):
        if prefix == Table.HOOK_JOURNAL.key("listener\0"):
            readers.add(threading.current_thread().name)
        return scan(store, prefix, start)

    monkeypatch.setattr(LevelStore, "scan", watched)
    job = order(serve({"/": "text"}).url(), processors=[{"use": Listener, "name": "listener"}])
    await open_crawl(job, tmp_path / "out", resolver=loopback_resolver).run()
    assert batches
    assert readers == {"commit_0"}
