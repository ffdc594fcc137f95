"""A processor's durable map."""

from collections.abc import Iterator, MutableMapping
from typing import Any

import msgspec

from toecrawl.engine.storage.staging import Staged, current_staged, encode_value
from toecrawl.engine.storage.store import SHARD, Changes, Store, Table


def site_of_state(stored: bytes) -> int:
    """The partition of the last URI that wrote a value, or SHARD. In a reshard the value follows that site."""
    return int.from_bytes(stored[-2:])


class Overlay:
    """The store, as it will be once the committer's pending writes are committed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pending: dict[bytes, Changes] = {}
        """For each key, the last writes that hold it."""

    def publish(self, rows: Changes) -> None:
        self._pending |= dict.fromkeys(rows, rows)

    def committed(self, rows: Changes) -> None:
        for key in rows:
            if self._pending.get(key) is rows:
                del self._pending[key]

    def clear(self) -> None:
        self._pending.clear()

    def get(self, key: bytes) -> bytes | None:
        return self._pending[key][key] if key in self._pending else self._store.get(key)

    def keys(self, prefix: bytes) -> set[bytes]:
        """The keys that begin with `prefix`, including any whose deletion is pending."""
        return {key for key, _ in self._store.scan(prefix)} | {key for key in self._pending if key.startswith(prefix)}


class ProcessorState(MutableMapping[str, Any]):
    """Text keys to JSON-like values or bytes. A write is staged on the URI in hand and committed with it.

    A value that is read is a copy: assign it again after changing it. Other URIs see a write once `process` has
    returned, or for a prefetch or fetch processor once the fetch is over. So a count is exact if it is kept in a later
    stage, with no `await` between reading it and returning.
    """

    def __init__(self, overlay: Overlay, processor: str) -> None:
        self._overlay = overlay
        self._prefix = Table.PROCESSOR_STATE.key(processor + "\0")

    def _key(self, name: str) -> bytes:
        if not isinstance(name, str):
            raise TypeError(f"a state key must be text, not {type(name).__name__}")
        return self._prefix + name.encode()

    def _read(self, key: bytes) -> bytes | None:
        staged = current_staged.get(None)
        return staged.rows[key] if staged and key in staged.rows else self._overlay.get(key)

    def __getitem__(self, name: str) -> Any:
        value = self._read(self._key(name))
        if value is None:
            raise KeyError(name)
        return msgspec.msgpack.decode(value[:-2])  # the last two bytes are its site

    def __setitem__(self, name: str, value: Any) -> None:
        key, staged = self._key(name), staged_now()
        old = self._read(key) if staged.partition == SHARD else None
        site = site_of_state(old) if old else staged.partition  # a hook's write leaves a value with its site
        staged.rows[key] = encode_value(value) + site.to_bytes(2)

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        staged_now().rows[self._key(name)] = None

    def __iter__(self) -> Iterator[str]:
        return self.keys_under("")

    def keys_under(self, prefix: str) -> Iterator[str]:
        """The keys that begin with `prefix`, in order."""
        start = self._key(prefix)
        keys = self._overlay.keys(start)
        if staged := current_staged.get(None):
            keys.update(key for key in staged.rows if key.startswith(start))
        return iter([key[len(self._prefix) :].decode() for key in sorted(keys) if self._read(key) is not None])

    def __len__(self) -> int:
        return sum(1 for _ in self)


class CommittedState(ProcessorState):
    """Another shard's state, to be read only. It does not show what the hook in hand has staged."""

    def _read(self, key: bytes) -> bytes | None:
        return self._overlay.get(key)


def staged_now() -> Staged:
    try:
        return current_staged.get()
    except LookupError:
        raise RuntimeError("state and items can be written only in process, and in the hooks that allow it") from None
