"""Which settings differ between two versions of a job, and how soon a running crawl can take each up."""

from collections.abc import Iterable, Iterator

from pydantic import BaseModel

from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.scope.rules.defaults import is_default_scope
from toecrawl.jobs.effects import When

SCOPE_SECTIONS = ("scope", "seeds", "seeds_file")
PACE_SECTIONS = ("politeness", "overrides", "toe_threads")
_LIVE_SECTIONS = (*SCOPE_SECTIONS, *PACE_SECTIONS, "limits", "schedule")
_WHOLE_SECTIONS = ("schedule",)


def section_of(key: str) -> str:
    """`scope` for `scope.max_hops`, and `files` for `files/terms.txt`."""
    return key.partition("/")[0].partition(".")[0]


def any_within(keys: Iterable[str], sections: Iterable[str]) -> bool:
    return not set(map(section_of, keys)).isdisjoint(sections)


def changed_settings(old: CrawlOrder, new: CrawlOrder) -> Iterator[tuple[str, object, object]]:
    """The keys that differ, such as `seeds` and `scope.max_hops`, each with its old and its new value."""
    for name, after in new:
        before = getattr(old, name)
        if isinstance(before, BaseModel) and isinstance(after, BaseModel) and name not in _WHOLE_SECTIONS:
            pairs = [(f"{name}.{inner}", getattr(before, inner), value) for inner, value in after]
        else:
            pairs = [(name, before, after)]
        yield from (pair for pair in pairs if pair[1] != pair[2])


def changed_keys(old: CrawlOrder, new: CrawlOrder) -> list[str]:
    keys = [key for key, _, _ in changed_settings(old, new)]
    if is_default_scope(old.scope) != is_default_scope(new.scope) and not any_within(keys, ["scope"]):
        keys.append("scope.max_hops")  # spelling out its default changes the rules
    if new.uses_browser and not old.uses_browser and not any_within(keys, ["browser"]):
        keys.append("browser")  # an override asks for it
    return keys


def soonest(key: str, new: CrawlOrder) -> When:
    """When a running crawl can take up a change to this key."""
    section = section_of(key)
    if section == "processes":
        return "reshard" if new.processes != "auto" and not new.cluster else "never"
    if key in ("cluster", "cluster.shards"):
        return "never"
    if section == "frontier":
        return "pass"
    if key == "scope.skip_utility_pages" and new.scope.skip_utility_pages:
        return "start"  # it adds a processor
    return "now" if section in _LIVE_SECTIONS else "start"
