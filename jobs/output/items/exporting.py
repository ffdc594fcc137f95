"""Writes items in one of the formats, to a stream or to a file."""

import importlib.util
import os
import shutil
from pathlib import Path
from typing import BinaryIO, Literal, get_args

from toecrawl.engine.errors import JobError
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.output.items.files import Items
from toecrawl.jobs.output.items.to_csv import write_csv
from toecrawl.jobs.output.items.to_sqlite import write_sqlite

Format = Literal["csv", "jsonl", "parquet", "sqlite"]
FORMATS: tuple[str, ...] = get_args(Format)
_SUFFIXES = {**{f".{name}": name for name in FORMATS}, ".ndjson": "jsonl", ".db": "sqlite", ".sqlite3": "sqlite"}


def usable_formats() -> list[str]:
    return [name for name in FORMATS if name != "parquet" or importlib.util.find_spec("pyarrow")]


def choose_format(given: str | None, output: Path | None) -> str:
    choices = f"{', '.join(FORMATS[:-1])} or {FORMATS[-1]}"
    implied = _SUFFIXES.get(output.suffix.lower()) if output else "csv"
    name = implied if given is None else given.lower()
    if name is None:
        raise JobError(f"the name {output} does not tell its format; add --format {choices}")
    if name not in FORMATS:
        raise JobError(f"--format takes {choices} (found {shown(given)})")
    if name not in usable_formats():
        raise JobError("parquet needs a package that is not installed; run: pip install 'toecrawl[parquet]'")
    return name


def export_to_stream(items: Items, format_name: str, pass_number: int | None, out: BinaryIO, draft: Path) -> None:
    """Write the items to `out`. SQLite cannot be streamed, so it is built under the free name `draft` first."""
    if format_name == "csv":
        write_csv(items, pass_number, out)
    elif format_name == "jsonl":
        for line, _ in items.read(pass_number):
            out.write(line.removeprefix(b"\xef\xbb\xbf").rstrip() + b"\n")
    elif format_name == "parquet":
        from toecrawl.jobs.output.items.to_parquet import write_parquet

        write_parquet(items, pass_number, out)
    else:
        draft.touch(0o600, exist_ok=False)
        write_sqlite(items, pass_number, draft)
        with draft.open("rb") as database:
            draft.unlink()
            shutil.copyfileobj(database, out)
    out.flush()


def export_to_file(items: Items, format_name: str, pass_number: int | None, path: Path, draft: Path) -> None:
    """Write the items to the new file `draft`, which then takes the place of `path`."""
    with draft.open("xb") as out:
        if path.exists():
            shutil.copymode(path, draft)
        if format_name == "sqlite":
            write_sqlite(items, pass_number, draft)
        else:
            export_to_stream(items, format_name, pass_number, out, draft)
        os.fsync(out.fileno())
    draft.replace(path)
