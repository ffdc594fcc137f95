"""Moves what is known of each site and URL: records, history, hosts, seeds, tallies, quotas and payloads."""

import msgspec

from toecrawl.engine.order.order import LimitsOrder
from toecrawl.engine.run.quotas import told_by
from toecrawl.engine.shard.partition import Shard
from toecrawl.engine.storage.history import History
from toecrawl.engine.storage.store import Store, Table
from toecrawl.engine.web.urls import host_of, partition_of
from toecrawl.jobs.distributed.listings import add_tallies
from toecrawl.jobs.distributed.reshard.stores import Heirs, site_partitions

_decode_spent = msgspec.msgpack.Decoder(tuple[int, int, int]).decode


def move_sites(store: Store, old: Shard, heirs: Heirs) -> None:
    """A shard also has rows of a site that is not its own, if a robots.txt redirects there. The owner's count."""
    for partition in site_partitions(store):
        if not (heir := heirs.of(partition)):
            continue
        is_own = partition % old.count == old.number
        for key, value in store.scan(partition.to_bytes(2)):
            if (table := key[2:3]) == Table.TALLIES:
                heir.put(key, add_tallies(heir.get(key), value))
            elif table != Table.ROWS and (is_own or heir.get(key) is None):  # rows go with their queues
                heir.put(key, value)


def move_seed_quotas(store: Store, heirs: Heirs, limits: LimitsOrder) -> None:
    """What a seed has led to is added up as if its own shard had fetched it all, and had told the others."""
    has_quota = (limits.max_documents_per_seed, limits.max_bytes_per_seed) != (None, None)
    for own_key, value in store.scan(Table.QUOTAS.key()):
        seed, (documents, size, largest) = own_key[3:].decode(), _decode_spent(value)
        owner = partition_of(host_of(seed)) % heirs.count
        for heir in heirs:
            if heir.number == owner or has_quota:
                key = own_key if heir.number == owner else told_by(owner, seed)
                old = _decode_spent(stored) if (stored := heir.get(key)) else (0, 0, 0)
                heir.put(key, msgspec.msgpack.encode((old[0] + documents, old[1] + size, max(old[2], largest))))


def move_payloads(store: Store, heirs: Heirs) -> None:
    """Any site may repeat a payload, so all get them, each with its place in the archive, which only one could tell."""
    history = History(store.get)
    for key, _ in store.scan(Table.PAYLOADS.key()):
        placed = msgspec.msgpack.encode(history.with_payload(key[3:].decode()))
        for heir in heirs:
            if heir.get(key) is None:
                heir.put(key, placed)
