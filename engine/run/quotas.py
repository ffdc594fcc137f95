"""The quotas of `limits`: how much one host, or all that one seed leads to, may give in a pass."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import msgspec

from toecrawl.engine.order.order import CrawlOrder, LimitsOrder
from toecrawl.engine.shard.partition import ONLY_SHARD, Shard
from toecrawl.engine.status import Status
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.web.urls import partition_of

_PER = ("host", "seed")


class _Usage(msgspec.Struct, array_like=True):
    documents: int = 0
    bytes: int = 0
    largest: int = 0

    def add(self, size: int) -> None:
        self.documents += 1
        self.bytes += size
        self.largest = max(self.largest, size)


_decode = msgspec.msgpack.Decoder(_Usage).decode


@dataclass(slots=True)
class _Account:
    """The usage of one host or seed, kept in memory while any of its URIs is between admission and commit."""

    spent: _Usage
    fetching: int = 0
    holders: int = 0

    def reached(self, documents: int | None, size: int | None) -> str:
        if documents is not None and self.spent.documents >= documents:
            return "documents"
        return "bytes" if size is not None and self.spent.bytes >= size else ""

    def may_be_reached(self, documents: int | None, size: int | None) -> bool:
        """Whether the fetches under way may reach the quota, each taken to be as large as the largest so far."""
        spent = self.spent
        if documents is not None and spent.documents + self.fetching >= documents:
            return True
        return size is not None and spent.bytes + self.fetching * (spent.largest if spent.documents else size) >= size


@lru_cache(4096)
def _keys(host: str, seed: str) -> tuple[bytes, bytes]:
    return Table.QUOTAS.key(host, partition_of(host)), Table.QUOTAS.key(seed)


def seed_usage_key(shard: int, seed: str = "") -> bytes:
    """The key under which a shard tells the others how much it has spent of a seed's quota."""
    return Table.OUTBOX.key(f"spent {shard} {seed}")


def _quotas(limits: LimitsOrder) -> list[tuple[int | None, int | None]]:
    return [
        (limits.max_documents_per_host, limits.max_bytes_per_host),
        (limits.max_documents_per_seed, limits.max_bytes_per_seed),
    ]


class Quotas:
    """Enforces the quotas. Usage is counted even where none is set, so that one added later covers the whole pass.

    A host is on one shard, but a seed may lead to all. So the shards send each other their usage of a seed, and its
    quota may be passed by what they fetch until that arrives.
    """

    def __init__(self, order: CrawlOrder, store: Store, shard: Shard = ONLY_SHARD) -> None:
        self._order, self._store, self._shard = order, store, shard
        self._accounts: dict[bytes, _Account] = {}
        self._admitted: set[CrawlURI] = set()
        self._fetch_ended = asyncio.Event()

    async def admit(self, curi: CrawlURI) -> None:
        """Finish the URI if it is over a quota. If that depends on fetches under way, wait for them."""
        if _quotas(self._order.limits) == [(None, None), (None, None)] or curi.is_prerequisite or curi.finished:
            return
        keys = _keys(curi.host, curi.seed)
        while True:
            per_host, per_seed = _quotas(self._order.limits)
            quotas = [per_host, self._left_by_others(curi.seed, *per_seed)]
            accounts = [self._accounts.get(key) or _Account(self._stored(key)) for key in keys]
            for per, account, quota in zip(_PER, accounts, quotas, strict=True):
                if unit := account.reached(*quota):
                    curi.finish(Status.OVER_QUOTA, f"limits.max_{unit}_per_{per}")
                    return
            if not any(account.may_be_reached(*quota) for account, quota in zip(accounts, quotas, strict=True)):
                break
            await self._fetch_ended.wait()
        self._admitted.add(curi)
        for key, account in zip(keys, accounts, strict=True):
            self._accounts[key] = account
            account.fetching += 1
            account.holders += 1

    def _left_by_others(self, seed: str, documents: int | None, size: int | None) -> tuple[int | None, int | None]:
        if documents is None and size is None:
            return None, None
        shard = self._shard
        spent = [self._stored(seed_usage_key(other, seed)) for other in range(shard.count) if other != shard.number]
        return (
            None if documents is None else documents - sum(each.documents for each in spent),
            None if size is None else size - sum(each.bytes for each in spent),
        )

    def fetched(self, curi: CrawlURI, final: bool) -> None:
        """Count a URI that is past the fetch stage or will not get there, and wake the URIs that wait in `admit`."""
        if curi not in self._admitted:
            return
        for key in _keys(curi.host, curi.seed):
            self._accounts[key].fetching -= 1
            if final and curi.capture:
                self._accounts[key].spent.add(curi.capture.payload.size)
        if not final:
            self.release(curi)
        self._fetch_ended.set()
        self._fetch_ended.clear()

    def plan(self, finished: Sequence[CrawlURI], changes: Changes) -> None:
        totals: dict[bytes, _Usage] = {}
        for curi in finished:
            if curi.capture and not curi.is_prerequisite:
                for key in _keys(curi.host, curi.seed):
                    if key not in totals:
                        totals[key] = self._stored(key)
                    totals[key].add(curi.capture.payload.size)
        for key, spent in totals.items():
            changes[key] = msgspec.msgpack.encode(spent)
        if not self._shard.is_alone and _quotas(self._order.limits)[1] != (None, None):
            for seed in {curi.seed for curi in finished}:
                if (key := Table.QUOTAS.key(seed)) in totals:
                    changes[seed_usage_key(self._shard.number, seed)] = changes[key]

    def release(self, curi: CrawlURI | None) -> None:
        """Drop a URI's claim on its accounts, once the store holds whatever it has spent."""
        if curi and curi in self._admitted:
            self._admitted.remove(curi)
            for key in _keys(curi.host, curi.seed):
                self._accounts[key].holders -= 1
                if not self._accounts[key].holders:
                    del self._accounts[key]

    def _stored(self, key: bytes) -> _Usage:
        return _decode(value) if (value := self._store.get(key)) else _Usage()
