"""Says in words what a queue is waiting for, and why toes are idle."""

import time
from collections import Counter
from itertools import islice
from statistics import median

from toecrawl.engine.order.units import format_duration
from toecrawl.engine.run.controller import CrawlState
from toecrawl.engine.run.local_controller import LocalController
from toecrawl.engine.status import describe
from toecrawl.engine.waiting import Wait
from toecrawl.engine.web.urls import host_of
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.frontier.queues.waits import QueueWait, WaitCause, wait_of
from toecrawl.frontier.queues.work_queue import WorkQueue
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.effects import Brake

_SAMPLED_QUEUES = 300
_WORTH_A_TIME = 5
"""For a wait of this many seconds, the time of its end is given too."""
_MATTERS_OF_PACE = (WaitCause.FETCHING, WaitCause.DELAY, WaitCause.CONNECTIONS, WaitCause.CRAWL_DELAY)
_WORDS = {
    WaitCause.FETCHING: "fetching",
    WaitCause.PROBING: "waiting for the host to answer",
    WaitCause.READY: "ready",
    WaitCause.PREREQUISITE: "waiting for robots.txt or another prerequisite",
    WaitCause.DELAY: "delayed {} for politeness",
    WaitCause.RETRY: "waiting {} to retry",
    WaitCause.RETRY_AFTER: "waiting for Retry-After, {} more",
    WaitCause.CRAWL_DELAY: "keeping the Crawl-delay of robots.txt",
    WaitCause.BACK_OFF: "backing off for {}, as the host is refusing or failing",
    WaitCause.CONNECTIONS: "waiting for a free connection to the host",
    WaitCause.COMMIT: "waiting for new links",
}


def _words(cause: WaitCause, seconds: float) -> str:
    return _WORDS[cause].format(format_duration(max(0.1, round(seconds, 0 if seconds > 2 else 1))))


def _clock_time(when: float) -> str:
    return time.strftime("%H:%M:%S", time.localtime(when))


def describe_queue(frontier: QueueFrontier, queue: WorkQueue, now: float) -> str:
    wait = wait_of(queue, frontier.throttles, now)
    return _words(wait.cause, wait.seconds)


def why_toes_are_idle(controller: LocalController, frontier: QueueFrontier, brake: Brake | None = None) -> str:
    order, now = controller.crawl.order, controller.crawl.clock()
    busy = controller.busy_toes - controller.waiting_for_hosts
    if controller.state is not CrawlState.RUNNING or busy >= order.toe_threads:
        return ""
    limit = controller.limit
    queues = f"limits.{limit} is reached" if limit else _waits_of_queues(controller, frontier, now, brake)
    return "; ".join(filter(None, (_waits_for_hosts(controller), queues)))


def _waits_for_hosts(controller: LocalController) -> str:
    """The URIs that wait without a toe, and the oldest of them."""
    waiting = [(toe.curi.host, *toe.wait) for toe in controller.toes_aside if toe.curi and toe.wait]
    if not waiting:
        return ""
    if for_tabs := sum(wait is Wait.TAB for _, wait, _ in waiting):
        return f"{counted(for_tabs, 'page')} waiting for a tab; see browser.tabs"
    host, wait, until = waiting[0]
    oldest = f"{host}: waiting for {wait}, until {_clock_time(until)} at most"
    return oldest if len(waiting) == 1 else f"{len(waiting):,} URLs wait for their hosts, such as {oldest}"


def _waits_of_queues(controller: LocalController, frontier: QueueFrontier, now: float, brake: Brake | None) -> str:
    aside = {toe.curi.lease.queue for toe in controller.toes_aside if toe.curi}
    in_use = (queue for queue in frontier.queues.active.values() if not queue.is_unused and queue.name not in aside)
    waits = [wait_of(queue, frontier.throttles, now) for queue in islice(in_use, _SAMPLED_QUEUES)]
    if not waits:
        return "" if aside else _waits_on_disk(frontier)
    causes = Counter(wait.cause for wait in waits)
    held = [cause for cause, _ in causes.most_common() if cause not in (WaitCause.FETCHING, WaitCause.COMMIT)]
    cause = held[0] if held else causes.most_common(1)[0][0]
    if cause is WaitCause.READY:
        return "" if frontier.queues.is_full_of_probes else "waiting for the disk to take what is fetched"
    total = len(waits) + sum(1 for _ in in_use)
    share = "" if causes[cause] == len(waits) else "most " if 2 * causes[cause] > len(waits) else "some "
    typical = median(wait.seconds for wait in waits if wait.cause is cause)
    text = f"{counted(total, 'queue')}, {share}{_words(cause, typical)}"
    if cause is WaitCause.FETCHING and total < frontier.queued:
        text += " one URL at a time"
    if brake and cause in _MATTERS_OF_PACE and (brake.cause != "one_queue" or total < frontier.queued):
        text += _advice(brake)
    return text + _next_try(waits, frontier, now)


def _advice(brake: Brake) -> str:
    if brake.cause == "one_queue":
        return ": try elfhash"
    if brake.cause in ("crawl_delay", "back_off"):
        return f": {brake.host} is given {brake.value} between fetches"
    return f": {brake.key} is {brake.value}" + (" a second" if brake.cause == "bandwidth" else "")


def _next_try(waits: list[QueueWait], frontier: QueueFrontier, now: float) -> str:
    """When the first of these waits ends, whose it is, and how that host has failed."""
    first = min((wait for wait in waits if wait.seconds > 0), key=lambda wait: wait.seconds, default=None)
    if first is None or (first.seconds < _WORTH_A_TIME and first.cause is WaitCause.DELAY):
        return ""
    host = host_of(first.url)
    outage = frontier.throttles[host].outage(first.url)
    failure = f" ({describe(outage.status, outage.reason)})" if outage else ""
    remedy = "; fetch.max_retries and retry_delay set the wait" if first.cause is WaitCause.RETRY else ""
    return f"; next is {host} at {_clock_time(now + first.seconds)}{failure}{remedy}"


def _waits_on_disk(frontier: QueueFrontier) -> str:
    if not frontier.queued:
        return "nothing is queued"
    wake = frontier.next_wake()
    return "all queues are waiting their turn" + (f"; the next is at {_clock_time(wake)}" if wake else "")
