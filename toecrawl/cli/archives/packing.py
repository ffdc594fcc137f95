"""`toecrawl index` and `toecrawl pack`."""

import os
from pathlib import Path

from toecrawl.cli.exporting import check_output, draft_in
from toecrawl.cli.messages import FaultWarnings, note
from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.order.units import format_size
from toecrawl.engine.util.text import printable
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.output.archive.captures import open_archive
from toecrawl.jobs.output.archive.extent import crawl_folder, measure
from toecrawl.jobs.output.archive.index import open_index, parse_entry
from toecrawl.jobs.output.archive.wacz import write_wacz


def run_index(path: Path) -> int:
    extent, warnings = measure(crawl_folder(path)), FaultWarnings()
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
    if not (extent := measure(folder)).warcs:
        raise CrawlError(f"{path / 'warcs'} has no WARC files to pack")
    with open_archive(extent, warnings) as archive, draft_in(output.resolve().parent) as draft:
        try:
            with draft.open("wb") as file:
                packed = write_wacz(archive, name, file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(output.resolve())
        except OSError as error:
            what = f"write {output}" if error.filename in (None, str(draft)) else f"read {error.filename}"
            raise CrawlError(f"cannot {what}: {error.strerror}") from None
    if packed.unresolved:
        note(f"warning: {counted(packed.unresolved, 'URL')} will not replay: the WARC files that they revisit are gone")
    contents = f"{counted(packed.pages, 'page')}, {counted(packed.captures, 'capture')}"
    print(printable(f"{output}: {contents}, {format_size(output.stat().st_size)}"))
    return warnings.exit_status
