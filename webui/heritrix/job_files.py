"""Which files of a job's folder a client may read and write. The crawl's state and its secrets are not among them."""

import contextlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from toecrawl.engine.order.types import NAME_PATTERN
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.util.textfile import open_text
from toecrawl.jobs.config.editor_check import JOB_FILE
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.manager.job_store import DOWNLOADS
from toecrawl.webui.heritrix.metadata import HeritrixMetadata

BEANS = "crawler-beans.cxml"
_MAX_BEANS = 4 << 20
_OURS = {"state", "checkpoints", "set-aside", *DOWNLOADS}
# With an extension, so that it cannot take the name of a folder that the crawl will make.
_FILE = rf"(?:{NAME_PATTERN}/)?{NAME_PATTERN}\.\w{{1,10}}"


def is_input(home: Path, path: str) -> bool:
    """Whether the path is a place for a job's own files: in its folder, or in a subfolder that is not the crawl's."""
    parts = path.split("/")
    if not re.fullmatch(_FILE, path) or parts[0].lower() in _OURS or len(path.encode()) > 200:
        return False
    outer, whole = home / parts[0], home / path
    is_in_the_way = whole.is_dir() or (outer != whole and outer.is_file())
    return not (is_in_the_way or outer.is_symlink() or whole.is_symlink())


def write_privately(path: Path, chunks: Iterable[bytes]) -> None:
    """Write a file that only its owner can read, since Heritrix's files hold passwords in the clear."""
    Disk().replace(path, chunks)
    with contextlib.suppress(PermissionError, FileNotFoundError):  # no modes here, or the crawl took an action file
        path.chmod(0o600)


def named_files(home: Path) -> set[str]:
    """crawler-beans.cxml, and the files beside it whose names are in it."""
    if not os.path.isfile(home / BEANS):  # noqa: PTH113 - Path's own raises on a name that is too long
        return set()
    with open_text(home / BEANS) as file:
        words = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", file.read(_MAX_BEANS))}
    words |= {word.rpartition("/")[2] for word in words}  # the import looks there for a path of another machine
    return {BEANS} | {word for word in words - {JOB_FILE} if is_input(home, word) and (home / word).is_file()}


def inputs(folder: CrawlFolder) -> list[str]:
    """The paths of the job's input files that a client may read."""
    paths = {JOB_FILE, BEANS, *HeritrixMetadata.load(folder).uploads}
    return sorted(path for path in paths if is_input(folder.path, path) and (folder.path / path).is_file())
