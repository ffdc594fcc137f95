"""A small record of how each URL was found and how it ended. The present pass's are the already-included set."""

from collections.abc import Iterator
from typing import Any

import msgspec

from toecrawl.engine.storage.store import Store, Table
from toecrawl.engine.web.urls import canonical_key, host_of, partition_of

RECORD_VERSION = 1


class UrlRecord(msgspec.Struct, array_like=True, omit_defaults=True):
    version: int
    pass_number: int
    hops: str = ""
    via: str = ""
    seed: str = ""
    url: str = ""
    """Empty if the URL is the same as its key."""
    status: int | None = None
    """None while the URL is queued."""
    reason: str = ""
    redirect: str = ""
    place: tuple[str, int, int] | None = None
    """In a best-first crawl, the queue, rank and index of the URL's row."""
    data: dict[str, Any] | None = None
    """The data of a URL that was out of scope, for when a wider scope brings it back."""

    @property
    def has_failed(self) -> bool:
        """Whether the URL was dropped or refused, got no response, or got an HTTP error."""
        return self.status is not None and not 0 <= self.status < 400


decode_record = msgspec.msgpack.Decoder(UrlRecord).decode


def record_key(url: str, table: Table = Table.URLS) -> bytes:
    return table.key(canonical_key(url), partition_of(host_of(url)))


def read_record(store: Store, url: str) -> UrlRecord | None:
    value = store.get(record_key(url))
    return decode_record(value) if value else None


def seed_records(store: Store) -> Iterator[tuple[str, UrlRecord | None]]:
    return ((url.decode(), read_record(store, url.decode())) for _, url in Table.SEEDS.rows(store))
