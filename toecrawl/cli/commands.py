"""The commands and their options. Each imports what it needs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from toecrawl.engine.version import VERSION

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
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Crawl web sites into WARC archives. Kill a crawl at any moment: run again, it goes on where it was."""


@app.command()
def crawl(
    targets: Annotated[list[str] | None, typer.Argument(metavar="JOB.yaml | URL", hidden=True)] = None,
    folder: Annotated[
        Path | None, typer.Option("--dir", metavar="DIR", help="The crawl folder.  [default: crawls/NAME]")
    ] = None,
) -> None:
    """Crawl a job file or some URLs, or resume a crawl.

    \b
    toecrawl crawl URL...      everything in each URL's folder
    toecrawl crawl JOB.yaml    a job; `toecrawl init` writes one to start from
    toecrawl crawl DIR         go on with the crawl in this folder

    Exit status: 0 finished or reached a limit, 1 failed, 2 bad usage or job file, 130 interrupted and resumable.
    """
    from toecrawl.cli.crawling import run_crawl

    raise typer.Exit(run_crawl(targets or [], folder))


@app.command()
def check(job: Annotated[Path, typer.Argument(metavar="JOB.yaml", hidden=True)]) -> None:
    """Validate a job file, and print its effective settings and chain."""
    from toecrawl.cli.job_files import print_effective_job

    print_effective_job(job)


@app.command()
def init(job: Annotated[Path, typer.Argument(metavar="JOB.yaml", hidden=True)] = Path("job.yaml")) -> None:
    """Write a commented starter job, by default to job.yaml."""
    from toecrawl.cli.job_files import write_starter

    write_starter(job)


@app.command()
def schema() -> None:
    """Print the job file's JSON Schema, for editors."""
    from toecrawl.cli.job_files import print_schema

    print_schema()
