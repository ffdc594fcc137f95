"""A small record of every URL. Those of the present pass are the already-included set."""

from collections.abc import Iterator

import msgspec

from toecrawl.engine.store import Changes, Store, Table
from toecrawl.engine.urls import canonical_key, host_of, partition_of
from toecrawl.frontier.rows import Row

RECORD_VERSION = 1
_RECENT_URLS = 200_000


class UrlRecord(msgspec.Struct, array_like=True, omit_defaults=True):
    version: int
    pass_number: int
    hops: str = ""
    via: str = ""
    seed: str = ""
    url: str = ""
    """Empty if it is the same as the key."""
    status: int | None = None
    """None while it is queued."""
    reason: str = ""
    redirect: str = ""


decode_record = msgspec.msgpack.Decoder(UrlRecord).decode


def record_key(url: str, table: Table = Table.URLS) -> bytes:
    return table.key(canonical_key(url), partition_of(host_of(url)))


def read_record(store: Store, url: str) -> UrlRecord | None:
    value = store.get(record_key(url))
    return decode_record(value) if value else None


def seed_records(store: Store) -> Iterator[tuple[str, UrlRecord | None]]:
    return ((url.decode(), read_record(store, url.decode())) for _, url in Table.SEEDS.rows(store))


class AlreadyIncluded:
    """Only the committer adds to it, so a URL is never included without being queued or done."""

    def __init__(self, store: Store, pass_number: int) -> None:
        self.recent: set[str] = set()
        self._store, self._pass_number = store, pass_number

    def add(self, url: str, hops: str, via: str, seed: str, changes: Changes) -> bool:
        """Include the URL. False if it was included already."""
        if len(self.recent) >= _RECENT_URLS:
            self.recent.clear()
        self.recent.add(url)
        key = record_key(url)
        if key in changes or ((old := self._store.get(key)) and decode_record(old).pass_number == self._pass_number):
            return False
        changes[key] = self._encode(key, UrlRecord(RECORD_VERSION, self._pass_number, hops, via, seed, url))
        return True

    def set_status(self, row: Row, status: int | None, reason: str, redirect: str, changes: Changes) -> None:
        key = record_key(row.url)
        record = UrlRecord(
            RECORD_VERSION, self._pass_number, row.hops, row.via, row.seed, row.url, status, reason[:500], redirect
        )
        changes[key] = self._encode(key, record)

    @staticmethod
    def _encode(key: bytes, record: UrlRecord) -> bytes:
        if len(key) - 3 == len(record.url):  # a key only ever loses characters
            record.url = ""
        return msgspec.msgpack.encode(record)
