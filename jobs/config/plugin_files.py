"""Imports a plugin's file, which may import the modules beside it."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType

_folders: list[str] = []
_sources: dict[Path, bytes] = {}
"""Each plugin file and sibling, as it was when it was loaded."""


def _imported_names(path: Path) -> Iterator[str]:
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return  # importing it will say where
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def siblings_of(path: Path) -> list[Path]:
    """List the files beside a plugin that it imports. Its source is read, as an import in a method has not run yet."""
    files, names = [path], {"toecrawl", *sys.stdlib_module_names}
    for file in files:
        for name in sorted(set(_imported_names(file)) - names):
            names.add(name)
            found = [path.with_name(f"{name}.py"), *sorted(path.with_name(name).rglob("*.py"))]
            files += [other for other in found if other.is_file() and other != path]
    return files[1:]


def _search_first(folder: str) -> None:
    """Put the folder on sys.path before other plugins', but after what is installed, which a json.py must not hide."""
    if folder in _folders or folder not in sys.path:
        others = [entry for entry in sys.path if entry not in _folders]
        _folders[:] = dict.fromkeys([folder, *_folders])
        sys.path[:] = others + _folders
    invalidate_caches()


def _forget_outdated(folder: Path, sources: dict[Path, bytes]) -> None:
    """Unload stale modules: a process may load two jobs that each have a helpers.py, or one job after an edit."""
    edited = any(_sources.get(file, source) != source for file, source in sources.items())
    names = {file.relative_to(folder).parts[0].removesuffix(".py") for file in sources}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in names:
            file = Path(getattr(module, "__file__", None) or "")
            if file in _sources and (edited or file not in sources):
                del sys.modules[name]
    _sources.update(sources)


def _module_name(path: Path, source: bytes) -> str:
    """Name the module after its file if that name is free, so that a plugin that imports it gets the same classes."""
    try:
        spec = find_spec(path.stem) if path.stem.isidentifier() else None
    except ValueError:
        spec = None
    if spec and spec.origin == str(path):
        return path.stem
    return f"toecrawl_plugin_{hashlib.sha1(bytes(path) + source).hexdigest()[:12]}"


def import_file(path: Path, siblings: list[Path]) -> ModuleType:
    sources = {file: file.read_bytes() for file in (path, *siblings)}
    _search_first(str(path.parent))
    _forget_outdated(path.parent, sources)
    name = _module_name(path, b"".join(sources.values()))
    if name not in sys.modules:
        module = sys.modules[name] = module_from_spec(ModuleSpec(name, None, origin=str(path)))
        module.__file__ = str(path)
        try:
            exec(compile(sources[path], path, "exec", dont_inherit=True), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
