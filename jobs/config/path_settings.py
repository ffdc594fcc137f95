"""Finds the paths among a plugin's settings, however deep they lie, and among their defaults."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic.types import PathType

from toecrawl.engine.errors import Key

Default = tuple[Key, object] | None
_FILE = PathType("file")


def _choices(annotation: Any, is_file: bool = False) -> Iterator[tuple[Any, bool]]:
    """Yield the members of a union, each with whether it is a FilePath."""
    if get_origin(annotation) is Annotated:
        inner, *marks = get_args(annotation)
        yield from _choices(inner, is_file or _FILE in marks)
    elif get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from _choices(member, is_file)
    else:
        yield annotation, is_file


def _key_of(name: str, info: FieldInfo) -> str:
    return info.validation_alias if isinstance(info.validation_alias, str) else name


def _as_given(value: object) -> object:
    """Turn a default value into the data that a job would have written for it."""
    if isinstance(value, BaseModel):
        given = {name: info for name, info in type(value).model_fields.items() if name in value.model_fields_set}
        return {_key_of(name, info): _as_given(getattr(value, name)) for name, info in given.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_as_given(item) for item in value]
    return {name: _as_given(item) for name, item in value.items()} if isinstance(value, dict) else value


class PathSettings:
    """Rewrites the paths in settings. `replace` gets each path, its key, whether it is a FilePath, and its default."""

    def __init__(self, replace: Callable[[str | Path, Key, bool, Default], str]) -> None:
        self._replace = replace

    def of(self, model: type[BaseModel], given: Mapping[str, Any], key: Key, default: Default = None) -> dict[str, Any]:
        settings = dict(given)
        for field, info in model.model_fields.items():
            name = field if field in given else _key_of(field, info)
            annotation = Annotated[info.annotation, _FILE] if _FILE in info.metadata else info.annotation
            if name in given:
                settings[name] = self._value(annotation, given[name], (*key, name), default)
            elif not (info.is_required() or getattr(info, "default_factory_takes_validated_data", False)):
                own = _as_given(info.get_default(call_default_factory=True))
                if (full := self._default(annotation, own, (*key, name), default)) is not None:
                    settings[name] = full
        return settings

    def _default(self, annotation: Any, value: object, key: Key, outer: Default) -> object:
        """Return a default value with its paths replaced, or None if it holds no relative path."""
        relative: list[bool] = []

        def note(path: str | Path, *_: object) -> str:
            relative.append(not Path(path).is_absolute())
            return str(path)

        whole = PathSettings(note)._value(annotation, value, key, None)
        return self._value(annotation, whole, key, outer or (key, whole)) if any(relative) else None

    def _value(self, annotation: Any, value: object, key: Key, default: Default) -> object:
        for choice, is_file in _choices(annotation):
            origin, inner = get_origin(choice), get_args(choice)
            if choice is Path and isinstance(value, str | Path):
                return self._replace(value, key, is_file, default)
            if isinstance(value, dict) and isinstance(choice, type) and issubclass(choice, BaseModel):
                return self.of(choice, value, key, default)
            if isinstance(value, dict) and isinstance(origin, type) and issubclass(origin, Mapping) and inner:
                return {name: self._value(inner[-1], item, (*key, name), default) for name, item in value.items()}
            if isinstance(value, list) and inner and not (isinstance(origin, type) and issubclass(origin, Mapping)):
                kinds = inner if origin is tuple and len(inner) == len(value) and ... not in inner else inner[:1]
                return [self._value(kinds[at % len(kinds)], item, (*key, at), default) for at, item in enumerate(value)]
        return value
