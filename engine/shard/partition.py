"""Which part of a crawl a process has: the sites that it owns, and the names of its files."""

import re
from dataclasses import dataclass
from pathlib import Path

from toecrawl.engine.web.urls import host_of, partition_of

MAX_SHARDS = 1024


@dataclass(frozen=True, slots=True)
class Shard:
    number: int
    count: int

    @property
    def is_alone(self) -> bool:
        return self.count == 1

    def owner_of(self, url: str) -> int:
        """The number of the shard that crawls this URL. Stored crawls depend on this never changing."""
        return partition_of(host_of(url)) % self.count

    def owns(self, url: str) -> bool:
        return self.count == 1 or self.owner_of(url) == self.number

    def state_in(self, folder: Path) -> Path:
        state = folder / "state"
        return state if self.is_alone else state / f"shard-{self.number}-of-{self.count}"

    def scratch_in(self, folder: Path) -> Path:
        return self.state_in(folder) / "scratch"

    def file_name(self, name: str) -> str:
        """This shard's name for an output: shard 2 writes `logs/crawl.log` as `logs/crawl-2.log`."""
        return part_name(name, None if self.is_alone else self.number)


ONLY_SHARD = Shard(0, 1)


def _split(name: str) -> tuple[str, str]:
    folder, slash, last = name.rpartition("/")
    stem, dot, suffix = last.partition(".")
    return folder + slash + stem, dot + suffix


def part_name(name: str, number: int | None) -> str:
    """The name of a shard's part of an output. Without a number it is the whole output's."""
    stem, suffix = _split(name)
    return name if number is None else f"{stem}-{number}{suffix}"


def part_number(name: str, file_name: str) -> int | None:
    """Which shard's part of the output `name` this file is: -1 for the whole one, and None if it is no part of it."""
    stem, suffix = _split(name.rpartition("/")[2])
    found = re.fullmatch(rf"{re.escape(stem)}(?:-(0|[1-9][0-9]{{0,3}}))?{re.escape(suffix)}", file_name)
    return None if not found else int(found[1] or -1)


def parts_of(folder: Path, name: str) -> list[Path]:
    """The files that exist of an output such as `logs/crawl.log`: itself, `logs/crawl-0.log` and so on."""
    numbers = {path: part_number(name, path.name) for path in (folder / name).parent.glob("*")}
    return [path for _, path in sorted((number, path) for path, number in numbers.items() if number is not None)]
