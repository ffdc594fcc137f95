"""A job: its order, and where that came from."""

import contextlib
import io
import os
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from toecrawl.engine.errors import Key
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.util.inputs import input_path, safe_name
from toecrawl.engine.util.textfile import as_text, open_text
from toecrawl.jobs.config.problems import Problem, ProblemsFound, explain
from toecrawl.jobs.config.yaml_document import MAX_CHARACTERS, YamlDocument

Model = TypeVar("Model", bound=BaseModel)


@dataclass
class Job:
    order: CrawlOrder
    base: Path
    """The folder that the job's paths are relative to."""
    document: YamlDocument | None = None

    def problem(self, key: Key, message: str) -> Problem:
        return _problem(self.document, key, message)

    def error(self, key: Key, message: str) -> ProblemsFound:
        return ProblemsFound([self.problem(key, message)])

    def validated(self, model: type[Model], given: dict[str, Any], key: Key) -> Model:
        return _validated(self.document, model, given, key)

    def path(self, named: str | Path) -> Path:
        return self.base / os.path.expanduser(named)  # noqa: PTH111 - Path's own raises on an unknown user

    def input_path(self, named: str | Path) -> Path:
        return input_path(self.base, named)


def _problem(document: YamlDocument | None, key: Key, message: str) -> Problem:
    return Problem(document.name, document.line_of(key), key, message) if document else Problem("", None, key, message)


def _validated(document: YamlDocument | None, model: type[Model], given: dict[str, Any], key: Key) -> Model:
    """Validates a section. Where text is wanted and YAML saw a number, it counts as typed: `1.10` is not `1.1`."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        for details in error.errors():
            if details["type"] == "string_type" and document and (text := document.as_typed(key + details["loc"])):
                with contextlib.suppress(LookupError, TypeError):  # a plugin's validator has reshaped its input
                    reduce(getitem, details["loc"][:-1], given)[details["loc"][-1]] = text  # type: ignore[arg-type,index]
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise ProblemsFound([_problem(document, key + inner, text) for inner, text in explain(model, error)]) from None


def as_name(text: str) -> str:
    """A job's name, made from a file's stem or a host."""
    return safe_name(text) or "crawl"


def parse_job(text: str | bytes, name: str, base: Path) -> Job:
    """Parses and validates a job file's text. `name` is what error messages call it."""
    if isinstance(text, bytes):
        text = as_text(io.BytesIO(text), name).read(MAX_CHARACTERS + 1)
    document = YamlDocument(text, name)
    if not isinstance(document.data, dict):
        message = "a job file holds keys and values, at least `seeds: [URL]`, or `seeds_file: FILE` for a list of URLs"
        raise document.lookalike() or ProblemsFound([_problem(document, (), message)])
    return Job(_validated(document, CrawlOrder, document.data, ()), base, document)


def load_job(path: Path) -> Job:
    with open_text(path) as file:
        return parse_job(file.read(MAX_CHARACTERS + 1), str(path), path.parent)
