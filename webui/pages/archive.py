"""A job's Archive page: what is missing, a patch, the WACZ file, and pictures of archived pages."""

import asyncio
import contextlib
import re
from base64 import b64encode
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path

from aiohttp import web

from toecrawl.engine.errors import CrawlError, WrongState
from toecrawl.engine.util.text import printable
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.manager.job_store import Download, NoSuchFile
from toecrawl.jobs.output.archive.completeness import NOUNS, REPORT
from toecrawl.jobs.output.archive.extent import warc_files
from toecrawl.webui.api.handlers import attachment
from toecrawl.webui.archive_tasks import ArchiveTasks
from toecrawl.webui.pages.job import folder_of, job_page, status_of
from toecrawl.webui.pages.paths import job_path
from toecrawl.webui.pages.rendering import see_other

TASKS = web.AppKey("archive_tasks", ArchiveTasks)
routes = web.RouteTableDef()
_MOST_LINES, _MOST_ROWS, _MAX_LINE, _SHOWN_PAGES = 100_000, 200, 4000, 3
_GAP = re.compile(rf"  ({'|'.join(NOUNS.values())}) (\S+) (.*)")
_HEADLINE = re.compile(r"(https?://\S+) (.*)")
_MAY_BE_PATCHED = ("stopped", "finished", "failed")


@dataclass
class _Gap:
    kind: str
    url: str
    cause: str
    pages: list[str] = field(default_factory=list)
    more_pages: int = 0


@dataclass
class _Report:
    """The start of the completeness report."""

    notes: list[str] = field(default_factory=list)
    seeds: list[tuple[str, str, list[_Gap]]] = field(default_factory=list)
    """Each seed, its totals in words, and its gaps."""
    rows: int = 0
    is_cut: bool = False

    def add(self, line: str) -> None:
        gaps = self.seeds[-1][2] if self.seeds else []
        if line.startswith("    on ") and gaps:
            if len(gaps[-1].pages) < _SHOWN_PAGES:
                gaps[-1].pages.append(line.removeprefix("    on "))
            else:
                gaps[-1].more_pages += 1
            return
        self.rows += 1
        if found := _HEADLINE.fullmatch(line):
            self.seeds.append((found[1], found[2], []))
        elif found := _GAP.fullmatch(line):
            gaps.append(_Gap(found[1], found[2], found[3]))
        elif not self.seeds:
            self.notes.append(line)


def _wacz_path(folder: CrawlFolder) -> Path:
    return folder.path / f"{folder.path.resolve().name}.wacz"


def _listed(folder: CrawlFolder, path: Path) -> Download | None:
    with contextlib.suppress(OSError):
        if path.is_file() and not path.is_symlink():
            return Download(str(path.relative_to(folder.path)), path.stat().st_size, path.stat().st_mtime)
    return None


@lru_cache(maxsize=8)
def _read_report(path: Path, modified: float) -> _Report:
    """`modified` keys the cache, since the page asks every second."""
    report = _Report()
    with path.open(errors="replace") as file:
        for number, line in enumerate(file):
            if number == _MOST_LINES or report.rows == _MOST_ROWS:
                report.is_cut = True
                break
            report.add(line[:_MAX_LINE].rstrip("\n"))
    return report


def _files(folder: CrawlFolder) -> dict[str, object]:
    times = [each.modified for path in warc_files(folder) if (each := _listed(folder, path))]
    report_file = _listed(folder, folder.path / REPORT)
    return {
        "report_file": report_file,
        "report": report_file and _read_report(folder.path / REPORT, report_file.modified),
        "wacz": _listed(folder, _wacz_path(folder)),
        "written": max(times, default=0),
    }


@routes.get("/jobs/{name}/archive")
async def archive(request: web.Request) -> web.Response:
    job, folder = await status_of(request), folder_of(request)
    return await job_page(
        *(request, "archive.html", "Archive"),
        **await asyncio.to_thread(_files, folder),
        job=job,
        run=request.app[TASKS].latest.get(folder.path),
        may_patch=job.state in _MAY_BE_PATCHED,
        poll=job_path(job.name, "archive", live=1),
    )


@routes.post("/jobs/{name}/archive/{task:check|render|patch|pack|cancel}")
async def start_task(request: web.Request) -> web.Response:
    job, folder, task = await status_of(request), folder_of(request), request.match_info["task"]
    if task == "patch" and job.state not in _MAY_BE_PATCHED:
        raise WrongState(
            f"cannot patch {job.name}: it is {job.state}" + ("" if job.state == "new" else "; stop it first")
        )
    if task == "cancel":
        await request.app[TASKS].cancel(folder.path)
    else:
        request.app[TASKS].start(folder.path, task)
    return see_other(request, job_path(job.name, "archive"))


@routes.get("/jobs/{name}/archive/wacz")
async def wacz(request: web.Request) -> web.StreamResponse:
    folder = folder_of(request)
    if not _listed(folder, _wacz_path(folder)):
        raise NoSuchFile(f"{folder.path.name} has no WACZ file yet; pack it on its Archive page")
    return attachment(_wacz_path(folder))


@routes.get("/jobs/{name}/archive/picture")
async def picture(request: web.Request) -> web.Response:
    folder, typed = folder_of(request), {name: request.query.get(name, "").strip() for name in ("url", "at")}
    show = partial(job_page, request, "picture.html", "Archive", typed=typed, png="", lines=[], failure="")
    try:
        png, lines = await request.app[TASKS].picture(folder.path, printable(typed["url"]), printable(typed["at"]))
    except CrawlError as error:
        return await show(422, failure=str(error))
    return await show(png=await asyncio.to_thread(lambda: b64encode(png).decode()), lines=lines)
