"""`toecrawl plan`: what each seen filter would cost, and which to take."""

from collections.abc import Callable, Iterator, Mapping

from toecrawl.engine.errors import JobError
from toecrawl.engine.order.units import format_size, parse_size
from toecrawl.frontier.seen.catalogue import IN_SERVERS
from toecrawl.frontier.seen.costs import MEASURED, URL_LENGTH, Cost, costs
from toecrawl.frontier.seen.sizing import machine_memory, one_in, parse_count
from toecrawl.jobs.config.problems import shown

_LEAST_MEMORY = 1_000_000
_ROW = "{:<14}  {:>9}  {:>9}  {:<17}  {}"
_MUCH_DISK = 10e9
# In the order in which they are recommended.
_REASONS = {
    "leveldb": "It is exact, fits in memory, and is the default.",
    "md5": "It is exact, and fits in memory.",
    "bloom": "It fits in memory, and skips at most {skips} new URLs.",
    "sqlite": "It is exact, and its memory does not grow, but it slows down once most look-ups reach the disk.",
}


def _option(name: str, text: str, parse: Callable[[str], int]) -> int:
    try:
        return parse(text)
    except ValueError as error:
        raise JobError(f"{name} {error} (found {shown(text)})") from None


def _parse_memory(text: str) -> int:
    if (memory := parse_size(text)) < _LEAST_MEMORY:
        raise ValueError("must be at least 1MB; give a unit, as in 4GB")
    return memory


def _skips(cost: Cost) -> str:
    if cost.name in MEASURED:
        return "none"
    return one_in(cost.error_rate) if cost.error_rate > 1e-9 else "next to none"


def _row(cost: Cost, memory: int) -> str:
    fits = "needs a server" if cost.name in IN_SERVERS else "yes" if cost.memory <= memory else "no"
    return _ROW.format(cost.name, format_size(cost.memory), format_size(cost.disk), _skips(cost), fits)


def _advice(found: Mapping[str, Cost], memory: int) -> Iterator[str]:
    fitting = [found[name] for name in _REASONS if found[name].memory <= memory]
    if not fitting:
        yield "Nothing that can be recommended fits. Give it more memory or more machines."
        return
    best, *others = fitting
    yield f"Recommended: seen: {best.in_job}"
    yield _REASONS[best.name].format(skips=_skips(best))
    if others and (best.error_rate or (best.disk > _MUCH_DISK and others[0].disk < best.disk)):
        need = "no URL may be skipped" if best.error_rate else f"{format_size(best.disk)} of disk is too much"
        yield f"\nIf {need}: seen: {others[0].in_job}"
        yield _REASONS[others[0].name].format(skips=_skips(others[0]))


def print_plan(urls_text: str, memory_text: str | None, machines: int) -> None:
    urls = _option("--urls", urls_text, parse_count)
    memory = machine_memory() // 2 if memory_text is None else _option("--memory", memory_text, _parse_memory)
    found = costs(urls, machines, memory)
    print(f"{urls:,} URLs of about {URL_LENGTH} characters, with {format_size(memory)} of memory for the filter.")
    if machines > 1:
        print(f"Figures are for each of {machines:,} machines; those of redis and mongodb are for one shared server.")
    print("\n" + _ROW.format("seen", "Memory", "Disk", "New URLs skipped", "Fits"))
    print(*(_row(cost, memory) for cost in found.values()), sep="\n")
    print("\nThe queues and the archive take disk besides.\n")
    print(*_advice(found, memory), sep="\n")
