"""`toecrawl export`."""

import asyncio
import contextlib
import secrets
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from toecrawl.cli.interrupts import on_interrupt, quit_at_once
from toecrawl.cli.messages import note
from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.items.duplicates import Originals
from toecrawl.jobs.output.items.exporting import choose_format, export_to_file, export_to_stream
from toecrawl.jobs.output.items.files import Items, item_file
from toecrawl.jobs.output.search.documents import EVENTS

_THE_CRAWLS_OWN = ("job.yaml", "indexes", "items", "logs", "state", "warcs")


def run_export(
    path: Path, name: str, format_name: str | None, output: Path | None, pass_number: int | None, duplicates: bool
) -> None:
    folder = CrawlFolder(path)
    format_name, output = check_target(format_name, output, [folder])
    if not is_exportable(folder):
        raise JobError(f"{path} is not a crawl folder")
    items = asyncio.run(item_file(folder, name))
    originals = Originals(items)
    write_export(items if duplicates else originals, format_name, pass_number, output)
    if originals.left_out:
        note(f"Left out: {counted(originals.left_out, 'duplicate')}. --duplicates keeps them.")
    if len(originals.passes) > 1 and name not in EVENTS:
        note(f"These are the items of {len(originals.passes)} passes. --latest gives each record once.")


def is_exportable(folder: CrawlFolder) -> bool:
    return folder.has_crawl or (folder.path / "items").is_dir()


def check_target(
    format_name: str | None, output: Path | None, folders: Iterable[CrawlFolder]
) -> tuple[str, Path | None]:
    """Return the format, and the file to write or None for stdout."""
    output = None if output == Path("-") else output
    format_name = choose_format(format_name, output)
    if output:
        for folder in folders:
            check_output(output, folder)
    elif format_name in ("parquet", "sqlite") and sys.stdout.isatty():
        raise JobError(f"{format_name} is not text; name a file with --output")
    return format_name, output


def write_export(items: Items, format_name: str, pass_number: int | None, output: Path | None) -> None:
    try:
        if output and (output.is_file() or not output.exists()):
            with draft_in(output.resolve().parent) as draft:
                export_to_file(items, format_name, pass_number, output.resolve(), draft)
        else:  # a pipe or a device must not be replaced
            stream = output.open("wb") if output else open(1, "wb", closefd=False)  # noqa: SIM115
            with stream, draft_in(Path(tempfile.gettempdir())) as draft:
                export_to_stream(items, format_name, pass_number, stream, draft)
    except BrokenPipeError:
        pass  # the reader has all that it wants
    except OSError as error:
        is_source = Path(error.filename or "").match("items/*.jsonl")
        what = f"read {error.filename}" if is_source else f"write {output or 'to stdout'}"
        raise CrawlError(f"cannot {what}: {error.strerror or error}") from None


def check_output(output: Path, folder: CrawlFolder) -> None:
    if output.is_dir():
        raise JobError(f"{output} is a folder; name a file")
    if any(output.resolve().is_relative_to((folder.path / own).resolve()) for own in _THE_CRAWLS_OWN):
        raise JobError(f"{output} is among the crawl's own files; choose another place")
    # SQLite would apply the old database's log to the new one.
    if any(Path(f"{output}{ending}").exists() for ending in ("-wal", "-journal")):
        raise JobError(f"{output} is open in another program; close it, or choose another name")


@contextlib.contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """Yield a free path for a temporary file, which is removed afterwards, also on Ctrl-C."""
    draft = folder / f".toecrawl-{secrets.token_hex(8)}.tmp"
    on_interrupt(lambda: draft.unlink(missing_ok=True), quit_at_once)
    try:
        yield draft
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
