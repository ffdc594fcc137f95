"""Changes a job file's settings and keeps its comments."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from toecrawl.engine.errors import JobError
from toecrawl.jobs.config.copying import editable_yaml, yaml_text
from toecrawl.jobs.config.problems import shown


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
