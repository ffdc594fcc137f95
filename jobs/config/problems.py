"""What is wrong with a job, in words that say how to fix it."""

import contextlib
import difflib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from toecrawl.engine.errors import JobError, Key
from toecrawl.engine.order.secrets import SecretInJob, without_url_password
from toecrawl.engine.util.text import printable

_MAX_SHOWN = 20
_EXPECTED = {
    "list_type": "must be a list, such as [first, second]",
    "dict_type": "must be keys with values, indented under it",
    "model_type": "must be keys with values, indented under it",
    "string_type": "must be text",
    "path_type": "must be a file's name",
    "int_type": "must be a whole number",
    "int_parsing": "must be a whole number",
    "int_from_float": "must be a whole number",
    "float_type": "must be a number",
    "float_parsing": "must be a number",
    "bool_type": "must be true or false",
    "bool_parsing": "must be true or false",
    "path_not_directory": "must name a folder that exists",
    "path_not_file": "must name a file that exists",
}


def key_name(key: Key) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part[:80]}" for part in key).removeprefix(".")


@dataclass(frozen=True)
class Problem:
    file: str
    line: int | None
    key: Key
    message: str

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return printable(": ".join(part for part in (place, key_name(self.key), self.message) if part))


class ProblemsFound(JobError):
    def __init__(self, problems: Sequence[Problem]) -> None:
        files = list(dict.fromkeys(problem.file for problem in problems))
        self.problems = sorted(problems, key=lambda problem: (files.index(problem.file), problem.line or 0))
        more = [f"and {len(problems) - _MAX_SHOWN:,} more"] if len(problems) > _MAX_SHOWN else []
        super().__init__("\n".join([*map(str, self.problems[:_MAX_SHOWN]), *more]), self.problems[0].key)


@contextlib.contextmanager
def noting(problems: list[Problem]) -> Iterator[None]:
    """Add the problems that the block raises to `problems`, so that the user learns of several at once."""
    try:
        yield
    except ProblemsFound as found:
        problems += found.problems


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def shown(value: object) -> str:
    text = without_url_password(repr(value)[:1000])
    return text if len(text) <= 80 else text[:77] + "..."


def suggestion(word: str, choices: Iterable[str]) -> str:
    choices = list(choices)
    spellings = {choice.lower(): choice for choice in choices}
    if close := difflib.get_close_matches(word[:100].lower(), spellings, 1):
        return f"did you mean {spellings[close[0]]}?"
    return f"the choices are {', '.join(choices)}" if choices else "there are no settings here"


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)


def _all_keys(model: type[BaseModel]) -> Iterator[Key]:
    for name, field in model.model_fields.items():
        yield (name,)
        if (inner := _model_in(field.annotation)) and inner is not model:
            yield from ((name, key) for key in inner.model_fields)


def _unknown_key(model: type[BaseModel], key: Key) -> str:
    word, section = str(key[-1]), model
    for part in key[:-1]:
        if part in section.model_fields:
            section = _model_in(section.model_fields[str(part)].annotation) or section
    if elsewhere := [path for path in _all_keys(model) if path[-1] == word]:
        places = (f"under {path[0]}" if len(path) > 1 else "at the top level" for path in elsewhere)
        return f"unknown key here; it belongs {' or '.join(places)}"
    if not difflib.get_close_matches(word[:100].lower(), section.model_fields, 1):
        nested = {str(path[-1]): key_name(path) for path in _all_keys(model)}
        if close := difflib.get_close_matches(word[:100].lower(), nested, 1, 0.7):
            return f"unknown key; did you mean {nested[close[0]]}?"
    return f"unknown key; {suggestion(word, section.model_fields)}"


def _message(model: type[BaseModel], error: ErrorDetails) -> str:
    kind, given = error["type"], error["input"]
    if kind == "extra_forbidden":
        return _unknown_key(model, error["loc"])
    if kind == "missing":
        return "is required"
    text = _EXPECTED.get(kind) or error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    is_secret = isinstance(error.get("ctx", {}).get("error"), SecretInJob)
    if is_secret or (isinstance(given, dict) and kind == "value_error"):
        return text
    text += f" (found {shown(given)})"
    if kind == "literal_error" and isinstance(given, str):
        choices = error.get("ctx", {}).get("expected", "").split("'")[1::2]
        text += f"; {hint}" if (hint := suggestion(given, choices)).endswith("?") else ""
    return text


def explain(model: type[BaseModel], error: ValidationError) -> Iterator[tuple[Key, str]]:
    for details in error.errors():
        yield tuple(part for part in details["loc"] if part != "[key]"), _message(model, details)
