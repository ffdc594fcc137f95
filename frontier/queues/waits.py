"""What a queue is waiting for."""

from enum import Enum, auto

from toecrawl.engine.web.urls import host_of
from toecrawl.frontier.politeness import HostGates
from toecrawl.frontier.queues.work_queue import WorkQueue


class Cause(Enum):
    FETCHING = auto()
    READY = auto()
    PREREQUISITE = auto()
    REST = auto()
    RETRY = auto()
    RETRY_AFTER = auto()
    CRAWL_DELAY = auto()
    BACK_OFF = auto()
    CONNECTIONS = auto()
    COMMIT = auto()


def wait_of(queue: WorkQueue, gates: HostGates, now: float) -> tuple[Cause, float]:
    """The cause, and the seconds left if they are known."""
    if queue.busy:
        return Cause.FETCHING, 0
    ticket, due = queue.head(now)
    upcoming = ticket or (queue.head(due)[0] if due else None)
    if upcoming is None:
        return Cause.PREREQUISITE if queue.blocked else Cause.COMMIT, 0
    gate = gates[host_of(upcoming.row.url)]
    if gate.not_before - now > gate.pace:
        return Cause.RETRY_AFTER, gate.not_before - now
    if due and not ticket:
        return Cause.RETRY, due - now
    if gate.pace and (gate.not_before > max(now, queue.rest_until) or gate.is_full):
        return Cause.CRAWL_DELAY if gate.pace == gate.crawl_delay else Cause.BACK_OFF, gate.not_before - now
    if queue.rest_until > now:
        return Cause.REST, queue.rest_until - now
    return Cause.CONNECTIONS if gate.is_full else Cause.READY, 0
