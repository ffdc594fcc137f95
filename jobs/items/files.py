"""A crawl's item files, as far as they are committed."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.jobs.committed import lengths_committed_in
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.problems import shown

Item = dict[str, Any]
_NAME = re.compile(r"[a-z0-9_-]+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_decode = msgspec.json.Decoder(Item).decode


class NoSuchItems(JobError):
    pass


def parse_item(line: bytes) -> Item:
    """Raises ValueError. A lone surrogate, which no format can hold, becomes U+FFFD."""
    try:
        try:
            return _decode(line)
        except ValueError:
            lenient = json.dumps(json.loads(line), ensure_ascii=False)
            item = json.loads(_SURROGATE.sub("\ufffd", lenient), parse_constant=lambda _: None)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(item, dict):
        raise ValueError("it is not a JSON object")
    return item


@dataclass(frozen=True)
class ItemFile:
    path: Path
    length: int
    """A crawl never changes what lies before it."""

    def read(self, pass_number: int | None = None) -> Iterator[tuple[bytes, Item]]:
        """Each line and its item, oldest first. Raises NoSuchItems at the end if that pass has none."""
        left, found = self.length, False
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if (left := left - len(line)) < 0:
                    break
                if line.isspace():
                    continue
                try:
                    item = parse_item(line)
                except ValueError as error:
                    cause = error.msg if isinstance(error, json.JSONDecodeError) else error
                    raise CrawlError(f"{self.path}, line {number}, is no item: {cause}") from None
                if pass_number is None or item.get("pass") == pass_number:
                    found = True
                    yield line, item
        if pass_number is not None and not found:
            raise NoSuchItems(f"{self.path.stem} has no items of pass {pass_number}")


def item_names(folder: CrawlFolder) -> list[str]:
    paths = [] if (folder.path / "items").is_symlink() else (folder.path / "items").glob("*.jsonl")
    names = [path.stem for path in paths if path.is_file() and not path.is_symlink()]
    return sorted(filter(_NAME.fullmatch, names))


async def item_file(folder: CrawlFolder, name: str) -> ItemFile:
    """The crawl may be running, or may have been killed."""
    if name not in (names := item_names(folder)):
        others = f"there are: {', '.join(names)}" if names else "this crawl has none at all"
        raise NoSuchItems(f"there are no items called {shown(name)}; {others}")
    path = folder.path / "items" / f"{name}.jsonl"
    lengths = await lengths_committed_in(folder)
    size = path.stat().st_size
    # A crawl records a file before it makes it, so one that it does not know was put there by someone else.
    length = lengths.get(f"items/{path.name}", size)
    if size < length:
        raise CrawlError(f"{path} has {size:,} bytes, but {length:,} were committed to it; put the whole file back")
    return ItemFile(path, length)
