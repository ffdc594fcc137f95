"""`toecrawl replay`, and the browser's part of `completeness --render`."""

import asyncio
import contextlib
import os
import sys
import time
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from toecrawl.cli.archives.reading import measured, time_digits
from toecrawl.cli.exporting import check_output, draft_in
from toecrawl.cli.messages import FaultWarnings, note, show_messages
from toecrawl.cli.progress import PLAIN_EVERY
from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.order.browser import BrowserOrder
from toecrawl.engine.status import describe
from toecrawl.engine.util.text import printable
from toecrawl.engine.web.urls import parse_seed
from toecrawl.jobs.config.job import load_job
from toecrawl.jobs.config.problems import counted, shown
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.launch.replay.answers import Answers
from toecrawl.jobs.launch.replay.headless import Replayed, take_picture
from toecrawl.jobs.launch.replay.lookup import Lookup
from toecrawl.jobs.launch.replay.sample import choose_pages, load_pages
from toecrawl.jobs.launch.replay.window import browse
from toecrawl.jobs.output.archive.captures import Archive, NotInArchive, open_archive
from toecrawl.jobs.output.archive.extent import Extent, crawl_folder
from toecrawl.jobs.output.archive.pages import first_seed
from toecrawl.jobs.output.archive.unanswered import REPLAY_REPORT, Unanswered, write_unanswered
from toecrawl.processors.fetch.browser.chromium import Chromium
from toecrawl.processors.fetch.browser.executable import NoBrowser, find_executable

_SHOWN = 20


def _browser_of(folder: CrawlFolder) -> tuple[str, BrowserOrder]:
    """The browser's program and limits: the job's, if that can be read."""
    order = BrowserOrder()
    with contextlib.suppress(JobError, OSError):
        order = load_job(folder.job_file).order.browser
    try:
        return find_executable(order.executable, folder.path), order
    except NoBrowser as error:
        raise CrawlError(str(error)) from None


def _address(archive: Archive, typed: str | None, until: str) -> str:
    """The URL to open, as the archive spells it. Raises NotInArchive if it has no capture up to that time."""
    text = first_seed(archive) if typed is None else typed.encode(errors="replace").decode()
    try:
        url = parse_seed(text)
    except ValueError as error:
        raise JobError(f"{shown(text)} is {error}") from None
    entry = archive.find(url, until)
    if entry.method:
        raise NotInArchive(f"{url} is archived only as the answer to a {entry.method}; `toecrawl cat` prints it")
    _, mark, fragment = text.strip().partition("#")
    return entry.url + mark + fragment


def _request_line(method: str, url: str, cause: str) -> str:
    return f"{'' if method == 'GET' else method + ' '}{url}: {cause}"


def _cut_line(page: Replayed) -> str:
    return f"{page.url} was not loaded to its end ({', '.join(f'renderCut:{cut}' for cut in page.cuts)})"


async def _show_window(executable: str, answers: Answers, url: str) -> None:
    @lru_cache(10_000)  # so each is said once
    def on_lack(method: str, url: str, cause: str) -> None:
        note(_request_line(method, url, cause))

    browser = await Chromium.start(executable, is_shown=True)
    try:
        if os.geteuid() == 0:
            note("warning: the browser runs without its sandbox, since toecrawl runs as root")
        note(f"replaying {url}; close the window to end")
        await browse(browser, answers, url, on_lack)
    finally:
        await browser.close()


def _save_picture(page: Replayed, output: Path) -> None:
    lacks = [_request_line(*request, cause) for request, cause in page.unanswered.items()]
    if page.screenshot is None or page.capture is None:
        if "refused" not in page.cuts:
            raise CrawlError(f"no picture could be taken: {_cut_line(page) if page.cuts else 'the page hangs'}")
        if lacks:
            raise CrawlError(f"{page.url} cannot be shown: {lacks[-1]}")
        raise CrawlError(f"the browser shows no page for {page.url}; `toecrawl cat --headers` prints its capture")
    with draft_in(output.resolve().parent) as draft:
        try:
            draft.write_bytes(page.screenshot)
            draft.replace(output.resolve())
        except OSError as error:
            raise CrawlError(f"cannot write {output}: {error.strerror}") from None
    if page.cuts:
        note(f"warning: {_cut_line(page)}")
    when, status = datetime.strptime(page.capture.time, "%Y%m%d%H%M%S"), int(page.capture.status or 200)
    error_page = f" ({describe(status)})" if status >= 400 else ""
    print(printable(f"{output}: {page.capture.url} of {when} UTC{error_page}"))
    if lacks:
        print(f"The archive could not answer {counted(len(lacks), 'request')}:")
        print(*(f"  {printable(line)}" for line in lacks), sep="\n")


def run_replay(path: Path, typed: str | None, at: str | None, screenshot: Path | None) -> int:
    folder, until, warnings = crawl_folder(path), "" if at is None else time_digits(at), FaultWarnings()
    if screenshot:
        check_output(screenshot, folder)
        if screenshot == Path("-") or (screenshot.exists() and not screenshot.is_file()):
            raise JobError(f"{screenshot} is not a file; name one, such as page.png")
    elif sys.platform != "darwin" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise JobError("there is no display for a window; give --screenshot FILE to take a picture instead")
    show_messages()
    executable, order = _browser_of(folder)
    with open_archive(measured(folder), warnings) as archive:
        url, answers = _address(archive, typed, until), Answers(Lookup(archive, until))
        if screenshot:
            _save_picture(asyncio.run(take_picture(executable, answers, url, order)), screenshot)
        else:
            asyncio.run(_show_window(executable, answers, url))
    return warnings.exit_status


async def _load_all(folder: CrawlFolder, archive: Archive, urls: list[str]) -> list[Replayed]:
    executable, order = _browser_of(folder)
    pages, said_at = [], time.monotonic()
    async for page in load_pages(executable, archive, urls, order):
        pages.append(page)
        if time.monotonic() - said_at > PLAIN_EVERY:
            note(f"loaded {len(pages):,} of {counted(len(urls), 'page')} so far")
            said_at = time.monotonic()
    return pages


def render_sample(extent: Extent, size: int) -> None:
    """Load a sample of pages from the archive. Print and store the requests that it could not answer."""
    show_messages()
    with open_archive(extent, lambda *fault: None) as archive:  # the search for gaps reports them
        urls, total = choose_pages(archive, size)
        pages = asyncio.run(_load_all(extent.folder, archive, urls))
    found = [Unanswered(*request, page.url, cause) for page in pages for request, cause in page.unanswered.items()]
    write_unanswered(extent.folder, found)
    distinct = list(dict.fromkeys(_request_line(each.method, each.url, each.cause) for each in found))
    outcome = f"could not answer {counted(len(distinct), 'request')}" if distinct else "answered every request"
    lines = [f"Loaded {len(pages):,} of {counted(total, 'page')} in the browser: the archive {outcome}."]
    lines += [f"  {line}" for line in distinct[:_SHOWN]]
    if len(distinct) > _SHOWN:
        lines.append(f"  and {len(distinct) - _SHOWN:,} more, in {extent.folder.path / REPLAY_REPORT}")
    lines += [f"Not known in full: {_cut_line(page)}." for page in pages if page.cuts]
    if any(each.method == "GET" for each in found):
        lines.append(
            f"`toecrawl patch {extent.folder.path}` fetches them. Then render again: scripts may ask for more."
        )
    if any(each.method != "GET" for each in found):
        lines.append("A patch sends no POST. To archive those, set browser.mode to always, and crawl --again.")
    print(*map(printable, lines), sep="\n")
