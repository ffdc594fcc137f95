"""Turns the fields of the short form into a job file, and the file's problems back into the fields' errors."""

import contextlib
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

from toecrawl.engine.web.urls import host_of
from toecrawl.jobs.config import starters
from toecrawl.jobs.config.editing import host_prefixes
from toecrawl.jobs.config.job import as_name
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.config.seed_files import seed_url
from toecrawl.jobs.config.starters import STARTERS, default_settings, starter_text
from toecrawl.jobs.views import LineProblem
from toecrawl.webui.language import _, reworded
from toecrawl.webui.pages.alert_form import alert_errors

SAFETY_NET = str(starters.SAFETY_NET)
PACE_KEYS = (
    "toe_threads",
    "politeness.min_delay",
    "politeness.max_delay",
    "politeness.delay_factor",
    "politeness.max_connections_per_host",
)
_NUMBERS = ("scope.max_hops", "limits.max_documents", *PACE_KEYS)
_TEXTS = ("contact", "politeness.robots", "frontier.queue_policy", "browser.mode", "article.when")
_LISTS = ("scope.prefixes", "scope.skip_suffixes", "scope.exclude", "keywords.terms", "keywords.warning_words")
_SWITCHES = ("keywords.tone", "product.fetch_images", "mirror")
_FIELDS = ("seeds", "seeds_file", "schedule", "schedule.timezone", *_TEXTS, *_LISTS, *_NUMBERS, *_SWITCHES)
_FIELDS_OF_KEYS = {
    "browser": "browser.mode",
    "alerts.to": "alerts.to",
    "processors.terms": "keywords.terms",
    "processors.warning_words": "keywords.warning_words",
    "processors.when": "article.when",
}


def lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line]


def number_or_text(text: str) -> int | float | str:
    """A field as a number if it is one. `5m`, or a mistake, stays text for the job's check to read."""
    if found := re.fullmatch(r"[0-9]{1,18}|[0-9]{0,18}\.[0-9]+", text):
        return float(text) if "." in found[0] else int(text)
    return text


def read_seeds(text: str) -> tuple[list[str], str]:
    """The seeds, and what is wrong with the first bad one. That stays in the list as it was typed."""
    seeds, error = [], ""
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line and not line.startswith("#"):
            try:
                line = seed_url(line)
            except ValueError as reason:
                error = error or _("Line {number}, {line}: {reason}").format(
                    number=number, line=shown(line), reason=reworded(str(reason))
                )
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
        return host_prefixes(seeds)
    return lines(typed.get("scope.prefixes", "")) if typed.get("scope") == "prefixes" else []


def omissions(typed: Mapping[str, str], seeds: list[str], has_seeds_file: bool) -> dict[str, str]:
    """Errors by field, where the job would be refused obscurely or would not do what the form says."""
    if not seeds and not has_seeds_file:
        return {"seeds": _("Give at least one URL, or a seeds file.")}
    if typed.get("scope") == "hosts" and has_seeds_file:
        return {"scope": _("With a seeds file, choose each seed's folder or give prefixes.")}
    if typed.get("scope") == "prefixes" and not _prefixes(typed, seeds):
        return {"scope.prefixes": _("Give at least one prefix.")}
    if use_of(typed) != "watch":
        return {}
    if not lines(typed.get("keywords.terms", "")):
        return {"keywords.terms": _("Give at least one name to watch for.")}
    return alert_errors(typed)


def use_of(typed: Mapping[str, str]) -> str:
    return typed["use"] if typed.get("use") in STARTERS else "archive"


def blank_form(use: str) -> dict[str, str]:
    """The fields as they are first shown, with the starter's defaults."""
    defaults = default_settings(use).items()
    typed = {key: "\n".join(value) if isinstance(value, list) else str(value) for key, value in defaults}
    return {"use": use, **{key: text for key, text in typed.items() if key in _FIELDS}}


def job_text(typed: Mapping[str, str], seeds: list[str], seeds_file: str = "", alerts: Sequence[object] = ()) -> str:
    """The form as a commented job. A field that was left empty is left out, so that its default holds."""
    given, use = {key: typed.get(key, "").strip() for key in _FIELDS}, use_of(typed)
    when, zone = given["schedule"], given["schedule.timezone"]
    values: dict[str, Any] = {
        **{key: value for key, value in STARTERS[use].settings.items() if key not in _FIELDS},
        **{key: given[key] for key in _TEXTS},
        **{key: number_or_text(given[key]) for key in _NUMBERS},
        **{key: lines(given[key]) for key in _LISTS},
        **{key: True for key in _SWITCHES if given[key]},
        "seeds": seeds,
        "seeds_file": seeds_file and f"files/{seeds_file}",
        "scope.prefixes": _prefixes(typed, seeds),
        "scope.skip_suffixes": re.findall(r"[^\s,，]+", given["scope.skip_suffixes"]),
        "scope.skip_utility_pages": typed.get("scope.skip_utility_pages") != "false",
        "schedule": {"at": when, "timezone": zone} if when and zone else when,
        "alerts": list(alerts),
    }
    return starter_text(use, {key: value for key, value in values.items() if value not in ("", [])})


def errors_by_field(problems: Iterable[LineProblem]) -> dict[str, str]:
    """The first error of each form field. A problem that belongs to no field is under the empty name."""
    errors: dict[str, str] = {}
    for problem in problems:
        key = re.sub(r"\[\d+\]", "", problem.key)
        field = next((name for name in (key, key.rpartition(".")[0]) if name in _FIELDS), "")
        field = _FIELDS_OF_KEYS.get(key, field)
        errors.setdefault(field, problem.message if field or not key else f"{key}: {problem.message}")
    return errors
