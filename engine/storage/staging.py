"""Results that wait for the commit."""

import re
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import msgspec

from toecrawl.engine.link import Link
from toecrawl.engine.storage.outputs import OnPlaced, Output, Unpacked
from toecrawl.engine.storage.spool import Spool
from toecrawl.engine.storage.store import SHARD, Changes

_ITEM_NAME = re.compile(r"[a-z0-9_]{1,100}")


def _as_json(value: object) -> object:
    if isinstance(value, str):  # lxml's text results are a subclass
        return str(value)
    raise TypeError(f"{type(value).__name__} cannot be stored; use text, numbers, lists and dicts")


_encode_item = msgspec.json.Encoder(enc_hook=_as_json).encode
encode_value = msgspec.msgpack.Encoder(enc_hook=_as_json).encode


class KnownUrl(NamedTuple):
    """A URL that comes from elsewhere than a page in hand: an earlier pass, an operator or another shard."""

    url: str
    hops: str
    via: str
    seed: str
    priority: int = 0
    how: Literal["queue", "force", "include", "seed", "again"] = "queue"
    """`force` queues it even if it is already included, and `again` if it has failed or was dropped. `include` only
    marks it as included, so it is not fetched."""
    data: dict[str, Any] | None = None
    redirected_from: str = ""
    revisit: bool = False


@dataclass(slots=True, eq=False)
class Staged:
    """All that one URI, or one hook, wants to be written. It is committed whole or not at all."""

    pass_number: int = 1
    partition: int = SHARD
    """The partition of the URI's site, or SHARD for a hook."""
    items: list[tuple[str, bytes]] = field(default_factory=list)
    records: list[tuple[Output, bytes | Spool | Unpacked]] = field(default_factory=list)
    on_placed: tuple[int, OnPlaced] | None = None
    """The index of one of `records`, and the callback that is told where it was written."""
    rows: Changes = field(default_factory=dict)
    seeds: list[str] = field(default_factory=list)
    known: list[KnownUrl] = field(default_factory=list)
    failed_processors: list[str] = field(default_factory=list)
    rejected: list[tuple[str, Link]] = field(default_factory=list)
    """Links that were turned away, each after the name of the rule or processor that did so."""

    def emit(self, name: str, item: Mapping[str, Any]) -> None:
        if not _ITEM_NAME.fullmatch(name):
            raise ValueError(f"the item name {name!r} must be lower-case letters, digits and underscores")
        self.items.append((name, _encode_item({**item, "pass": self.pass_number}) + b"\n"))


def items_by_name(items: Iterable[tuple[str, bytes]]) -> dict[str, list[dict[str, Any]]]:
    by_name: dict[str, list[dict[str, Any]]] = {}
    for name, line in items:
        by_name.setdefault(name, []).append(msgspec.json.decode(line))
    return by_name


current_staged: ContextVar[Staged] = ContextVar("current_staged")
