"""The `toecrawl` command. Each command imports what it needs, so that `--help` is quick."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.text import printable
from toecrawl.engine.version import VERSION

FAILED, BAD_USAGE, INTERRUPTED = 1, 2, 130

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"toecrawl {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Crawl web sites into WARC archives. Kill a crawl at any moment: run again, it goes on where it was."""


@app.command()
def crawl(
    targets: Annotated[
        list[str] | None, typer.Argument(metavar="JOB.yaml | URL... | DIR", help="What to crawl.", show_default=False)
    ] = None,
    folder: Annotated[
        Path | None, typer.Option("--dir", metavar="DIR", help="The crawl folder.  [default: crawls/NAME]")
    ] = None,
) -> None:
    """Crawl a job file or some URLs, or resume a crawl.

    Exit status: 0 finished or reached a limit, 1 failed, 2 bad usage or job file, 130 interrupted and resumable.
    """
    from toecrawl.cli.crawling import run_crawl

    raise typer.Exit(run_crawl(targets or [], folder))


@app.command()
def check(job: Annotated[Path, typer.Argument(metavar="JOB.yaml")]) -> None:
    """Validate a job file, and print its effective settings and chain."""
    from toecrawl.cli.job_files import print_effective_job

    print_effective_job(job)


@app.command()
def init(job: Annotated[Path, typer.Argument(metavar="[JOB.yaml]")] = Path("job.yaml")) -> None:
    """Write a commented starter job."""
    from toecrawl.cli.job_files import write_starter

    write_starter(job)


@app.command()
def schema() -> None:
    """Print the job file's JSON Schema, for editors."""
    from toecrawl.cli.job_files import print_schema

    print_schema()


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="toecrawl")
    except (JobError, CrawlError) as error:
        for line in str(error).split("\n"):
            print(f"error: {printable(line)}", file=sys.stderr)
        sys.exit(BAD_USAGE if isinstance(error, JobError) else FAILED)
