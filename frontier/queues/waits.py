"""What a queue is waiting for."""

from enum import Enum, auto
from typing import NamedTuple

from toecrawl.engine.web.urls import host_of
from toecrawl.frontier.liveness import Liveness
from toecrawl.frontier.politeness import HostThrottles
from toecrawl.frontier.queues.work_queue import WorkQueue


class WaitCause(Enum):
    FETCHING = auto()
    PROBING = auto()
    READY = auto()
    PREREQUISITE = auto()
    DELAY = auto()
    RETRY = auto()
    RETRY_AFTER = auto()
    CRAWL_DELAY = auto()
    BACK_OFF = auto()
    CONNECTIONS = auto()
    COMMIT = auto()


class QueueWait(NamedTuple):
    cause: WaitCause
    seconds: float = 0.0
    """How long is left, if that is known."""
    url: str = ""
    """The URL whose turn is next."""


def wait_of(queue: WorkQueue, throttles: HostThrottles, now: float) -> QueueWait:
    if queue.busy:
        is_live = throttles.liveness(queue.last_url) is Liveness.LIVE
        return QueueWait(WaitCause.FETCHING if is_live else WaitCause.PROBING)
    entry, due = queue.head(now)
    upcoming = entry or (queue.head(due)[0] if due else None)
    if upcoming is None:
        return QueueWait(WaitCause.PREREQUISITE if queue.blocked else WaitCause.COMMIT)
    url = upcoming.row.url
    throttle = throttles[host_of(url)]
    if throttle.not_before - now > throttle.delay:
        return QueueWait(WaitCause.RETRY_AFTER, throttle.not_before - now, url)
    if due and not entry:
        return QueueWait(WaitCause.RETRY, max(due, throttle.not_before) - now, url)
    if throttle.delay and (throttle.not_before > max(now, queue.delayed_until) or throttle.is_full):
        cause = WaitCause.CRAWL_DELAY if throttle.delay == throttle.crawl_delay else WaitCause.BACK_OFF
        return QueueWait(cause, throttle.not_before - now, url)
    if queue.delayed_until > now:
        cause = WaitCause.RETRY if throttle.prerequisite_tries else WaitCause.DELAY
        return QueueWait(cause, queue.delayed_until - now, url)
    return QueueWait(WaitCause.CONNECTIONS if throttle.is_full else WaitCause.READY, 0, url)
