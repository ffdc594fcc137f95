"""Changes a job file's settings and keeps its comments."""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toecrawl.engine.errors import JobError
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.web.urls import split_url
from toecrawl.jobs.config.copying import editable_yaml, yaml_text
from toecrawl.jobs.config.job import parse_job
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.config.seed_files import seed_url


def _edited(text: str, key: str, new_value: Callable[[Any], Any]) -> str:
    section = root = editable_yaml(text)
    *outer, name = key.split(".")
    for part in outer:
        if section.get(part) is None:
            section[part] = {}
        section = section[part]
        if not isinstance(section, dict):
            raise JobError(f"{shown(key)} is not a setting")
    section[name] = new_value(section.get(name))
    return yaml_text(root)


def with_values(text: str, values: Mapping[str, Any]) -> str:
    """Return the job's text with these keys, such as `politeness.min_delay`, set."""
    for key, value in values.items():
        text = _edited(text, key, lambda old, value=value: value)  # type: ignore[misc]
    return text


def with_more(text: str, key: str, values: Iterable[str]) -> str:
    """Return the job's text with the values added to the list at `key`, such as `scope.exclude`, unless it has them."""
    added: list[str] = []

    def extended(present: list[str] | None) -> list[str]:
        present = [] if present is None else present
        if not isinstance(present, list):
            raise JobError(f"{key} must be a list")
        added.extend(value for value in dict.fromkeys(values) if value not in present)
        present.extend(added)
        return present

    edited = _edited(text, key, extended)
    return edited if added else text


def host_prefixes(seeds: Iterable[str]) -> list[str]:
    """The prefixes that take in the whole host of each valid seed."""
    prefixes = []
    for seed in seeds:
        with contextlib.suppress(ValueError):
            prefixes.append(split_url(seed_url(seed))[0] + "/")
    return list(dict.fromkeys(prefixes))


def with_seeds(text: str, order: CrawlOrder, seeds: Sequence[str]) -> str:
    """Return the job's text with more seeds. If its prefixes are just its seeds' hosts, theirs are added too."""
    text = with_more(text, "seeds", seeds)
    if order.scope.prefixes and set(order.scope.prefixes) <= set(host_prefixes(order.seeds)):
        return with_more(text, "scope.prefixes", host_prefixes(seeds))
    return text


@dataclass(frozen=True)
class Amendment:
    """A change to a few of a job's settings."""

    values: Mapping[str, Any] = field(default_factory=dict)
    """New values by key, such as `politeness.min_delay`."""
    seeds: Sequence[str] = ()
    exclude: Sequence[str] = ()
    hosts_of: Sequence[str] = ()
    """URLs whose whole hosts are to be in scope."""

    def applied_to(self, text: str, base: Path) -> tuple[str, list[str]]:
        """The job's new text, and the seeds as URLs. Only a valid job can be edited by key."""
        urls = []
        for seed in self.seeds:
            try:
                urls.append(seed_url(seed))
            except ValueError as error:
                raise JobError(f"{shown(seed)} cannot be a seed: {error}") from None
        order = parse_job(text, "job.yaml", base).order
        if self.hosts_of and not order.scope.prefixes:
            raise JobError("this job's scope is set by `scope.rules`; add the hosts there")
        text = with_seeds(with_values(text, self.values), order, urls)
        text = with_more(text, "scope.prefixes", host_prefixes(self.hosts_of))
        return with_more(text, "scope.exclude", self.exclude), urls
