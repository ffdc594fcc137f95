"""`changes` counts the pages of its shard that hold records, to know when a record is gone. They are counted anew."""

import msgspec

from toecrawl.engine.storage.staging import encode_value
from toecrawl.engine.storage.state import decode_state
from toecrawl.engine.storage.store import SHARD, Store, Table
from toecrawl.jobs.distributed.reshard.stores import NewShard
from toecrawl.processors.postprocess.changes.records import Census


class Recount:
    def __init__(self, processor: str) -> None:
        self._key, self._pages = (Table.PROCESSOR_STATE.key(f"{processor}\0{name}") for name in ("census", "records "))
        self._old: list[Census] = []

    def note(self, store: Store) -> None:
        if stored := store.get(self._key):
            self._old.append(msgspec.convert(decode_state(stored), Census))

    def write(self, heir: NewShard) -> None:
        """In doubt it takes the pass for less whole than it is, which only puts a `gone` off."""
        if not self._old:
            return
        heir.flush()
        number = max(each.pass_number for each in self._old)
        census = Census(number, min(each.baseline for each in self._old))
        for _, value in heir.store.scan(self._pages):
            last_pass, records = decode_state(value)
            if records and last_pass >= census.baseline:
                census.expected += 1
                census.met += last_pass == number
        census.holders = census.met
        census.emptied = min(census.met, sum(each.emptied for each in self._old if each.pass_number == number))
        stored = encode_value(msgspec.to_builtins(census)) + SHARD.to_bytes(2)
        heir.put(self._key, stored if census.expected else None)
