"""What the driver keeps of a cluster crawl: where its shards are, and what is collected. It does not import Ray."""

import os
import secrets
from pathlib import Path

import msgspec

from toecrawl.engine.errors import CrawlError, Damaged, JobError
from toecrawl.engine.storage.disk import Disk
from toecrawl.jobs.folder import CrawlFolder


class ShardLocation(msgspec.Struct):
    mark: str
    """A token that is on the shard's disk too, by which the shard is found."""
    last_seen: str
    """The folder and node where the shard last was. It is only used in messages."""


class Placement(msgspec.Struct):
    crawl: str
    """The name of the crawl's folder on every node, which no other crawl has."""
    homes: dict[int, ShardLocation] = {}
    """A shard is entered here before it first runs, and is never placed again."""

    @classmethod
    def new(cls, name: str) -> "Placement":
        return cls(f"{name[:50]}-{secrets.token_hex(6)}")

    @classmethod
    def load(cls, folder: CrawlFolder) -> "Placement":
        try:
            return msgspec.json.decode(_placement_file(folder).read_bytes(), type=cls)
        except msgspec.DecodeError as error:
            raise Damaged.at(folder.path, f"{_placement_file(folder)} is damaged: {error}") from None

    def save(self, folder: CrawlFolder) -> None:
        Disk().replace(_placement_file(folder), [msgspec.json.encode(self), b"\n"])


def _placement_file(folder: CrawlFolder) -> Path:
    return folder.path / "state" / "cluster.json"


def is_on_a_cluster(folder: CrawlFolder) -> bool:
    """Whether the shards' databases are on a cluster. If so, the folder's output is what `toecrawl collect` brought."""
    return os.path.isfile(_placement_file(folder))  # noqa: PTH113 - Path's own raises on a name that is too long


def check_placement(folder: CrawlFolder, wants_a_cluster: bool, has_begun: bool) -> None:
    if is_on_a_cluster(folder):
        if not wants_a_cluster:
            raise JobError(
                f"the crawl in {folder.path} began on a cluster, whose nodes hold its state; "
                "put `cluster` back in the job, or crawl into another folder"
            )
    elif wants_a_cluster and has_begun:
        raise JobError(
            f"the crawl in {folder.path} began on this machine, and cannot move to a cluster; "
            "take `cluster` out of the job, or crawl into another folder"
        )


class CollectedLength(msgspec.Struct, array_like=True):
    whole: int = 0
    """The length at which a commit ended, so the file may be read this far."""
    synced: int = 0
    """The length that is on disk, from which collecting goes on."""


def _collected_file(folder: CrawlFolder) -> Path:
    return folder.path / "state" / "collected.json"


def load_progress(folder: CrawlFolder) -> dict[str, CollectedLength]:
    try:
        return msgspec.json.decode(_collected_file(folder).read_bytes(), type=dict[str, CollectedLength])
    except FileNotFoundError:
        return {}
    except msgspec.DecodeError:
        raise CrawlError(
            f"{_collected_file(folder)} is damaged; delete it, and run: toecrawl collect {folder.path}"
        ) from None


def save_progress(folder: CrawlFolder, progress: dict[str, CollectedLength]) -> None:
    Disk().replace(_collected_file(folder), [msgspec.json.encode(progress)])


def collected_lengths(folder: CrawlFolder) -> dict[str, int]:
    """Return how far each collected file may be read. This stands in for a local crawl's committed lengths."""
    return {name: progress.whole for name, progress in load_progress(folder).items()}
