"""The job store: the folder that holds the jobs, with their job files, uploads and downloads."""

import contextlib
import os
import re
import secrets
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from toecrawl.engine.errors import JobError
from toecrawl.engine.order.types import NAME_PATTERN
from toecrawl.engine.storage.disk import Disk
from toecrawl.jobs.config.editor_check import JOB_FILE
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.manager.inputs import inputs_of

Uploads = Mapping[str, bytes]
DOWNLOADS = ("warcs", "logs", "reports", "items")
_DRAFT = ".draft-"


class NoSuchJob(LookupError):
    pass


class NoSuchFile(LookupError):
    pass


@dataclass(frozen=True)
class Download:
    path: str
    """Within the crawl folder, such as `logs/crawl.log`."""
    size: int
    modified: float


def _is_name(text: str) -> bool:
    return bool(re.fullmatch(NAME_PATTERN, text)) and len(text.encode()) <= 200


def check_name(text: str, what: str = "a job's name") -> None:
    if not _is_name(text):
        raise JobError(f"{what} must be up to 100 letters, digits, dots, dashes and underscores (found {shown(text)})")


class JobStore:
    def __init__(self, root: Path) -> None:
        self.root = root

    def names(self) -> list[str]:
        # The manager asks every second, so this and `has` do without pathlib, which costs more than the disk does.
        with os.scandir(self.root) as entries:
            return sorted(entry.name for entry in entries if not entry.is_symlink() and self._has_job_file(entry.name))

    def has(self, name: str) -> bool:
        return self._has_job_file(name) and not os.path.islink(f"{self.root}/{name}")  # noqa: PTH114

    def _has_job_file(self, name: str) -> bool:
        return _is_name(name) and os.path.isfile(f"{self.root}/{name}/{JOB_FILE}")  # noqa: PTH113

    def find(self, name: str) -> CrawlFolder | None:
        return CrawlFolder(self.root / name) if self.has(name) else None

    def folder(self, name: str) -> CrawlFolder:
        if not self.has(name):
            raise NoSuchJob(f"there is no job called {shown(name)}")
        return CrawlFolder(self.root / name)

    def sweep(self) -> None:
        """Remove what a killed manager left half made or half deleted."""
        for path in self.root.glob(_DRAFT + "*"):
            shutil.rmtree(path, ignore_errors=True)

    def _new_draft(self) -> Path:
        return self.root / (_DRAFT + secrets.token_hex(8))

    @contextlib.contextmanager
    def draft(self, name: str, text: str, uploads: Uploads) -> Iterator[CrawlFolder]:
        """A folder beside the job's that looks as the job's would after the change, to check the change in."""
        for upload in uploads:
            check_name(upload, "an uploaded file's name")
        draft, disk = CrawlFolder(self._new_draft()), Disk()
        try:
            disk.replace(draft.job_file, [text.encode()])
            for upload, content in uploads.items():
                disk.replace(draft.files / upload, [content])
            if self.has(name):
                _link_missing(self.root / name, draft.path)
                if uploads and (self.root / name / draft.files.name).is_dir():
                    _link_missing(self.root / name / draft.files.name, draft.files)
            yield draft
        finally:
            shutil.rmtree(draft.path, ignore_errors=True)

    def adopt(self, name: str, draft: CrawlFolder, uploads: Uploads) -> None:
        """Move a checked draft into place, as a new job or over the files of an existing one."""
        disk, folder = Disk(), CrawlFolder(self.root / name)
        if not self.has(name):
            disk.make_folder(draft.state)
            self._move_in(draft.path, name)
            return
        for upload in uploads:
            disk.make_folder(folder.files)
            disk.rename(draft.files / upload, folder.files / upload)
            disk.sync_folder(folder.files)
        disk.rename(draft.job_file, folder.job_file)
        disk.sync_folder(folder.path)

    def _move_in(self, path: Path, name: str) -> None:
        if os.path.lexists(self.root / name):
            raise JobError(f"{name} is taken by something in {self.root}; choose another name")
        path.rename(self.root / name)
        Disk().sync_folder(self.root)

    def copy(self, source: CrawlFolder, name: str, text: str) -> None:
        """Copy a job and its input files, without what it has crawled."""
        with self.draft("", text, {}) as draft:
            for path in inputs_of(source, text):
                target = draft.path / path.relative_to(source.path)
                target.parent.mkdir(parents=True, exist_ok=True)
                if path.is_dir():
                    shutil.copytree(path, target, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
                else:
                    shutil.copy(path, target)
            draft.state.mkdir()
            self._move_in(draft.path, name)

    def set_aside(self, folder: CrawlFolder) -> Path:
        """Take a job out of the store at once, by renaming it. Returns the new path, which can be deleted later."""
        return folder.path.rename(self._new_draft())

    def downloads(self, name: str) -> list[Download]:
        """The job's output files. A WARC file that is still open is not offered."""
        home, found = self.folder(name).path, []
        for kind in DOWNLOADS:
            for path in [] if (home / kind).is_symlink() else sorted((home / kind).glob("[!.]*"), key=_in_order):
                with contextlib.suppress(OSError):
                    if path.is_file() and not path.is_symlink() and path.suffix != ".open":
                        found.append(Download(f"{kind}/{path.name}", path.stat().st_size, path.stat().st_mtime))
        return found

    def download(self, name: str, path: str) -> Path:
        if path not in {download.path for download in self.downloads(name)}:
            raise NoSuchFile(f"{name} has no file {shown(path)}")
        return self.root / name / path


def _in_order(path: Path) -> list[str]:
    """A sort key that gives `crawl.log`, `crawl-2.log`, `crawl-10.log`."""
    stem, _, suffix = path.name.partition(".")
    return [re.sub("[0-9]+", lambda digits: digits[0].zfill(20), stem), suffix]


def _link_missing(source: Path, target: Path) -> None:
    for path in source.iterdir():
        if not (target / path.name).exists():
            (target / path.name).symlink_to(path.absolute())
