"""Pickles what goes to and from a worker, a frame at a time, so that a thread that does it lets the loop run."""

import io
import pickle
import sys
from types import FunctionType
from typing import Any, NamedTuple

from lxml import etree

from toecrawl.engine.uri import CrawlURI


class Pickled(NamedTuple):
    data: bytes
    files: dict[str, str]
    """The file of each module that it names. A plugin's module may be known to no importer."""

    @property
    def needs_main(self) -> bool:
        """Whether it names something in the user's script, which a worker cannot import without running it."""
        return "__main__" in self.files


class _Pieces(list[bytes]):
    def write(self, piece: bytes) -> None:
        self.append(piece)


class _Frames:
    """A file whose methods are Python code, which is where the interpreter changes threads."""

    def __init__(self, data: bytes) -> None:
        self._file = io.BytesIO(data)

    def read(self, size: int) -> bytes:
        return self._file.read(size)

    def readline(self) -> bytes:
        return self._file.readline()


class _Pickler(pickle.Pickler):
    def __init__(self, pieces: _Pieces) -> None:
        super().__init__(pieces, pickle.HIGHEST_PROTOCOL)
        self.files: dict[str, str] = {}

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, type | FunctionType):
            self.files[value.__module__] = getattr(sys.modules.get(value.__module__), "__file__", None) or ""
        elif isinstance(value, etree._ElementUnicodeResult):  # XPath's text holds on to its element
            return str, (str(value),)
        elif isinstance(value, etree._Element):
            raise TypeError("an element stays with its page; use its text or attributes")
        elif isinstance(value, CrawlURI):
            raise TypeError("only the page in hand can be sent, and only as an argument of its own")
        return NotImplemented


def dump(value: object, what: str) -> Pickled:
    """Pickle the value. `what` names it in the TypeError that is raised if that is impossible."""
    pieces = _Pieces()
    pickler = _Pickler(pieces)
    try:
        pickler.dump(value)
    except Exception as error:
        raise TypeError(f"{what} cannot be sent between processes: {error}") from None
    return Pickled(b"".join(pieces), pickler.files)


def load(data: bytes) -> Any:
    return pickle.load(_Frames(data))
