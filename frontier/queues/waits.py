"""What a queue is waiting for."""

from enum import Enum, auto

from toecrawl.engine.web.urls import host_of
from toecrawl.frontier.politeness import HostThrottles
from toecrawl.frontier.queues.work_queue import WorkQueue


class WaitCause(Enum):
    FETCHING = auto()
    READY = auto()
    PREREQUISITE = auto()
    DELAY = auto()
    RETRY = auto()
    RETRY_AFTER = auto()
    CRAWL_DELAY = auto()
    BACK_OFF = auto()
    CONNECTIONS = auto()
    COMMIT = auto()


def wait_of(queue: WorkQueue, throttles: HostThrottles, now: float) -> tuple[WaitCause, float]:
    """What the queue is waiting for, and the seconds left if they are known."""
    if queue.busy:
        return WaitCause.FETCHING, 0
    entry, due = queue.head(now)
    upcoming = entry or (queue.head(due)[0] if due else None)
    if upcoming is None:
        return WaitCause.PREREQUISITE if queue.blocked else WaitCause.COMMIT, 0
    throttle = throttles[host_of(upcoming.row.url)]
    if throttle.not_before - now > throttle.delay:
        return WaitCause.RETRY_AFTER, throttle.not_before - now
    if due and not entry:
        return WaitCause.RETRY, due - now
    if throttle.delay and (throttle.not_before > max(now, queue.delayed_until) or throttle.is_full):
        cause = WaitCause.CRAWL_DELAY if throttle.delay == throttle.crawl_delay else WaitCause.BACK_OFF
        return cause, throttle.not_before - now
    if queue.delayed_until > now:
        return WaitCause.DELAY, queue.delayed_until - now
    return WaitCause.CONNECTIONS if throttle.is_full else WaitCause.READY, 0
