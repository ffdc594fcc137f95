"""Applies a job's `processors` to the default chain."""

import re
from collections import defaultdict
from collections.abc import Iterator

from toecrawl.engine.errors import Key
from toecrawl.engine.order.order import ProcessorOrder
from toecrawl.engine.patterns.user_pattern import UserPattern
from toecrawl.engine.processor import RESERVED_KEYS, Processor, Stage
from toecrawl.engine.run.chain import Chain, Step
from toecrawl.jobs.config.job import Job
from toecrawl.jobs.config.plugins import PluginKind, PluginLoader
from toecrawl.jobs.config.problems import Problem, ProblemsFound, noting, suggestion
from toecrawl.processors.catalogue import BUILT_IN, DEFAULT_CHAIN

PROCESSORS = PluginKind(Processor, BUILT_IN, "toecrawl.processors")
_LAST = "scope_links"
_ADAPTIVE = "toecrawl.processors.postprocess.recrawl.adaptive:Adaptive"
_TOPIC = "toecrawl.processors.postprocess.focus.scorer:TopicScorer"
_BROWSER = "toecrawl.processors.fetch.browser.processor:Browser"
_ALERTS = "toecrawl.processors.postprocess.alerts.processor:Alerts"
_UTILITY = "toecrawl.processors.postprocess.utility.processor:UtilityPages"
_Orders = dict[str, tuple[ProcessorOrder, Key]]


def default_name(use: object) -> str:
    """Name a plugin: a built-in or entry point as it is called, and a class such as `WordCount` as `word_count`."""
    if isinstance(use, str) and ":" not in use:
        return use
    name = use.rpartition(":")[2] if isinstance(use, str) else getattr(use, "__name__", type(use).__name__)
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def _step(loader: PluginLoader, name: str, order: ProcessorOrder, key: Key) -> Step:
    processor = loader.build(PROCESSORS, order, key)
    if not isinstance(processor.stage, Stage):
        stages = ", ".join(f"Stage.{stage.name}" for stage in Stage)
        raise loader.job.error((*key, "use"), f"{type(processor).__name__}.stage must be one of {stages}")
    if taken := sorted(RESERVED_KEYS & set(processor.Settings.model_fields)):
        message = f"its Settings may not have a field called {taken[0]}: the key is reserved"
        raise loader.job.error((*key, "use"), message)
    when = UserPattern(order.when, f"{name}.when", f"{name} runs on such URLs") if order.when else None
    return Step(name, processor, when)


def _orders_by_name(job: Job) -> _Orders:
    orders: _Orders = {}
    if job.order.uses_browser:  # first of its stage, so that all the others see the rendered page
        orders["browser"] = ProcessorOrder(use=_BROWSER), ("browser",)
    orders |= {name: (ProcessorOrder(use=name), ()) for name in DEFAULT_CHAIN}
    if job.order.scope.skip_utility_pages:
        orders["utility_pages"] = ProcessorOrder(use=_UTILITY), ("scope", "skip_utility_pages")
    if job.order.frontier.order == "page_rank":
        orders["link_graph"] = ProcessorOrder(use="link_graph"), ()
    if topic := job.order.topic:
        orders["topic"] = ProcessorOrder(use=_TOPIC, **topic.model_dump(exclude_unset=True)), ("topic",)
    if job.order.alerts:
        orders["alerts"] = ProcessorOrder(use=_ALERTS), ("alerts",)
    for index, order in enumerate(job.order.processors):
        key, name = ("processors", index), order.name or default_name(order.use)
        if name in orders and orders[name][1]:
            raise job.error(key, f"{name} is listed twice; give one of them another `name`")
        if name in orders and order.name is None and order.use != name:
            advice = f"give yours another `name`, or `name: {name}` to replace it"
            raise job.error(key, f"the chain already has a {name}; {advice}")
        orders[name] = order, key
    if job.order.is_adaptive:  # it drops links, so it comes after all that want to see them
        orders["adaptive"] = ProcessorOrder(use=_ADAPTIVE), ("recrawl",)
    last = orders.pop(_LAST)
    return orders | {_LAST: last}


def _anchor(job: Job, steps: dict[str, Step], name: str, order: ProcessorOrder, key: Key) -> tuple[str, str]:
    """Return "before" or "after", and the name of the step that this step is to stand beside."""
    if order.before and order.after:
        raise job.error((*key, "after"), "give `before` or `after`, not both")
    side, wanted = ("before", order.before) if order.before else ("after", order.after or "")
    others = [other for other in steps if other != name]
    if wanted not in others:
        raise job.error((*key, side), f"there is no other {wanted} in the chain; {suggestion(wanted, others)}")
    own, other = steps[name].processor.stage, steps[wanted].processor.stage
    # Across stages the order asked for is either true already or impossible.
    if own != other and (own < other) != (side == "before"):
        message = f"{name} is in the {own.name.lower()} stage, and {wanted} in {other.name.lower()}"
        raise job.error((*key, side), message)
    return side, wanted


def _arranged(job: Job, steps: dict[str, Step], orders: _Orders) -> list[Step]:
    """Order the steps. A step moves with its anchor, and steps that ask for the same place keep the job's order."""
    beside, free = defaultdict(list), dict(steps)
    for name, (order, key) in sorted(orders.items(), key=lambda item: item[1][1]):
        if order.before or order.after:
            beside[_anchor(job, steps, name, order, key)].append(free.pop(name))

    def with_neighbours(group: list[Step]) -> Iterator[Step]:
        for step in group:
            yield from with_neighbours(beside["before", step.name])
            yield step
            yield from with_neighbours(beside["after", step.name])

    arranged = list(with_neighbours(sorted(free.values(), key=lambda step: step.processor.stage)))
    if circle := [name for name in steps if steps[name] not in arranged]:
        raise job.error(orders[circle[0]][1], f"`before` and `after` go round in a circle: {', '.join(circle)}")
    return arranged


def build_chain(loader: PluginLoader) -> Chain:
    """Build the job's chain. A new processor goes to the end of its stage, except that scope_links stays last."""
    orders = _orders_by_name(loader.job)
    steps: dict[str, Step] = {}
    problems: list[Problem] = []
    for name, (order, key) in orders.items():
        with noting(problems):
            steps[name] = _step(loader, name, order, key)
    if problems:
        raise ProblemsFound(problems)
    return Chain([step for step in _arranged(loader.job, steps, orders) if orders[step.name][0].enabled])
