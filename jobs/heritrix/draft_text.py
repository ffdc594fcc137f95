"""Writes a draft as YAML, with its comments."""

import re
from collections.abc import Iterator
from typing import Any

from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.util.text import printable
from toecrawl.jobs.heritrix.draft import Commented, Section, without_comments

_WORD = re.compile(r"(?!(?i:null|true|false|yes|no|on|off|[yn])$)[A-Za-z][A-Za-z0-9_./-]*|\d+(?:[KMGT]i?B)")
_WIDTH = 100


def comment(text: str) -> str:
    return "# " + printable(text).replace("\ufffd", "?")


def _scalar(value: Any) -> str:
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "null"}[value]
    if not isinstance(value, str):
        return f"{value:.6f}".rstrip("0").rstrip(".")
    if _WORD.fullmatch(value):
        return value
    if value.isprintable() and "\ufffd" not in value:
        return "'" + value.replace("'", "''") + "'"
    return '"' + re.sub(r"[^ !#-\[\]-~]", lambda found: f"\\U{ord(found[0]):08x}", value) + '"'


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_scalar(key)}: {_flow(each)}" for key, each in value.items()) + "}"
    return "[" + ", ".join(map(_flow, value)) + "]" if isinstance(value, list) else _scalar(value)


def _lines(lead: str, value: Any, depth: int) -> Iterator[str]:
    """The YAML lines of one value. `lead` is its key with the colon, or a dash."""
    indent, remark = "  " * depth, ""
    if isinstance(value, Commented):
        value, remark = value.value, comment(value.comment) if value.comment else ""
    line = f"{indent}{lead} {_flow(without_comments(value))}"
    fits_a_line = depth and len(line) <= _WIDTH and value == without_comments(value)
    if not isinstance(value, dict | list) or not value or fits_a_line:
        yield f"{line:32}  {remark}".rstrip()
        return
    if isinstance(value, dict):
        entries = [(f"{_scalar(key)}:", each) for key, each in value.items()]
    else:
        entries = [("-", each) for each in value]
    inner = [each for entry in entries for each in _lines(*entry, depth + 1)]
    if remark:
        yield indent + remark
    if lead == "-":
        inner[0] = f"{indent}- {inner[0].lstrip()}"
    else:
        yield indent + lead
    yield from inner


def job_lines(job: Section) -> Iterator[str]:
    for key in CrawlOrder.model_fields:
        if value := job.get(key):
            if key != "contact":
                yield ""
            yield from _lines(f"{key}:", value, 0)
