"""What became of a URI when it is not an HTTP status. The numbers are Heritrix's."""

from enum import IntEnum
from http import HTTPStatus


class Status(IntEnum):
    UNTRIED = 0
    DNS_FAILED = -1
    CONNECT_FAILED = -2
    CONNECTION_LOST = -3
    TIMEOUT = -4
    PROCESSOR_FAILED = -5
    ROBOTS_UNREACHABLE = -61
    PREREQUISITE_FAILED = -62
    TRAP = -4000
    OUT_OF_SCOPE = -5000
    PRIVATE_ADDRESS = -5001
    BLOCKED = -5002
    OVER_QUOTA = -5003
    ROBOTS_DISALLOWED = -9998


GIVEN_UP = "hostGivenUp"
"""The annotation of a URI that was not tried, because its host is dead."""
DISREGARDED = frozenset(status for status in Status if status <= Status.TRAP)

_MEANINGS: dict[int, str] = {
    Status.UNTRIED: "not tried",
    Status.DNS_FAILED: "host not found",
    Status.CONNECT_FAILED: "could not connect",
    Status.CONNECTION_LOST: "connection lost",
    Status.TIMEOUT: "timed out",
    Status.PROCESSOR_FAILED: "a processor failed",
    Status.ROBOTS_UNREACHABLE: "robots.txt could not be fetched",
    Status.PREREQUISITE_FAILED: "a prerequisite failed",
    Status.TRAP: "part of a trap",
    Status.PRIVATE_ADDRESS: "a private address",
    Status.OVER_QUOTA: "over a quota",
    Status.OUT_OF_SCOPE: "out of scope",
    Status.BLOCKED: "blocked by a processor",
    Status.ROBOTS_DISALLOWED: "refused by robots.txt",
} | {status.value: f"HTTP {status.value} {status.phrase}" for status in HTTPStatus}


def describe(status: int, reason: str = "") -> str:
    meaning = _MEANINGS.get(status) or (f"HTTP {status}" if status > 0 else f"status {status}")
    return f"{meaning}: {reason}" if reason else meaning


def is_transient(status: int) -> bool:
    """Whether another try may go better."""
    return Status.TIMEOUT <= status <= Status.DNS_FAILED or status == 429 or 500 <= status <= 599
