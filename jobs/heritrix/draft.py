"""The job file as it is put together, with its comments."""

from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from toecrawl.engine.order.order import CrawlOrder
from toecrawl.jobs.config.problems import explain
from toecrawl.jobs.heritrix.beans import Bean

Section = dict[str, Any]


@dataclass(frozen=True)
class Commented:
    """A value of the job file, and the YAML comment beside it."""

    value: Any
    comment: str


def without_comments(value: Any) -> Any:
    if isinstance(value, Commented):
        return without_comments(value.value)
    if isinstance(value, dict):
        return {key: without_comments(each) for key, each in value.items()}
    return list(map(without_comments, value)) if isinstance(value, list) else value


def validation_error(part: Section) -> str | None:
    """Why a job file could not hold these keys, or None if it could."""
    try:
        CrawlOrder.model_validate({"seeds": ["example.org"]} | without_comments(part))
    except ValidationError as error:
        return "here it " + next(explain(CrawlOrder, error))[1].partition(" (found ")[0]
    return None


def size(count: float) -> int | str:
    """A number of bytes, in the first unit that divides it."""
    units = {"TB": 10**12, "GB": 10**9, "GiB": 2**30, "MB": 10**6, "MiB": 2**20, "KiB": 2**10}
    return next((f"{int(count // unit)}{name}" for name, unit in units.items() if count % unit == 0), int(count))


def carry(draft: Section, key: str, value: Any, bean: Bean, *names: str, caveat: str = "") -> None:
    """Sets a key such as `fetch.timeout`, with a comment that says where it came from."""
    section, _, last = key.rpartition(".")
    found = bean.peek(*names)
    if reason := validation_error({section: {last: value}} if section else {last: value}):
        bean.remark(reason, *names)
        return
    source = f"{bean.name}.{found.name}" if found and not found.is_unusable else "Heritrix's default"
    (draft.setdefault(section, {}) if section else draft)[last] = Commented(value, source + (caveat and f"; {caveat}"))
