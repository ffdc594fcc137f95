"""Copies into one store what the reports list: the shards' hosts, seeds and traps."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from itertools import islice

import msgspec
from msgspec.structs import astuple

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.run.controller import CrawlController
from toecrawl.engine.shard.partition import Shard
from toecrawl.engine.statistics import HostTally
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.frontier.records import decode_record, record_key
from toecrawl.jobs.distributed.protocol import Switchboard, ask_shard
from toecrawl.jobs.output.reports import LISTING_SECONDS, MAX_REDIRECTS
from toecrawl.jobs.rpc import NotListening
from toecrawl.processors.postprocess.traps.detector import Traps
from toecrawl.processors.postprocess.traps.retired import PREFIX

_decode_tally = msgspec.msgpack.Decoder(HostTally).decode


async def copy_listings(shards: Switchboard, count: int, controller: CrawlController, hurry: bool) -> bool:
    """Whether all of it could be had."""
    store = controller.store
    traps = [f"{step.name}\0{PREFIX}" for step in controller.chain.steps if isinstance(step.processor, Traps)]
    plain = [(Table.SEEN_JOURNAL, "progress"), *((Table.PROCESSOR_STATE, name) for name in traps)]
    try:
        async with asyncio.timeout(LISTING_SECONDS / 2 if hurry else None):
            while old := [key for key, _ in islice(Table.TALLIES.scan(store), 5000)]:  # of an earlier copy
                store.write(dict.fromkeys(old))
            for number in range(count):
                for table, name in plain:
                    async for rows in _rows(shards, number, table, name):
                        store.write(dict(rows))
                async for rows in _rows(shards, number, Table.TALLIES):
                    store.write({key: add_tallies(store.get(key), value) for key, value in rows})
                async for rows in _rows(shards, number, Table.SEEDS):
                    store.write(dict(rows))
                    await _copy_records(shards, count, [url.decode() for _, url in rows], store)
    except (NotListening, TimeoutError, CrawlError):
        return False
    return True


def add_tallies(old: bytes | None, new: bytes) -> bytes:
    """A host is on a second shard if a robots.txt of that shard's redirects to it."""
    if old is None:
        return new
    sums = map(sum, zip(astuple(_decode_tally(old)), astuple(_decode_tally(new)), strict=True))
    return msgspec.msgpack.encode(HostTally(*sums))


async def _rows(
    shards: Switchboard, number: int, table: Table, name: str = ""
) -> AsyncIterator[list[tuple[bytes, bytes]]]:
    start, kind = b"", list[tuple[bytes, bytes]]
    while rows := await ask_shard(shards, number, "rows", kind, table=table.name, name=name, start=start):
        yield rows
        start = rows[-1][0] + b"\0"


async def _copy_records(shards: Switchboard, count: int, urls: Sequence[str], store: Store) -> None:
    """Those of the URLs, and of wherever they redirect."""
    found: Changes = {}
    for _ in range(MAX_REDIRECTS + 1):
        by_owner: dict[int, list[bytes]] = {}
        for url in urls:
            if url.startswith(("http:", "https:")) and (key := record_key(url)) not in found:
                by_owner.setdefault(Shard(0, count).owner_of(url), []).append(key)
        urls = []
        for owner, keys in by_owner.items():
            values = await ask_shard(shards, owner, "values", list[bytes | None], keys=keys)
            found.update(zip(keys, values, strict=True))
            urls += [decode_record(value).redirect for value in values if value]
    store.write(found)
