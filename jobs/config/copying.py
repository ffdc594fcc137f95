"""Copies a job, and the files that it names, into its crawl folder, so that the folder stands alone."""

import filecmp
import hashlib
import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python
from ruamel.yaml import YAML
from ruamel.yaml.representer import RoundTripRepresenter, SafeRepresenter

from toecrawl.engine.errors import Key
from toecrawl.engine.order.order import OverrideOrder, PluginOrder
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.util.textfile import open_text
from toecrawl.jobs.config.job import Job
from toecrawl.jobs.config.replacing import replace_input, replace_job_file
from toecrawl.jobs.config.validate import CheckedJob
from toecrawl.jobs.config.yaml_document import YamlDocument
from toecrawl.jobs.file_io import chunks_of, restrict
from toecrawl.jobs.folder import CrawlFolder


class _Representer(RoundTripRepresenter):
    """Writes `null`, not a blank that looks like a mistake."""


_Representer.add_representer(type(None), SafeRepresenter.represent_none)


def editable_yaml(text: str) -> Any:
    yaml = YAML()
    yaml.preserve_quotes = True
    return yaml.load(text)


def yaml_text(data: object) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.Representer = _Representer
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(data, text)
    return text.getvalue()


def plain(value: object, *, defaults: bool) -> Any:
    """Turn an order, or a part of one, into the plain data that a job file would hold."""
    if isinstance(value, list):
        return [plain(item, defaults=defaults) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if not isinstance(value, BaseModel):
        return to_jsonable_python(value, fallback=repr)
    defaults = defaults and not isinstance(value, OverrideOrder)  # there a default would override
    everything = defaults and not isinstance(value, PluginOrder)
    data = {
        name: plain(inner, defaults=defaults) for name, inner in value if everything or name in value.model_fields_set
    }
    if isinstance(value, PluginOrder):
        if not isinstance(use := value.use, str):
            cls = use if isinstance(use, type) else type(use)
            data |= {"use": f"{cls.__module__}:{cls.__qualname__}"}
            data |= {} if use is cls else plain(use.settings, defaults=False)
        return data["use"] if len(data) == 1 else data
    return data


def _copy(source: Path, target: Path, disk: Disk) -> None:
    if not (target.exists() and filecmp.cmp(source, target, shallow=False)):
        disk.replace(target, chunks_of(source))


def _normal(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - unlike resolve, it keeps symbolic links


def _place_of_copy(path: Path, base: Path, crawl_path: Path, folder: CrawlFolder) -> Path:
    """Choose the path of a file's copy, relative to the crawl folder."""
    if path.is_relative_to(crawl_path / folder.files.name) or (base == crawl_path and path.is_relative_to(crawl_path)):
        return path.relative_to(crawl_path)
    if path.is_relative_to(base):
        return folder.files.name / path.relative_to(base)
    return Path(folder.files.name, hashlib.sha1(bytes(path.parent)).hexdigest()[:8], path.name)


def _copy_secret(path: Path, crawl_path: Path, folder: CrawlFolder, disk: Disk) -> Path:
    """Copy a file so that only the owner may read it, and return its place. The console offers nothing in files/."""
    if path.is_relative_to(crawl_path / folder.files.name) or path.parent == crawl_path:
        place = path.relative_to(crawl_path)
    else:
        place = Path(folder.files.name, "private", f"{hashlib.sha1(bytes(path.parent)).hexdigest()[:8]}-{path.name}")
        disk.make_folder(crawl_path / place.parent)
        restrict(crawl_path / place.parent, 0o700)
        _copy(path, crawl_path / place, disk)
    restrict(crawl_path / place, 0o600)
    return place


def _is_the_folders_own(job: Job, folder: CrawlFolder) -> bool:
    """Whether the job is the folder's own job.yaml. That may be the user's only copy, so it is left as it is."""
    if job.document is None or not folder.job_file.exists() or job.base.resolve() != folder.path.resolve():
        return False
    with open_text(folder.job_file) as file:
        return file.read() == job.document.text


def _with_settings(text: str, settings: Mapping[Key, object]) -> str:
    """Spell out these default settings in the job, since a default path would mean another file beside the copy."""
    root = editable_yaml(text)
    for (*outer, name), value in settings.items():
        section = root
        for part in outer:
            if isinstance(section[part], str):  # a plugin written as just its `use`
                section[part] = {"use": section[part]}
            section = section[part]
        section[name] = plain(value, defaults=False)
    return yaml_text(root)


def copy_job(checked: CheckedJob, folder: CrawlFolder, disk: Disk) -> str:
    """Copy the job and its files. Returns the job as it was typed, but with paths that lead to the copied files."""
    job = checked.job
    document = job.document or YamlDocument(yaml_text(plain(job.order, defaults=False)), "the order")
    base, crawl_path = _normal(job.base), _normal(folder.path)
    if _is_the_folders_own(job, folder):
        for named in checked.paths:
            if named.is_secret and _normal(named.path).is_relative_to(crawl_path):
                restrict(named.path, 0o600)
        return document.text
    if defaults := dict(named.default for named in checked.paths if named.default):
        document = YamlDocument(_with_settings(document.text, defaults), document.name)
    replacements: dict[Key, str] = {}
    for named in checked.paths:
        place = _normal(named.path)
        if named.is_secret:
            place = _copy_secret(place, crawl_path, folder, disk)
        elif named.is_input:
            place = _place_of_copy(place, base, crawl_path, folder)
            replace_input(folder, named.path, folder.path / place, disk)
            for companion in named.companions:
                beside = place.parent / companion.relative_to(named.path.parent)
                replace_input(folder, companion, folder.path / beside, disk)
        elif base == crawl_path:
            continue
        replacements[named.key] = place.as_posix() + named.suffix
        if named.suffix:  # a plugin without settings may be written as just its `use`
            replacements[named.key[:-1]] = replacements[named.key]
    text = document.with_scalars(replacements)
    if base != crawl_path:
        replace_job_file(folder, text, disk)
    elif not folder.job_file.exists() or folder.job_file.read_bytes() != text.encode():  # its own job, with flags
        disk.replace(folder.job_file, [text.encode()])
    return text
