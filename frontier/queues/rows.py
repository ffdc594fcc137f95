"""A queued URI as it is stored, and the rank that says how soon it is wanted. A lower rank goes first."""

from dataclasses import dataclass
from typing import Any

import msgspec

from toecrawl.engine.link import PRIORITY_LIMIT, Hop
from toecrawl.frontier.liveness import Liveness

PREREQUISITE_RANK = 0
# Retries have the ranks between these, by their number of tries: equal waits keep each rank in order of time.
EMBED_RANK = 1 << 22
LINK_RANK = 2 << 22
_DEPTH_BITS = 14
_MAX_DEPTH = (1 << _DEPTH_BITS) - 1


def rank_of(hops: str, priority: float, depth_first: bool) -> int:
    """The rank of a URI: embeds and redirects before links, then by priority, and links then by depth."""
    urgency = (PRIORITY_LIMIT - round(max(-PRIORITY_LIMIT, min(PRIORITY_LIMIT, priority)))) << _DEPTH_BITS
    if hops.endswith((Hop.EMBED, Hop.REDIRECT)):
        return EMBED_RANK | urgency
    depth = min(len(hops) - hops.count(Hop.REDIRECT) - hops.count(Hop.PAGE), _MAX_DEPTH)
    return LINK_RANK | urgency | (_MAX_DEPTH - depth if depth_first else depth)


def precedence(liveness: Liveness, rank: int) -> tuple[bool, int, Liveness]:
    """Orders the heads of live, untried and failing hosts. An untried one passes only as an embed, or by priority."""
    return liveness is Liveness.FAILING, rank >> _DEPTH_BITS, liveness


def best_first_rank(hops: str, priority: float) -> int:
    """The rank in a best-first crawl. Seeds go first, and depth does not count, as each rank costs a queue a lane."""
    return rank_of(hops[-1:], priority if hops else PRIORITY_LIMIT, False)


class Row(msgspec.Struct, array_like=True, omit_defaults=True):
    url: str
    hops: str = ""
    via: str = ""
    seed: str = ""
    data: dict[str, Any] | None = None
    tries: int = 0
    not_before: float = 0.0
    redirected_from: str = ""
    """The key of the URL that began this run of redirects."""
    revisit: bool = False
    """Whether this run of redirects has come back to its start once already."""


decode_row = msgspec.msgpack.Decoder(Row).decode


@dataclass(slots=True, eq=False)
class QueueEntry:
    """A row in memory with its position, leased or not. A prerequisite's entry has no row on disk, and no index."""

    row: Row
    queue: str
    rank: int
    index: int = -1
    deferrals: int = 0
    asked_by: str = ""
    awaited_as: str = ""
    """For a prerequisite, the URL under which others wait for it."""
    leased_at: float = 0.0
    is_probe: bool = False
    is_early: bool = False
    """Whether it was leased during its host's delay, because it was not going to be fetched."""
