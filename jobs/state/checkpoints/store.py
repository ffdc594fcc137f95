"""The checkpoint store, `checkpoints/`: a folder for each checkpoint, which is named only once it is complete."""

import contextlib
import re
import secrets
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.storage.disk import Disk
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.folder import CrawlFolder, hold_lock
from toecrawl.jobs.state.checkpoints.trees import explained, remove

FORMAT = 1
MANIFEST = "checkpoint.json"
_NAME = re.compile(r"\w[\w.-]{0,49}")
_DRAFT = ".draft-"


class Checkpoint(msgspec.Struct, frozen=True):
    name: str
    number: int
    """A later checkpoint has a higher number, whatever the clock did."""
    made: float
    pass_number: int
    fetched: int
    queued: int
    shards: int
    format: int = FORMAT


def list_checkpoints(folder: CrawlFolder) -> list[Checkpoint]:
    """List the checkpoints, the oldest first. Each takes its name from its folder."""
    found = []
    for manifest in folder.checkpoints.glob(f"[!.]*/{MANIFEST}"):
        with contextlib.suppress(OSError, msgspec.DecodeError):
            stored = msgspec.json.decode(manifest.read_bytes(), type=Checkpoint)
            found.append(msgspec.structs.replace(stored, name=manifest.parent.name))
    return sorted(found, key=lambda checkpoint: checkpoint.number)


def find_checkpoint(folder: CrawlFolder, name: str) -> Checkpoint:
    checkpoints = {checkpoint.name: checkpoint for checkpoint in list_checkpoints(folder)}
    if name in checkpoints:
        return checkpoints[name]
    if _exists(folder, name):
        raise CrawlError(f"the checkpoint {name} is damaged: its {MANIFEST} cannot be read")
    others = f"the latest are: {', '.join(list(checkpoints)[-5:])}" if checkpoints else "it has none at all"
    raise JobError(f"{folder.path} has no checkpoint called {shown(name)}; {others}")


def _exists(folder: CrawlFolder, name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and (folder.checkpoints / name).exists()


def number_and_name(folder: CrawlFolder, name: str) -> tuple[int, str]:
    """Return the next checkpoint's number, and `name` or else a default. Raises JobError for a bad or taken name."""
    number = 1 + max((each.number for each in list_checkpoints(folder)), default=0)
    name = name or f"cp{number:05}-{time.strftime('%Y%m%d%H%M%S', time.gmtime())}"
    if not _NAME.fullmatch(name):
        raise JobError(f"{shown(name)} cannot name a checkpoint: use up to 50 letters, digits, -, _ and .")
    if _exists(folder, name):
        raise JobError(f"there is already a checkpoint called {name}; choose another name, or delete it")
    return number, name


def require_crawl(folder: CrawlFolder) -> None:
    folder.require_state()
    if not folder.has_crawl:
        raise JobError(f"{folder.path} is not a crawl folder, or nothing has been crawled in it yet")


def new_draft(folder: CrawlFolder) -> Path:
    """Return a path for a draft. Whoever next locks the checkpoint store removes what is left there."""
    return folder.checkpoints / f"{_DRAFT}{secrets.token_hex(8)}"


@contextlib.contextmanager
def store_locked(folder: CrawlFolder) -> Iterator[None]:
    require_crawl(folder)
    with hold_lock(folder.state / "checkpoints.lock", f"the checkpoints of {folder.path} are being changed"):
        for draft in folder.checkpoints.glob(f"{_DRAFT}*"):
            with contextlib.suppress(OSError):  # a crawl may still be writing for a caller that was killed
                remove(draft)
        yield


def delete_checkpoint(folder: CrawlFolder, name: str) -> None:
    with explained("delete the checkpoint"), store_locked(folder):
        if not _exists(folder, name):
            find_checkpoint(folder, name)
        draft = new_draft(folder)
        Disk().rename(folder.checkpoints / name, draft)
        Disk().sync_folder(folder.checkpoints)
        remove(draft)
