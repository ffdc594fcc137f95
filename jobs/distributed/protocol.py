"""The interfaces through which the coordinator starts and calls its shards, and the messages of a heartbeat."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol, TypeVar

from msgspec import Struct

from toecrawl.engine.shard.controller import ShardStatus
from toecrawl.engine.shard.outbox import SequenceNumbers
from toecrawl.jobs.rpc import request_line, result_of
from toecrawl.jobs.views import Details

T = TypeVar("T")
RpcTransport = Callable[[int, bytes], Awaitable[bytes]]
"""Sends a request line to the shard of that number, and returns its reply line. Raises NotListening if it cannot."""


class Launcher(Protocol):
    async def exchange(self, number: int, request: bytes) -> bytes:
        """The RpcTransport to its shards."""

    async def run_shard(self, number: int) -> str:
        """Run a shard until it dies, and return how, as in `was killed by SIGKILL`. Cancelling this ends the shard."""


async def ask_shard(transport: RpcTransport, number: int, name: str, kind: type[T], /, **arguments: Any) -> T:
    return result_of(await transport(number, request_line(name, arguments)), kind)


class ShardStart(Struct):
    """The facts of the whole crawl that a shard needs to start a run. The start-up barrier gathers them."""

    name: str
    pass_number: int
    good_documents: int
    queued: int
    processed: int | None = None
    """This shard's own count at the barrier. If its disk says otherwise, it has been restarted within the run."""
    is_verbose: bool = False
    is_full: bool = False


class HeartbeatReply(Struct):
    """A shard's status. Until it starts, it also sends its stored crawl `name` and its `sequences` for the barrier."""

    status: ShardStatus
    name: str = ""
    sequences: SequenceNumbers | None = None
    details: Details | None = None
    messages: list[tuple[int, str, str]] = []
    """The level, logger and text of each message that the shard has logged since the last heartbeat."""
