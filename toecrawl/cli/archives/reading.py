"""`toecrawl cat`, `index` and `pack`, which read an archive through its index."""

import contextlib
import os
import re
import sys
from datetime import datetime
from pathlib import Path

from toecrawl.cli.exporting import check_output, draft_in
from toecrawl.cli.messages import FaultWarnings, note
from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.order.units import format_size
from toecrawl.engine.status import describe
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.util.text import printable
from toecrawl.engine.warc.renderings import DOM, SCREENSHOT
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.published import published_file
from toecrawl.engine.web.urls import parse_route, parse_seed
from toecrawl.jobs.config.problems import counted, shown
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.archive.captures import open_archive
from toecrawl.jobs.output.archive.extent import Extent, crawl_folder, measure
from toecrawl.jobs.output.archive.index import digits_of, open_index, parse_entry
from toecrawl.jobs.output.archive.remedies import Remedies
from toecrawl.jobs.output.archive.wacz import write_wacz
from toecrawl.jobs.state.snapshots import read_snapshot

_TIME = re.compile(r"\d{4}(-?\d\d(-?\d\d([T ]?\d\d(:?\d\d(:?\d\d(\.\d+|\d{3})?)?)?Z?)?)?)?", re.ASCII)
_EARLIEST = "00000101000000"


def measured(folder: CrawlFolder) -> Extent:
    """The folder's extent, with a warning if its state is damaged."""
    extent = measure(folder)
    if extent.damage:
        note(f"warning: the archive is read without the crawl's state: {extent.damage}")
    return extent


def time_digits(text: str) -> str:
    digits = digits_of(text)[:14]
    with contextlib.suppress(ValueError):
        if _TIME.fullmatch(text) and datetime.strptime(digits + _EARLIEST[len(digits) :], "%Y%m%d%H%M%S"):
            return digits
    raise JobError(f"--at {shown(text)} is not a UTC time such as 2026-03-01, 2026-03-01T07:30 or 20260301073000")


def _show_on_a_terminal(url: str, head: bytes, response: Capture) -> None:
    """Print a capture in the terminal's own charset, with its control characters escaped."""
    page = CrawlURI(url)
    page.receive(response)
    is_binary = "\0" in page.text[:1024] or page.content_type.startswith(("audio/", "video/", "application/pdf"))
    for line in (head.decode(errors="replace") + ("" if is_binary else page.text)).splitlines():
        print(re.sub(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]", lambda control: printable(control[0]), line))
    if is_binary:
        note("the body is not text, so it is not shown; save it with > FILE")


def print_capture(path: Path, typed: str, with_headers: bool, at: str | None) -> None:
    folder, until = crawl_folder(path), "" if at is None else time_digits(at)
    prefix = next(filter(typed.startswith, (DOM, SCREENSHOT)), "")
    try:
        text = typed.removeprefix(prefix).encode(errors="replace").decode()
        url = prefix + parse_route(text) if prefix else parse_seed(text)
    except ValueError as error:
        raise JobError(f"{shown(typed)} is {error}") from None
    with open_archive(measured(folder), FaultWarnings()) as archive:
        entry = archive.find(url, until)
        response = archive.response(entry)
        head = archive.head(entry) if with_headers else b""
    if entry.method:
        note(f"this is the answer to a {entry.method}, which the index has as {entry.key}")
    elif entry.url != url:
        note(f"this is the capture of {entry.url}")
    if response.status != 200:
        note(f"the answer was {describe(response.status, response.headers.get('Location', ''))}")
    if response.truncated:
        note("the body was cut short when it was fetched")
    with contextlib.suppress(BrokenPipeError):  # the reader has all that it wants
        if sys.stdout.isatty():
            _show_on_a_terminal(entry.url.removeprefix(prefix), head, response)
        else:
            with open(1, "wb", closefd=False) as stdout:
                stdout.write(head)
                published = published_file(entry.url, response.headers, lambda: response.payload)
                stdout.writelines(published or response.content())


def run_index(path: Path) -> int:
    extent, warnings = measured(crawl_folder(path)), FaultWarnings()
    with open_index(extent, warnings) as index:
        captures = counted(sum(1 for _ in map(parse_entry, index.lines())), "capture")
        print(printable(f"{index.path}: {captures} in {counted(len(extent.warcs), 'WARC file')}"))
    return warnings.exit_status


def run_pack(path: Path, output: Path | None) -> int:
    folder, name, warnings = crawl_folder(path), path.resolve().name, FaultWarnings()
    output = output or path / f"{name}.wacz"
    check_output(output, folder)
    if output == Path("-") or (output.exists() and not output.is_file()):
        raise JobError(f"{output} is not a file; a WACZ cannot be written to a pipe or a device")
    if not (extent := measured(folder)).warcs:
        raise CrawlError(f"{path / 'warcs'} has no WARC files to pack")
    with open_archive(extent, warnings) as archive, draft_in(output.resolve().parent) as draft:
        try:
            with draft.open("wb") as file:
                packed = write_wacz(archive, name, file, draft.parent)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(output.resolve())
        except OSError as error:
            what = f"write {output}" if error.filename in (None, str(draft)) else f"read {error.filename}"
            raise CrawlError(f"cannot {what}: {error.strerror}") from None
    if packed.unresolved:
        note(f"warning: {counted(packed.unresolved, 'URL')} will not replay: the WARC files that they revisit are gone")
    if packed.garbled:
        note(
            f"warning: ReplayWeb.page will garble {counted(packed.garbled, 'capture')} sent as deflate or zstd; "
            "`toecrawl replay` shows them, and a new pass asks for gzip"
        )
    if (totals := read_snapshot(folder).totals).queued:
        queued, advice = counted(totals.queued, "URL"), Remedies(folder).for_the_queue(totals)
        note(f"warning: this is a partial crawl, with {queued} still queued. {advice}")
    copies = f" (and {packed.copies:,} not listed, as copies)" if packed.copies else ""
    contents = f"{counted(packed.pages, 'page')}{copies}, {counted(packed.captures, 'capture')}"
    print(printable(f"{output}: {contents}, {format_size(output.stat().st_size)}"))
    return warnings.exit_status
