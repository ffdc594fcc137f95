"""How much of each growing file `toecrawl collect` has brought into the driver's folder. It does not import Ray."""

from pathlib import Path

import msgspec

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.storage.disk import Disk
from toecrawl.jobs.folder import CrawlFolder


class Progress(msgspec.Struct, array_like=True):
    whole: int = 0
    """The length at which a commit ended, so the file may be read this far."""
    synced: int = 0
    """The length that is on disk, from which collecting goes on."""


def _file(folder: CrawlFolder) -> Path:
    return folder.path / "state" / "collected.json"


def load_progress(folder: CrawlFolder) -> dict[str, Progress]:
    try:
        return msgspec.json.decode(_file(folder).read_bytes(), type=dict[str, Progress])
    except FileNotFoundError:
        return {}
    except msgspec.DecodeError:
        raise CrawlError(f"{_file(folder)} is damaged; delete it, and run: toecrawl collect {folder.path}") from None


def save_progress(folder: CrawlFolder, progress: dict[str, Progress]) -> None:
    Disk().replace(_file(folder), [msgspec.json.encode(progress)])


def collected_lengths(folder: CrawlFolder) -> dict[str, int]:
    """Return how far each collected file may be read. This stands in for a local crawl's committed lengths."""
    return {name: progress.whole for name, progress in load_progress(folder).items()}
