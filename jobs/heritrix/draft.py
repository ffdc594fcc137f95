"""The job file as it is put together, with its comments."""

from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from toecrawl.engine.order.order import CrawlOrder
from toecrawl.jobs.config.problems import explain
from toecrawl.jobs.heritrix.beans import Bean

Section = dict[str, Any]


@dataclass(frozen=True)
class Noted:
    value: Any
    comment: str


def bare(value: Any) -> Any:
    if isinstance(value, Noted):
        return bare(value.value)
    if isinstance(value, dict):
        return {key: bare(each) for key, each in value.items()}
    return list(map(bare, value)) if isinstance(value, list) else value


def objection(part: Section) -> str | None:
    """Why a job file could not hold this, if it could not."""
    try:
        CrawlOrder.model_validate({"seeds": ["example.org"]} | bare(part))
    except ValidationError as error:
        return "here it " + next(explain(CrawlOrder, error))[1].partition(" (found ")[0]
    return None


def size(count: float) -> int | str:
    units = {"TB": 10**12, "GB": 10**9, "GiB": 2**30, "MB": 10**6, "MiB": 2**20, "KiB": 2**10}
    return next((f"{int(count // unit)}{name}" for name, unit in units.items() if count % unit == 0), int(count))


def carry(draft: Section, key: str, value: Any, bean: Bean, *names: str, caveat: str = "") -> None:
    """Sets a key such as `fetch.timeout`, with a comment that says where it came from."""
    section, _, last = key.rpartition(".")
    found = bean.peek(*names)
    if reason := objection({section: {last: value}} if section else {last: value}):
        bean.remark(reason, *names)
        return
    source = f"{bean.name}.{found.name}" if found and not found.remarks else "Heritrix's default"
    (draft.setdefault(section, {}) if section else draft)[last] = Noted(value, source + (caveat and f"; {caveat}"))
