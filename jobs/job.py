"""A job: its order, and where that came from."""

import io
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from toecrawl.engine.errors import Key
from toecrawl.engine.order import CrawlOrder
from toecrawl.jobs.problems import Problem, ProblemsFound, explain
from toecrawl.jobs.textfile import as_text, open_text
from toecrawl.jobs.yaml_document import MAX_CHARACTERS, YamlDocument


@dataclass
class Job:
    order: CrawlOrder
    base: Path
    """The folder that its paths are relative to."""
    document: YamlDocument | None = None

    def problem(self, key: Key, message: str) -> Problem:
        return _problem(self.document, key, message)

    def error(self, key: Key, message: str) -> ProblemsFound:
        return ProblemsFound([self.problem(key, message)])

    def errors(self, key: Key, found: Iterable[tuple[Key, str]]) -> ProblemsFound:
        return ProblemsFound([self.problem((*key, *inner), message) for inner, message in found])

    def path(self, named: str | Path) -> Path:
        return self.base / os.path.expanduser(named)  # noqa: PTH111 - Path's own raises on an unknown user


def _problem(document: YamlDocument | None, key: Key, message: str) -> Problem:
    return Problem(document.name, document.line_of(key), key, message) if document else Problem("", None, key, message)


def as_name(text: str) -> str:
    """A job's name, made from a file's stem or a host."""
    return re.sub(r"[^\w.-]+", "-", text).strip(".-")[:100] or "crawl"


def parse_job(text: str | bytes, name: str, base: Path) -> Job:
    """`name` is what error messages call the text."""
    if isinstance(text, bytes):
        text = as_text(io.BytesIO(text), name).read()
    document = YamlDocument(text, name)
    if not isinstance(document.data, dict):
        message = "a job file holds keys and values, at least `seeds: [https://example.org/]`"
        raise ProblemsFound([_problem(document, (), message)])
    try:
        return Job(CrawlOrder.model_validate(document.data), base, document)
    except ValidationError as error:
        raise ProblemsFound([_problem(document, key, message) for key, message in explain(CrawlOrder, error)]) from None


def load_job(path: Path) -> Job:
    with open_text(path) as file:
        return parse_job(file.read(MAX_CHARACTERS + 1), str(path), path.parent)
