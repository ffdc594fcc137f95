"""Says in words what a queue is waiting for, and why toes are idle."""

from collections import Counter
from itertools import islice
from statistics import median

from toecrawl.engine.order.units import format_duration
from toecrawl.engine.run.controller import CrawlState
from toecrawl.engine.run.local_controller import LocalController
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.frontier.queues.waits import WaitCause, wait_of
from toecrawl.frontier.queues.work_queue import WorkQueue
from toecrawl.jobs.config.problems import counted

_SAMPLED_QUEUES = 300
_WORDS = {
    WaitCause.FETCHING: "fetching",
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


def describe_queue(frontier: QueueFrontier, queue: WorkQueue, now: float) -> str:
    return _words(*wait_of(queue, frontier.throttles, now))


def why_toes_are_idle(controller: LocalController, frontier: QueueFrontier) -> str:
    order, now = controller.crawl.order, controller.crawl.clock()
    if controller.state is not CrawlState.RUNNING or controller.busy_toes >= order.toe_threads:
        return ""
    if controller.limit:
        return f"limits.{controller.limit} is reached"
    in_use = (queue for queue in frontier.queues.active.values() if not queue.is_unused)
    waits = [wait_of(queue, frontier.throttles, now) for queue in islice(in_use, _SAMPLED_QUEUES)]
    if not waits:
        return "all queues are waiting their turn" if frontier.queued else "nothing is queued"
    causes = Counter(cause for cause, _ in waits)
    held = [cause for cause, _ in causes.most_common() if cause not in (WaitCause.FETCHING, WaitCause.COMMIT)]
    cause = held[0] if held else causes.most_common(1)[0][0]
    if cause is WaitCause.READY:
        return "waiting for the disk to take what is fetched"
    total = len(waits) + sum(1 for _ in in_use)
    share = "" if causes[cause] == len(waits) else "most " if 2 * causes[cause] > len(waits) else "some "
    typical = median(wait for each, wait in waits if each is cause)
    text = f"{counted(total, 'queue')}, {share}{_words(cause, typical)}"
    if cause is WaitCause.CONNECTIONS:
        return f"{text}: max_connections_per_host is {order.politeness.max_connections_per_host}"
    if cause in (WaitCause.FETCHING, WaitCause.DELAY) and total < min(order.toe_threads, frontier.queued):
        text += " one URL at a time" if cause is WaitCause.FETCHING else ""
        return text + ("" if order.frontier.queue_policy.use == "elfhash" else ": try elfhash")
    return text
