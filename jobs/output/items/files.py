"""A crawl's item files, as far as they are committed."""

import heapq
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import msgspec

from toecrawl.engine.errors import CrawlError, Damaged, JobError
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.shard_files import by_slot, files_of, slot_of
from toecrawl.jobs.state.committed import lengths_committed_in

Item = dict[str, Any]
_BATCH = 1 << 16
_NAME = re.compile(r"[a-z0-9_-]+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_decode = msgspec.json.Decoder(Item).decode


class NoSuchItems(JobError):
    pass


def parse_item(line: bytes) -> Item:
    """Parse one line, or raise ValueError. A lone surrogate, which no format can hold, becomes U+FFFD."""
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


def pass_of(item: Item) -> int:
    return number if isinstance(number := item.get("pass"), int) and 0 <= number < 2**62 else 0


class Items(Protocol):
    """What an export is made of. It may be read more than once."""

    @property
    def name(self) -> str: ...

    def read(self, pass_number: int | None = None) -> Iterator[tuple[bytes, Item]]: ...


@dataclass(frozen=True)
class ItemPart:
    path: Path
    length: int
    """The committed length. A crawl never changes the bytes before it."""

    def lines(self, start: int = 0) -> Iterator[bytes]:
        """The lines from `start` on. The file is closed between batches, as shards may outnumber file descriptors."""
        while start < self.length:
            with self.path.open("rb") as file:
                file.seek(start)
                if not (batch := file.readlines(_BATCH)):
                    return
            for line in batch:
                if (start := start + len(line)) > self.length:
                    return
                yield line

    def read(self) -> Iterator[tuple[bytes, Item]]:
        for number, line in enumerate(self.lines(), 1):
            if line.isspace():
                continue
            try:
                item = parse_item(line)
            except ValueError as error:
                cause = error.msg if isinstance(error, json.JSONDecodeError) else error
                raise CrawlError(f"{self.path}, line {number}, is no item: {cause}") from None
            yield line, item


@dataclass(frozen=True)
class ItemFile:
    """The items of one name, which lie in a file for each shard."""

    name: str
    parts: Mapping[int, ItemPart]
    """The files, by slot (see `slot_of`)."""

    def read(self, pass_number: int | None = None) -> Iterator[tuple[bytes, Item]]:
        """Each line and its item: pass by pass, and then file by file. Raises NoSuchItems if that pass has none."""
        found = False
        for line, item in heapq.merge(*(part.read() for part in self.parts.values()), key=lambda at: pass_of(at[1])):
            if pass_number is None or item.get("pass") == pass_number:
                found = True
                yield line, item
        if pass_number is not None and not found:
            raise NoSuchItems(f"{self.name} has no items of pass {pass_number}")


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def item_name(path: Path) -> str:
    """The name of a file's items: both `posts.jsonl` and `posts-1.jsonl` hold `posts`."""
    name = path.stem.rpartition("-")[0]
    return name if name and slot_of(f"{name}.jsonl", path.name) else path.stem


def item_names(folder: CrawlFolder) -> list[str]:
    paths = [] if (folder.path / "items").is_symlink() else (folder.path / "items").glob("*.jsonl")
    return sorted(filter(_NAME.fullmatch, {item_name(path) for path in paths if _is_plain(path)}))


def check_item_name(name: str, names: list[str]) -> None:
    if name not in names:
        others = f"there are: {', '.join(names)}" if names else "this crawl has none at all"
        raise NoSuchItems(f"there are no items called {shown(name)}; {others}")


async def item_file(folder: CrawlFolder, name: str) -> ItemFile:
    """The committed items of one name. The crawl may be running, or may have been killed."""
    check_item_name(name, item_names(folder))
    return (await item_files(folder, [name]))[0]


async def item_files(folder: CrawlFolder, names: list[str]) -> list[ItemFile]:
    """The items of several names, as far as they were committed at one moment."""
    # A crawl records a file before it makes it, so one that it does not know by now was put there by someone else.
    listed = {name: _parts_on_disk(folder.path / "items" / f"{name}.jsonl") for name in names}
    lengths = await lengths_committed_in(folder)
    known = {path: ItemPart(folder.path / path, length) for path, length in lengths.items()}
    files = []
    for name, parts in listed.items():
        for slot, part in by_slot(f"items/{name}.jsonl", known).items():
            _check_whole(part)
            parts[slot] = part
        files.append(ItemFile(name, {slot: parts[slot] for slot in sorted(parts) if parts[slot].length}))
    return files


def _parts_on_disk(output: Path) -> dict[int, ItemPart]:
    return {slot: ItemPart(path, path.stat().st_size) for slot, path in files_of(output).items() if _is_plain(path)}


def _check_whole(part: ItemPart) -> None:
    size = part.path.stat().st_size if _is_plain(part.path) else None
    if (size or 0) < part.length:
        found = "is missing" if size is None else f"has {size:,} bytes"
        raise Damaged.at(part.path.parents[1], f"{part.path} {found}, but {part.length:,} bytes were committed to it")
