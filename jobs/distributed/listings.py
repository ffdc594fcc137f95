"""Copies into one store what the reports list: the shards' hosts and seeds, and their processors' lines."""

import asyncio
import itertools
import logging
from collections.abc import AsyncIterator, Iterator, Sequence
from functools import partial

import msgspec
from msgspec.structs import astuple

from toecrawl.engine.errors import CrawlError, WrongState
from toecrawl.engine.processor import ReportLine
from toecrawl.engine.run.controller import CrawlController
from toecrawl.engine.shard.partition import Shard
from toecrawl.engine.statistics import HostTally
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.frontier.records import decode_record, record_key
from toecrawl.jobs.distributed.protocol import RpcTransport, ask_shard
from toecrawl.jobs.output.reports import LISTING_SECONDS, MAX_REDIRECTS
from toecrawl.jobs.rpc import NotListening

_Rows = list[tuple[bytes, bytes]]
log = logging.getLogger(__name__)
_decode_tally = msgspec.msgpack.Decoder(HostTally).decode


async def copy_listings(transport: RpcTransport, count: int, controller: CrawlController, hurry: bool) -> bool:
    """Copy from every shard into the controller's store. Returns whether everything could be copied."""
    store = controller.store
    try:
        async with asyncio.timeout(LISTING_SECONDS / 2 if hurry else None):
            while old := [key for key, _ in itertools.islice(Table.TALLIES.scan(store), 5000)]:  # of an earlier copy
                store.write(dict.fromkeys(old))
            for number in range(count):
                async for rows in _read_rows(transport, number, Table.SEEN_JOURNAL, "progress"):
                    store.write(dict(rows))
                async for rows in _read_rows(transport, number, Table.TALLIES):
                    store.write({key: add_tallies(store.get(key), value) for key, value in rows})
                async for rows in _read_rows(transport, number, Table.SEEDS):
                    store.write(dict(rows))
                    await _copy_records(transport, count, [url.decode() for _, url in rows], store)
            for step in controller.chain.with_hook("report_lines"):
                await _copy_report(transport, count, step.name, store)
    except (NotListening, TimeoutError, CrawlError):
        return False
    return True


def _report_key(processor: str, part: int | None = None) -> bytes:
    """The key of a list of report lines. Without `part`, it is the key that says that all the parts are there."""
    return Table.META.key(f"report {processor}\0") + (b"" if part is None else part.to_bytes(8))


async def _copy_report(transport: RpcTransport, count: int, processor: str, store: Store) -> None:
    store.write({key: None for key, _ in store.scan(_report_key(processor))})
    parts = itertools.count()
    try:
        for number in range(count):
            ask = partial(ask_shard, transport, number, "report_lines", list[ReportLine], processor=processor)
            lines = await ask(is_first=True)
            while lines:
                store.write({_report_key(processor, next(parts)): msgspec.msgpack.encode(lines)})
                lines = await ask(is_first=False)
    except WrongState:  # a shard was stopped before it began, and the last report stays
        return
    except CrawlError as error:
        log.warning("the %s report could not be written: %s", processor, error)
        return
    store.write({_report_key(processor): msgspec.msgpack.encode([])})


def copied_report(store: Store, processor: str) -> Iterator[ReportLine] | None:
    """The lines that `copy_listings` has gathered for a processor. None unless every shard gave its own."""
    if store.get(_report_key(processor)) is None:
        return None
    parts = (msgspec.msgpack.decode(value, type=list[ReportLine]) for _, value in store.scan(_report_key(processor)))
    return itertools.chain.from_iterable(parts)


def add_tallies(old: bytes | None, new: bytes) -> bytes:
    """Add two tallies of one host. A second shard has one if a robots.txt of its own redirects to that host."""
    if old is None:
        return new
    sums = map(sum, zip(astuple(_decode_tally(old)), astuple(_decode_tally(new)), strict=True))
    return msgspec.msgpack.encode(HostTally(*sums))


async def _read_rows(transport: RpcTransport, number: int, table: Table, name: str = "") -> AsyncIterator[_Rows]:
    start = b""
    while rows := await ask_shard(transport, number, "rows", _Rows, table=table.name, name=name, start=start):
        yield rows
        start = rows[-1][0] + b"\0"


async def _copy_records(transport: RpcTransport, count: int, urls: Sequence[str], store: Store) -> None:
    """Copy the frontier's records of these URLs, and of the URLs that they redirect to."""
    found: Changes = {}
    for _ in range(MAX_REDIRECTS + 1):
        by_owner: dict[int, list[bytes]] = {}
        for url in urls:
            if url.startswith(("http:", "https:")) and (key := record_key(url)) not in found:
                by_owner.setdefault(Shard(0, count).owner_of(url), []).append(key)
        urls = []
        for owner, keys in by_owner.items():
            values = await ask_shard(transport, owner, "values", list[bytes | None], keys=keys)
            found.update(zip(keys, values, strict=True))
            urls += [decode_record(value).redirect for value in values if value]
    store.write(found)
