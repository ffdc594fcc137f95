"""Writes job-reference.md from the models that check a job. `make docs` runs it, and a test compares the page."""

import inspect
import json
import pkgutil
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from toecrawl import CrawlOrder, Processor
from toecrawl.engine.order import types as fields
from toecrawl.engine.order import units
from toecrawl.engine.order.order import PluginOrder, RuleOrder
from toecrawl.engine.scope.rules.catalogue import BUILT_IN as RULES
from toecrawl.frontier.policies import BUILT_IN as POLICIES
from toecrawl.frontier.seen.catalogue import BUILT_IN as SEEN_FILTERS
from toecrawl.processors.catalogue import BUILT_IN as PROCESSORS
from toecrawl.processors.catalogue import DEFAULT_CHAIN

PAGE = Path(__file__).with_name("job-reference.md")
INTRODUCTION = """\
<!-- Made by make_reference.py. To change it, edit the models' docstrings and run `make docs`. -->
# Job reference

Every key of a [job file](job-file.md), and every built-in with its settings.

| Type | Is written as |
|---|---|
| time | Seconds, or with a unit: `500ms`, `90s`, `5m`, `2h`, `1d`. |
| size | Bytes, or with a unit from `KB` to `TB`: `10MB` is decimal, and `10MiB` binary. |
| file | A path, relative to the job file. |
| pattern | A regular expression, in Python's syntax, under a [time limit](job-file.md#slow-regular-expressions). |
| plugin | A name, or a mapping of `use` and settings. |

`${NAME}` stands for an [environment variable](logging-in.md#secrets)."""

# Where the manual says more about a heading of the page.
GUIDES = {
    "cluster": "[Many machines](cluster.md)",
    "scope": "[Scope](scope.md)",
    "politeness": "[Politeness](politeness.md)",
    "frontier": "[Queues](politeness.md#queues)",
    "fetch": "[Fetching](fetching.md)",
    "browser": "[JavaScript sites](browser.md)",
    "limits": "[Limits and quotas](limits.md)",
    "overrides": "[Settings for one site](job-file.md#settings-for-one-site)",
    "credentials": "[Logging in](logging-in.md)",
    "schedule": "[Schedules and passes](console.md#schedules-and-passes)",
    "recrawl": "[Recrawling](recrawling.md)",
    "topic": "[Following a topic](focus.md#following-a-topic)",
    "alerts": "[Alerts](alerts.md)",
    "processors": "[Editing the chain](job-file.md#processors)",
    "Scope rules": "[More rules](scope.md#more-rules)",
    "Queue policies": "[Queues](politeness.md#queues)",
    "Seen filters": "[Seen filters](seen-filters.md)",
    "posts processor": "[Forum posts](posts.md)",
    "fields processor": "[Templates](fields.md#templates)",
    "keywords processor": "[Keywords](keywords.md)",
    "warc processor": "[WARC](output.md#warc)",
    "mongodb processor": "[Exporting items](exporting.md#mongodb)",
    "traps processor": "[Traps](traps.md)",
}
_PLAIN = {str: "text", int: "integer", float: "number", bool: "boolean", Path: "file", Any: "text"}
_BY_CHECK = {
    get_args(alias)[1].func: name
    for alias, name in ((units.Duration, "time"), (units.SizeOrZero, "size"), (fields.Pattern, "pattern"))
}
_UNITS = {"time": {"h": 3600, "m": 60, "s": 1}, "size": {"GB": 10**9, "MB": 10**6, "": 1}}


def type_of(annotation: Any, notes: tuple[Any, ...] = ()) -> str:
    origin, inner = get_origin(annotation), get_args(annotation)
    for note in notes:
        if name := _BY_CHECK.get(getattr(note, "func", None)):
            return name
    if origin is Annotated:
        return type_of(inner[0], (*notes, *inner[1:]))
    if origin in (Union, UnionType):
        return " or ".join(type_of(each, notes) for each in inner if each is not NoneType)
    if origin is Literal:
        return " or ".join(filter(None, [", ".join(f"`{each}`" for each in inner[:-1]), f"`{inner[-1]}`"]))
    if origin is list:
        entry = type_of(inner[0])
        return f"list of {entry}{'' if entry == 'text' else 's'}"
    if origin is dict:
        return "mapping"
    if issubclass(annotation, BaseModel):
        return "plugin" if issubclass(annotation, PluginOrder) else "mapping"
    return _PLAIN[annotation] + range_of(notes)


def range_of(notes: tuple[Any, ...]) -> str:
    bounds = [bound for note in notes for bound in getattr(note, "metadata", [note])]
    least, most = (next((getattr(each, key) for each in bounds if hasattr(each, key)), None) for key in ("ge", "le"))
    return "" if least is None or most is None else f", {least:,} to {most:,}"


def default_of(field: FieldInfo, kind: str) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if isinstance(value, PluginOrder):
        value = value.use
    if value is None or isinstance(value, BaseModel):
        return ""
    for unit, size in _UNITS.get(kind, {}).items():
        if value % size == 0 or size == 1:
            return f"`{value / size:g}{unit}`"
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def prose(docstring: str | None) -> str:
    """Its first paragraph, with any bare URL or file in code font, so that it becomes no link."""
    parts = " ".join(inspect.cleandoc(docstring or "").split("\n\n")[0].split()).split("`")
    parts[::2] = [re.sub(r"(\w+://|items/)\S*[^\s.,:]", r"`\g<0>`", part) for part in parts[::2]]
    return "`".join(parts)


def table(headings: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


def section_of(annotation: Any) -> type[BaseModel] | None:
    """The model of a key that holds a mapping, or a list of them."""
    if not get_origin(annotation) and inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        return annotation
    inner = get_args(annotation)[:1] if get_origin(annotation) is Annotated else get_args(annotation)
    return next(filter(None, map(section_of, inner)), None)


def rows_of(model: type[BaseModel], prefix: str = "") -> list[list[str]]:
    """Each key has an anchor, such as `scope.max_hops`, to which the console links. A section has its heading's."""
    rows = []
    for key, field in model.model_fields.items():
        kind = type_of(field.annotation, tuple(field.metadata))
        section = section_of(field.annotation) if model is CrawlOrder else None
        meaning = prose(field.description or (section and section.__doc__))
        anchor = "" if section else f'<a id="{prefix}{key}"></a>'
        rows.append([f"[`{key}`](#{key})" if section else f"`{key}`", kind + anchor, default_of(field, kind), meaning])
    return rows


def keys_of(rows: list[list[str]]) -> str:
    return table(["Key", "Type", "Default", "Meaning"], rows)


def heading(level: int, title: str, text: str = "") -> str:
    guide = GUIDES.get(title.replace("`", ""))
    return f"{'#' * level} {title}\n\n{text}{f' See {guide}.' if guide else ''}".replace("\n ", "\n").strip()


def rule_settings(name: str, rows: list[list[str]], first_with: dict[tuple[str, ...], str]) -> Iterator[str]:
    """Many rules share settings. Each is described once, under the first rule that has it."""
    own, shared = [], defaultdict(list)
    for row in rows:
        key, _, default, meaning = row
        first = first_with.setdefault((key, default, meaning), name)
        if first == name:
            own.append(row)
        else:
            shared[first].append(key)
    if shared:
        parts = [f"with [`{first}`](#{first}-rule) it shares {', '.join(keys)}" for first, keys in shared.items()]
        yield f"{'; '.join(parts).capitalize()}."
    if own:
        yield keys_of(own)


def built_ins(catalogue: dict[str, str], noun: str) -> Iterator[str]:
    classes = {name: pkgutil.resolve_name(path) for name, path in catalogue.items()}
    headings, rows = ["Name", "Does"], []
    for name, each in classes.items():
        row = [f"[`{name}`](#{name}-{noun})" if each.Settings.model_fields else f"`{name}`", prose(each.__doc__)]
        if issubclass(each, Processor):
            headings = ["Name", "Stage", "Default", "Does"]
            row[1:1] = [each.stage.name.lower(), "on" if name in DEFAULT_CHAIN else ""]
        rows.append(row)
    yield table(headings, rows)
    first_with: dict[tuple[str, ...], str] = {}
    for name, each in classes.items():
        if rows := rows_of(each.Settings, f"{name}." if noun == "processor" else f"{name}-{noun}."):
            yield heading(3, f"`{name}` {noun}")
            yield from rule_settings(name, rows, first_with) if noun == "rule" else [keys_of(rows)]


def blocks() -> Iterator[str]:
    yield INTRODUCTION
    yield heading(2, "Keys", prose(CrawlOrder.__doc__))
    yield keys_of(rows_of(CrawlOrder))
    for key, field in CrawlOrder.model_fields.items():
        if section := section_of(field.annotation):
            # Without a description of its own, the key's row has already given the section's docstring.
            yield heading(3, f"`{key}`", prose(section.__doc__) if field.description else "")
            yield keys_of(rows_of(section, f"{key}."))
    yield heading(2, "Built-in processors", "Name them in `processors`. Those that are on make the default chain.")
    yield from built_ins(PROCESSORS, "processor")
    name = prose(RuleOrder.model_fields["name"].description)
    yield heading(2, "Scope rules", f"Name them in `scope.rules`. Any may have a `name`: {name[0].lower()}{name[1:]}")
    yield from built_ins(RULES, "rule")
    yield heading(2, "Queue policies", "Name one in `frontier.queue_policy`.")
    yield from built_ins(POLICIES, "policy")
    yield heading(2, "Seen filters", "Name one in `frontier.seen`.")
    yield from built_ins(SEEN_FILTERS, "filter")


def reference() -> str:
    return "\n\n".join(blocks()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
