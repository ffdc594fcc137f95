"""Finds the settings that limit a crawl's pace."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.order.units import format_duration, format_size
from toecrawl.engine.web.urls import host_of
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.frontier.politeness import HostThrottle, politeness_delay
from toecrawl.jobs.effects import Brake, BrakeCause

_SAMPLED_QUEUES = 100
_SHOWN = 3
_LATELY = 5.0
_CAUSES: dict[str, BrakeCause] = {
    "min_delay": "min_delay",
    "delay_factor": "delay_factor",
    "max_connections_per_host": "connections",
    "max_bandwidth": "bandwidth",
    "max_bandwidth_per_host": "bandwidth",
}


def _value(name: str, number: float) -> str:
    if name == "min_delay":
        return format_duration(number)
    return format_size(int(number)) if _CAUSES[name] == "bandwidth" else f"{number:g}"


def _key(order: CrawlOrder, host: str, name: str) -> tuple[str, str]:
    """The key from which a host has this politeness setting, and the site if that is in an override."""
    for index, override in reversed(list(enumerate(order.overrides))):
        if override.covers(host) and name in override.politeness.model_fields_set:
            return f"overrides[{index}].politeness.{name}", override.site
    return f"politeness.{name}", ""


def _setting(order: CrawlOrder, host: str, name: str) -> Brake:
    key, site = _key(order, host, name)
    return Brake(_CAUSES[name], key, _value(name, getattr(order.for_host(host).politeness, name)), site)


def _brake_of(crawl: CrawlContext, order: CrawlOrder, throttle: HostThrottle, queues: int) -> Brake:
    """What holds a host back most, judged by its last fetch. `queues` is how many it has."""
    host = throttle.name
    throttle = replace(throttle, order=order.for_host(host))
    politeness, took = throttle.order.politeness, throttle.last_fetch_seconds
    delay = politeness_delay(politeness, took)
    if throttle.delay and throttle.delay >= delay / queues:
        if throttle.delay > throttle.crawl_delay:
            return Brake("back_off", "", format_duration(throttle.delay), host)
        key, _ = _key(order, host, "max_crawl_delay")
        return Brake("crawl_delay", key, format_duration(throttle.delay), host)
    # A host is at its cap on connections if its queues, each busy for its share of the time, would pass that.
    is_crowded = queues * (took / (took + delay) if delay else 1) > politeness.max_connections_per_host
    if not is_crowded and delay == politeness.min_delay > took:
        return _setting(order, host, "min_delay")
    for name, when in crawl.bandwidth_waits.items():
        if getattr(politeness, name) and crawl.clock() - when < _LATELY + delay:
            return _setting(order, host, name)
    if is_crowded:
        return _setting(order, host, "max_connections_per_host")
    if delay > politeness.min_delay or (politeness.delay_factor and not took):
        return _setting(order, host, "delay_factor")
    return Brake("one_queue", "frontier.queue_policy", str(crawl.order.frontier.queue_policy.use))


def _brakes_of_hosts(crawl: CrawlContext, frontier: QueueFrontier, order: CrawlOrder) -> list[Brake]:
    """The brakes of some of the hosts that have URLs queued, the commonest first."""
    hosts = Counter[str]()
    queues = frontier.queues
    for name in list(islice(queues.active or queues.names(), _SAMPLED_QUEUES)):
        queue = queues.peek(name)
        if queue and queue.size:
            url = queue.last_url or next((entry.row.url for entry in queue.waiting()), "")
            hosts.update([host_of(url)] if url else [])
    brakes = Counter(_brake_of(crawl, order, frontier.throttles[host], count) for host, count in hosts.items())
    is_spread = order.frontier.queue_policy.use == "elfhash"
    return [brake for brake, _ in brakes.most_common() if not (is_spread and brake.cause == "one_queue")]


def main_brake(crawl: CrawlContext, frontier: QueueFrontier, busy_toes: int) -> Brake | None:
    """What limits the running crawl most. None if nothing is queued, or no setting does."""
    brake = next(iter(_brakes_of_hosts(crawl, frontier, crawl.order)), None)
    if busy_toes >= crawl.order.toe_threads and not (brake and brake.cause == "bandwidth"):
        return Brake("toes", "toe_threads", str(crawl.order.toe_threads))
    return brake


def _stricter_settings(order: CrawlOrder) -> Iterator[Brake]:
    """The bandwidth caps, and the overrides that are slower than the job's own pace."""
    general = order.politeness
    for name in ("max_bandwidth", "max_bandwidth_per_host"):
        if getattr(general, name):
            yield _setting(order, "", name)
    for override in order.overrides:
        own = order.for_host(override.site).politeness
        is_stricter = {
            "min_delay": own.min_delay > general.min_delay,
            "delay_factor": own.delay_factor > general.delay_factor,
            "max_connections_per_host": own.max_connections_per_host < general.max_connections_per_host,
            "max_bandwidth_per_host": own.max_bandwidth_per_host not in (None, general.max_bandwidth_per_host),
        }
        yield from (_setting(order, override.site, name) for name, holds in is_stricter.items() if holds)


def brakes_with(order: CrawlOrder, crawl: CrawlContext, frontier: QueueFrontier) -> list[Brake]:
    """What would limit the crawl with these settings. What holds one host or caps the bandwidth comes first."""
    found, stricter = _brakes_of_hosts(crawl, frontier, order)[:_SHOWN], list(islice(_stricter_settings(order), _SHOWN))
    if any(brake.cause == "bandwidth" for brake in stricter):  # more queues would only share the cap
        found = [brake for brake in found if brake.cause != "one_queue"]
    brakes = dict.fromkeys([*found, *stricter])
    return sorted(brakes, key=lambda brake: not (brake.host or brake.cause == "bandwidth"))
