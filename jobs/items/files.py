"""A crawl's item files, as far as they are committed."""

import asyncio
import contextlib
import json
import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.outputs import committed_lengths
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.folder import CrawlFolder, FolderInUse
from toecrawl.jobs.problems import shown
from toecrawl.jobs.running.control import NotListening, ask
from toecrawl.jobs.running.snapshots import read_snapshot

Item = dict[str, Any]
_PATIENCE = 30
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
    lengths = await _committed_lengths(folder)
    size = path.stat().st_size
    # A crawl records a file before it makes it, so one that it does not know was put there by someone else.
    length = lengths.get(f"items/{path.name}", size)
    if size < length:
        raise CrawlError(f"{path} has {size:,} bytes, but {length:,} were committed to it; put the whole file back")
    return ItemFile(path, length)


async def _committed_lengths(folder: CrawlFolder) -> dict[str, int]:
    if not folder.has_crawl:
        return {}
    folder.check_format()
    deadline = time.monotonic() + _PATIENCE
    # A crawl that is starting or ending holds the database and does not listen.
    while (seconds := deadline - time.monotonic()) > 0:
        with contextlib.suppress(NotListening, TimeoutError):
            return await ask(folder, "committed_lengths", dict[str, int], seconds)
        with contextlib.suppress(FolderInUse):
            return await asyncio.to_thread(_lengths_at_rest, folder)
    raise CrawlError(f"the crawl that is running in {folder.path} does not answer")


def _lengths_at_rest(folder: CrawlFolder) -> dict[str, int]:
    if not os.access(folder.state, os.W_OK):
        # LevelDB cannot be opened without writing, but a crawl that finished left no tails.
        if read_snapshot(folder).state == "finished" and not folder.is_locked():
            return {}
        raise CrawlError(f"{folder.state} must be writable, to find out which items the last run committed")
    with folder.database_locked(patience=0.1), contextlib.closing(LevelStore(folder.database)) as store:
        return committed_lengths(store)
