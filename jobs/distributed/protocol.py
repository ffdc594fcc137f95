"""What the coordinator needs of wherever the shards run, and what it says to them."""

from typing import Any, Protocol, TypeVar

from msgspec import Struct

from toecrawl.engine.shard.controller import Standing
from toecrawl.engine.shard.outbox import Ledger
from toecrawl.jobs.rpc import request_line, result_of
from toecrawl.jobs.views import Details

T = TypeVar("T")


class Switchboard(Protocol):
    async def exchange(self, number: int, request: bytes) -> bytes:
        """A shard's reply line to a request line. Raises NotListening if it cannot be had."""


class Crew(Switchboard, Protocol):
    async def keep(self, number: int) -> str:
        """Start a shard, and if it dies say how, as in `was killed by SIGKILL`. Cancelling this ends the shard."""


async def ask_shard(shards: Switchboard, number: int, name: str, kind: type[T], /, **arguments: Any) -> T:
    return result_of(await shards.exchange(number, request_line(name, arguments)), kind)


class Beginning(Struct):
    """What no shard can know alone at the start of a run."""

    name: str
    pass_number: int
    good_documents: int
    queued: int
    processed: int | None = None
    """By this shard. If its disk says otherwise, it has been started again within the run."""
    is_verbose: bool = False


class Report(Struct):
    standing: Standing
    name: str = ""
    """Until it has begun: the name under which it has run before."""
    ledger: Ledger | None = None
    """Until it has begun, too."""
    details: Details | None = None
    messages: list[tuple[int, str, str]] = []
    """What it has logged since the last report, each message after its level and logger."""
