"""What the driver's folder remembers of a crawl on a cluster. It does not import Ray."""

import os
import secrets
from pathlib import Path

import msgspec

from toecrawl.engine.disk import Disk
from toecrawl.engine.errors import CrawlError
from toecrawl.jobs.folder import CrawlFolder


class Placement(msgspec.Struct):
    crawl: str
    """The name of its folder on every node, which no other crawl has."""
    homes: dict[int, str] = {}
    """Where each shard that has been placed was last seen, for telling the user. A shard is found by its disk."""

    @classmethod
    def new(cls, name: str) -> "Placement":
        return cls(f"{name[:50]}-{secrets.token_hex(6)}")

    @classmethod
    def load(cls, folder: CrawlFolder) -> "Placement":
        try:
            return msgspec.json.decode(_file(folder).read_bytes(), type=cls)
        except msgspec.DecodeError as error:
            raise CrawlError(f"{_file(folder)} is damaged: {error}") from None

    def save(self, folder: CrawlFolder) -> None:
        Disk().replace(_file(folder), [msgspec.json.encode(self), b"\n"])


def _file(folder: CrawlFolder) -> Path:
    return folder.path / "state" / "cluster.json"


def is_on_a_cluster(folder: CrawlFolder) -> bool:
    """If so, the shards' databases are not in the folder, and its outputs are what `toecrawl collect` has brought."""
    return os.path.isfile(_file(folder))  # noqa: PTH113 - Path's own raises on a name that is too long
