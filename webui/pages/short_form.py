"""Turns the fields of the short form into a job file, and the file's problems back into the fields' errors."""

import contextlib
import re
from collections.abc import Container, Iterable, Mapping
from typing import Any

from toecrawl.engine.web.urls import host_of, split_url
from toecrawl.jobs.config.copying import yaml_text
from toecrawl.jobs.config.job import as_name
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.config.seed_files import seed_url
from toecrawl.jobs.views import LineProblem

SAFETY_NET = "1000"
PACE_KEYS = (
    "toe_threads",
    "politeness.min_delay",
    "politeness.max_delay",
    "politeness.delay_factor",
    "politeness.max_connections_per_host",
)
_NUMBERS = ("scope.max_hops", "limits.max_documents", *PACE_KEYS)
_TEXTS = ("contact", "politeness.robots", "frontier.queue_policy", "browser.mode")
_LISTS = ("scope.prefixes", "scope.skip_suffixes", "scope.exclude")
_FIELDS = ("seeds", "seeds_file", "schedule", "schedule.timezone", *_TEXTS, *_LISTS, *_NUMBERS)


def lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line]


def number_or_text(text: str) -> int | float | str:
    """A field as a number if it is one. `5m`, or a mistake, stays text for the job's check to read."""
    if found := re.fullmatch(r"[0-9]{1,18}(\.[0-9]+)?", text):
        return float(text) if found[1] else int(text)
    return text


def read_seeds(text: str) -> tuple[list[str], str]:
    """The seeds, and what is wrong with the first bad one. That stays in the list as it was typed."""
    seeds, error = [], ""
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line and not line.startswith("#"):
            try:
                line = seed_url(line)
            except ValueError as reason:
                error = error or f"Line {number}, {shown(line)}: {reason}"
            seeds.append(line)
    return seeds, error


def free_name(seeds: list[str], taken: Container[str]) -> str:
    stem = "crawl"
    with contextlib.suppress(ValueError, IndexError):
        stem = as_name(host_of(seed_url(seeds[0])))[:90]
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


def _prefixes(typed: Mapping[str, str], seeds: list[str]) -> list[str]:
    if typed.get("scope") == "hosts":
        return list(dict.fromkeys(split_url(seed)[0] + "/" for seed in seeds if "://" in seed))
    return lines(typed.get("scope.prefixes", "")) if typed.get("scope") == "prefixes" else []


def omissions(typed: Mapping[str, str], seeds: list[str], has_seeds_file: bool) -> dict[str, str]:
    """Errors by field, where the job would be refused obscurely or would not do what the form says."""
    if not seeds and not has_seeds_file:
        return {"seeds": "Give at least one URL, or a seeds file."}
    if typed.get("scope") == "hosts" and has_seeds_file:
        return {"scope": "With a seeds file, choose each seed's folder or give prefixes."}
    if typed.get("scope") == "prefixes" and not _prefixes(typed, seeds):
        return {"scope.prefixes": "Give at least one prefix."}
    return {}


def job_text(typed: Mapping[str, str], seeds: list[str], seeds_file: str = "") -> str:
    """The form as a job's YAML. A field that was left empty is left out, so that its default holds."""
    given = {key: typed.get(key, "").strip() for key in _FIELDS}
    when, zone = given["schedule"], given["schedule.timezone"]
    values: dict[str, Any] = {
        "seeds": seeds,
        "seeds_file": seeds_file and f"files/{seeds_file}",
        "scope.prefixes": _prefixes(typed, seeds),
        "scope.skip_suffixes": re.findall(r"[^\s,，]+", given["scope.skip_suffixes"]),
        "scope.exclude": lines(given["scope.exclude"]),
        "scope.skip_utility_pages": True,
        **{key: given[key] for key in _TEXTS},
        **{key: number_or_text(given[key]) for key in _NUMBERS},
        "schedule": {"at": when, "timezone": zone} if when and zone else when,
    }
    job: dict[str, Any] = {}
    for key, value in values.items():
        if value not in ("", []):
            section, _, name = key.rpartition(".")
            (job.setdefault(section, {}) if section else job)[name] = value
    return yaml_text(job if seeds or seeds_file else {"seeds": [], **job})


def errors_by_field(problems: Iterable[LineProblem]) -> dict[str, str]:
    """The first error of each form field. A problem that belongs to no field is under the empty name."""
    errors: dict[str, str] = {}
    for problem in problems:
        key = problem.key.partition("[")[0]
        field = next((name for name in (key, key.rpartition(".")[0]) if name in _FIELDS), "")
        field = "browser.mode" if key == "browser" else field
        errors.setdefault(field, problem.message if field or not key else f"{key}: {problem.message}")
    return errors
