"""Finds the class that `use` names, and builds it with validated settings."""

import importlib
import logging
import os
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from toecrawl.engine.errors import Key
from toecrawl.engine.order.order import PluginOrder
from toecrawl.engine.order.plugin import Configurable
from toecrawl.engine.order.secrets import Secret
from toecrawl.engine.order.types import Section
from toecrawl.jobs.config.job import Job
from toecrawl.jobs.config.path_settings import PathSettings
from toecrawl.jobs.config.plugin_files import import_file, siblings_of
from toecrawl.jobs.config.problems import ProblemsFound, shown, suggestion

log = logging.getLogger(__name__)
T = TypeVar("T", bound=Configurable)


@dataclass(frozen=True)
class PluginKind(Generic[T]):
    base: type[T]
    built_in: Mapping[str, str]
    entry_point_group: str


@dataclass(frozen=True)
class NamedPath:
    """A path that the job names at `key`, followed there by `suffix`. An input is copied into the crawl folder."""

    key: Key
    path: Path
    is_input: bool = True
    suffix: str = ""
    companions: tuple[Path, ...] = ()
    """The modules beside a plugin's file that it imports."""
    is_secret: bool = False
    default: tuple[Key, object] | None = None
    """The setting that holds the path, and its value, if the job leaves that to the plugin's default."""


def _where_it_failed(error: BaseException) -> str:
    if isinstance(error, SyntaxError):
        return f"{error.filename}:{error.lineno}: {error.msg}"
    ours = (os.path.dirname(__file__), os.path.dirname(importlib.__file__), "<frozen")  # noqa: PTH120
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(ours)]
    return (f"{frames[0].filename}:{frames[0].lineno}: " if frames else "") + f"{type(error).__name__}: {error}"


def _secrets_in(value: object, key: Key) -> Iterator[tuple[Key, str]]:
    if isinstance(value, Secret):
        yield key, value
    elif isinstance(value, BaseModel | dict):
        for name, inner in value.items() if isinstance(value, dict) else value:
            yield from _secrets_in(inner, (*key, str(name)))
    elif isinstance(value, list | tuple):
        for index, inner in enumerate(value):
            yield from _secrets_in(inner, (*key, index))


@dataclass
class PluginLoader:
    job: Job
    paths: list[NamedPath] = field(default_factory=list)
    secrets: list[tuple[Key, str]] = field(default_factory=list)
    """The settings of type Secret in all the plugins built so far."""

    def build(self, kind: PluginKind[T], order: PluginOrder, key: Key) -> T:
        plugin = self._plugin(kind, order, key)
        self.secrets += _secrets_in(plugin.settings, key)
        return plugin

    def _plugin(self, kind: PluginKind[T], order: PluginOrder, key: Key) -> T:
        if isinstance(order.use, kind.base):
            if order.settings:
                first = next(iter(order.settings))
                raise self.job.error((*key, first), "an instance takes its settings when it is made")
            if not hasattr(order.use, "settings"):  # its __init__ does not call ours
                order.use.settings = self.job.validated(order.use.Settings, {}, key)
            return order.use
        cls = self._find(kind, order.use, key)
        if not (isinstance(cls, type) and issubclass(cls, kind.base)):
            raise self.job.error((*key, "use"), f"{shown(order.use)} is not a subclass of {kind.base.__name__}")
        if not (isinstance(cls.Settings, type) and issubclass(cls.Settings, Section)):
            raise self.job.error((*key, "use"), f"{cls.__name__}.Settings must subclass {kind.base.__name__}.Settings")
        return self._construct(cls, order.settings, key)

    def _find(self, kind: PluginKind[T], use: object, key: Key) -> object:
        if not isinstance(use, str):
            return use
        if not use.isprintable():
            raise self.job.error((*key, "use"), "must be one line of printable text")
        where, _, class_name = kind.built_in.get(use, use).rpartition(":")
        if use.endswith(".py"):
            raise self.job.error((*key, "use"), f"name the class too, as in {use}:MyClass")
        if not where:
            return self._from_entry_point(kind, use, key)
        module = self._import(where, class_name, key)
        if not hasattr(module, class_name):
            classes = [
                name
                for name, value in vars(module).items()
                if isinstance(value, type) and issubclass(value, kind.base) and value is not kind.base
            ]
            hint = suggestion(class_name, classes) if classes else f"it has no {kind.base.__name__} at all"
            raise self.job.error((*key, "use"), f"{where} has no class {class_name}; {hint}")
        return getattr(module, class_name)

    def _import(self, where: str, class_name: str, key: Key) -> ModuleType:
        path = self.job.input_path(where).absolute()
        if not where.startswith("toecrawl."):
            log.debug("loading the plugin %s from %s", class_name, where)
        if where.endswith(".py") and not os.path.isfile(path):  # noqa: PTH113
            raise self.job.error((*key, "use"), f"there is no file {path}; paths are relative to the job file")
        try:
            if not where.endswith(".py"):
                return importlib.import_module(where)
            companions = siblings_of(path)
            module = import_file(path, companions)
        except (Exception, SystemExit) as error:
            raise self.job.error((*key, "use"), f"cannot load {where}: {_where_it_failed(error)}") from error
        self.paths.append(NamedPath((*key, "use"), path, suffix=f":{class_name}", companions=tuple(companions)))
        return module

    def _from_entry_point(self, kind: PluginKind[T], name: str, key: Key) -> object:
        from importlib.metadata import entry_points  # slow, and seldom needed

        installed = entry_points(group=kind.entry_point_group)
        if name not in installed.names:
            hint = suggestion(name, [*kind.built_in, *sorted(installed.names)])
            hint += "" if hint.endswith("?") else ", file.py:Class and package.module:Class"
            raise self.job.error((*key, "use"), f"unknown name {shown(name)}; {hint}")
        try:
            return installed[name].load()
        except (Exception, SystemExit) as error:
            raise self.job.error((*key, "use"), f"cannot load {name}: {_where_it_failed(error)}") from error

    def _construct(self, cls: type[T], given: dict[str, Any], key: Key) -> T:
        try:
            plugin = cls.__new__(cls)
            plugin.settings = self.job.validated(cls.Settings, self._with_full_paths(cls.Settings, given, key), key)
            cls.__init__(plugin)
        except ProblemsFound:
            raise
        except (Exception, SystemExit) as error:
            raise self.job.error((*key, "use"), f"cannot build {cls.__name__}: {_where_it_failed(error)}") from error
        return plugin

    def _with_full_paths(self, model: type[Section], given: dict[str, Any], key: Key) -> dict[str, Any]:
        """Make the Path settings absolute, from the job file's folder, and note them. A FilePath counts as an input."""

        def full(path: str | Path, key: Key, is_input: bool, default: tuple[Key, object] | None) -> str:
            found = self.job.input_path(path) if is_input else self.job.path(path)
            self.paths.append(NamedPath(key, found.absolute(), is_input, default=default))
            return str(self.paths[-1].path)

        return PathSettings(full).of(model, given, key)
