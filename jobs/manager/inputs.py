"""Finds the input files of a job in its folder, without loading its plugins."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from toecrawl.engine.errors import JobError
from toecrawl.jobs.config.plugin_files import siblings_of
from toecrawl.jobs.config.yaml_document import YamlDocument
from toecrawl.jobs.folder import CrawlFolder

_OUTPUTS = ("warcs", "logs", "reports", "items", "state", "checkpoints", "action", "mirror")


def _texts(value: object) -> Iterator[str]:
    """Each text in a job that could name an input."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner)
    elif isinstance(value, dict):
        yield from _texts([inner for key, inner in value.items() if key != "name"])


def _named_paths(text: str) -> set[str]:
    texts = text.split()  # for a job file that is broken
    with contextlib.suppress(JobError):
        texts = list(_texts(YamlDocument(text, "").data))
    return {os.path.normpath(each.rpartition(":")[0] if ".py:" in each else each) for each in texts}


def inputs_of(folder: CrawlFolder, text: str) -> set[Path]:
    """The uploads, the files and folders that the job names, and its plugins with the modules that they import."""
    paths = {folder.files, *folder.path.glob("*.py")}
    for named in _named_paths(text):
        if named.partition("/")[0] not in ("", ".", "..", *_OUTPUTS):
            paths.add(folder.path / named)
    paths = {path for path in paths if os.path.exists(path)}  # noqa: PTH110 - Path's own raises on a long name
    for plugin in [path for path in paths if path.suffix == ".py" and path.is_file()]:
        paths.update(siblings_of(plugin))
    return paths - {folder.job_file}
