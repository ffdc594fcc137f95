"""Applies a job's `processors` to the default chain."""

import re

from toecrawl.engine.chain import Chain, Step
from toecrawl.engine.errors import Key
from toecrawl.engine.order import ProcessorOrder
from toecrawl.engine.processor import RESERVED_KEYS, Processor, Stage
from toecrawl.jobs.job import Job
from toecrawl.jobs.plugins import Kind, PluginLoader
from toecrawl.jobs.problems import suggestion
from toecrawl.processors.catalogue import BUILT_IN, DEFAULT_CHAIN

PROCESSORS = Kind(Processor, BUILT_IN, "toecrawl.processors")
_LAST = "scope_links"


def default_name(use: object) -> str:
    """A built-in's or entry point's own name; otherwise the class's, `WordCount` as `word_count`."""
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
        raise loader.job.error(
            (*key, "use"), f"its Settings may not have a field called {taken[0]}: the key is reserved"
        )
    return Step(name, processor, re.compile(order.when) if order.when else None)


def _entries(job: Job) -> dict[str, tuple[ProcessorOrder, Key]]:
    entries: dict[str, tuple[ProcessorOrder, Key]] = {name: (ProcessorOrder(use=name), ()) for name in DEFAULT_CHAIN}
    for index, order in enumerate(job.order.processors):
        key, name = ("processors", index), order.name or default_name(order.use)
        if name in entries and entries[name][1]:
            raise job.error(key, f"{name} is listed twice; give one of them another `name`")
        if name in entries and order.name is None and order.use != name:
            raise job.error(
                key, f"the chain already has a {name}; give yours another `name`, or `name: {name}` to replace it"
            )
        entries[name] = order, key
    last = entries.pop(_LAST)
    return entries | {_LAST: last}


def _reposition(job: Job, steps: list[Step], step: Step, order: ProcessorOrder, key: Key) -> None:
    if order.before and order.after:
        raise job.error((*key, "after"), "give `before` or `after`, not both")
    side, wanted = ("before", order.before) if order.before else ("after", order.after or "")
    steps.remove(step)
    names = [other.name for other in steps]
    if wanted not in names:
        raise job.error((*key, side), f"there is no {wanted} in the chain; {suggestion(wanted, names)}")
    index = names.index(wanted)
    own, other = step.processor.stage, steps[index].processor.stage
    # Across stages the wish is either true already or impossible.
    if own != other and (own < other) != (side == "before"):
        raise job.error(
            (*key, side), f"{step.name} is in the {own.name.lower()} stage, and {wanted} in {other.name.lower()}"
        )
    steps.insert(index + (side == "after"), step)


def build_chain(loader: PluginLoader) -> Chain:
    """A new processor goes to the end of its stage, except that scope_links stays last."""
    entries = _entries(loader.job)
    built = {name: _step(loader, name, order, key) for name, (order, key) in entries.items() if order.enabled or key}
    steps = list(built.values())
    for name, (order, key) in entries.items():
        if order.before or order.after:
            _reposition(loader.job, steps, built[name], order, key)
    return Chain([step for step in steps if entries[step.name][0].enabled])
