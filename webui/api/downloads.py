"""Downloads that are no one file on disk: the WARC files that a killed crawl left open, and files joined into one."""

import asyncio
import contextlib
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

from aiohttp import hdrs, web

from toecrawl.engine.storage.logs import CRAWL_LOG, SCOPE_LOG
from toecrawl.engine.storage.recovery import OPEN
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.manager.job_store import Download, NoSuchFile
from toecrawl.jobs.manager.manager import JobManager
from toecrawl.jobs.output.archive.extent import CommittedFile, measure, open_part, warc_files
from toecrawl.jobs.output.shard_files import joined_log
from toecrawl.webui.api.routing import BYTES

ALL_WARCS = "joined/all.warc.gz"
JOINED_LOGS = {"joined/crawl.log": CRAWL_LOG, "joined/scope.log": SCOPE_LOG}
_PIECE = 1 << 20


def attachment_headers(filename: str) -> dict[str, str]:
    plain = re.sub(r"[^A-Za-z0-9._-]", "_", filename)
    disposition = f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(filename, safe='', errors='replace')}"
    return {hdrs.CONTENT_TYPE: BYTES, hdrs.CONTENT_DISPOSITION: disposition}


class Streamed(web.StreamResponse):
    """A response whose pieces are read in a thread, as the client takes them."""

    def __init__(self, pieces: Iterator[bytes], headers: dict[str, str]) -> None:
        super().__init__(headers=headers)
        self._pieces = pieces

    async def prepare(self, request: web.BaseRequest) -> None:
        try:
            await super().prepare(request)
            while request.method != hdrs.METH_HEAD and (piece := await asyncio.to_thread(next, self._pieces, b"")):
                await self.write(piece)
        except OSError as error:
            # The connection is dropped, so that half a file cannot pass for a whole one.
            if request.transport:
                request.transport.abort()
            raise ConnectionResetError from error


def _bytes_of(parts: Iterable[CommittedFile]) -> Iterator[bytes]:
    for part in parts:
        with open_part(part.path) as file:
            while (left := part.length - file.tell()) > 0:
                if not (piece := file.read(min(left, _PIECE))):
                    raise OSError(f"{part.path} has become shorter")
                yield piece


def _warc_response(parts: list[CommittedFile], filename: str) -> Streamed:
    response = Streamed(_bytes_of(parts), attachment_headers(filename))
    response.content_length = sum(part.length for part in parts)
    return response


def _is_a_link(path: Path) -> bool:
    return path.is_symlink() or path.parent.is_symlink()


def _committed_warcs(folder: CrawlFolder) -> list[CommittedFile]:
    return [part for part in measure(folder).warcs if not _is_a_link(part.path)]


@lru_cache(maxsize=16)
def _warcs_at_rest(folder: CrawlFolder, version: object) -> list[CommittedFile]:
    """`version` keys the cache, since measuring opens the database and the page asks every second."""
    return _committed_warcs(folder)


def _left_open(folder: CrawlFolder) -> dict[Download, CommittedFile]:
    """The committed part of each WARC file that a killed crawl left open, under its future name."""
    with contextlib.suppress(OSError):  # a crawl has just begun, and closed it
        times = {path: path.stat().st_mtime for path in warc_files(folder) if path.suffix == OPEN}
        if times and not folder.is_locked():
            parts = [part for part in _warcs_at_rest(folder, tuple(times.items())) if part.path in times]
            return {Download(f"warcs/{part.path.stem}", part.length, times[part.path]): part for part in parts}
    return {}


async def all_downloads(manager: JobManager, name: str) -> list[Download]:
    folder = CrawlFolder(manager.folder(name))
    files = await asyncio.to_thread(lambda: [*manager.downloads(name), *_left_open(folder)])
    warcs = sorted((file for file in files if file.path.startswith("warcs/")), key=lambda file: file.path)
    return warcs + [file for file in files if not file.path.startswith("warcs/")]


def assembled(folder: CrawlFolder, path: str) -> web.StreamResponse:
    """The download at `path`, which is none of the job's closed files. It blocks."""
    name = folder.path.name
    if path == ALL_WARCS and (parts := _committed_warcs(folder)):
        return _warc_response(parts, f"{name}.warc.gz")
    if path in JOINED_LOGS and (logs := [log for log in folder.parts_of(JOINED_LOGS[path]) if not _is_a_link(log)]):
        return Streamed(joined_log(logs), attachment_headers(Path(path).name))
    for download, part in _left_open(folder).items():
        if download.path == path:
            return _warc_response([part], part.path.stem)
    raise NoSuchFile(f"{name} has no file {shown(path)}")
