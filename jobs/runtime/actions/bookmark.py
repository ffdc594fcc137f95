"""How many steps of an action file are committed."""

from toecrawl.engine.storage.store import Changes, Store, Table


class Bookmark:
    """The number is part of its key and the highest counts, since a reshard may bring back an old copy of the row."""

    def __init__(self, store: Store, pass_number: int, name: str) -> None:
        self._store, self._prefix = store, Table.META.key(f"action {pass_number} {name!a} ")

    @property
    def position(self) -> int:
        return max((int(key[len(self._prefix) :]) for key, _ in self._store.scan(self._prefix)), default=0)

    def removed(self) -> Changes:
        return {key: None for key, _ in self._store.scan(self._prefix)}

    def moved_to(self, position: int) -> Changes:
        return self.removed() | {self._prefix + b"%d" % position: b"1"}
