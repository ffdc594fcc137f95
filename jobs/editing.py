"""Changes a job file's settings and keeps its comments."""

from collections.abc import Iterable

from ruamel.yaml import YAML

from toecrawl.jobs.copying import yaml_text


def with_more(text: str, key: str, values: Iterable[str]) -> str:
    """The job with those of the values added to the list at `key` (such as `scope.exclude`) that it lacks."""
    yaml = YAML()
    yaml.preserve_quotes = True
    section = root = yaml.load(text)
    *outer, name = key.split(".")
    for part in outer:
        section[part] = section = section.get(part) or {}
    present = section[name] = section.get(name) or []
    new = [value for value in dict.fromkeys(values) if value not in present]
    present.extend(new)
    return yaml_text(root) if new else text
