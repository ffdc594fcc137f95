"""The commands that turn a crawl into data."""

from pathlib import Path
from typing import Annotated

import typer

from toecrawl.cli.commands.root import Group, app


@app.command(rich_help_panel=Group.RESULTS)
def extract(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="PATH...", hidden=True)] = None,
    kind: Annotated[
        str | None, typer.Option("--as", metavar="article|posts", help="Print this of each page, as one line.")
    ] = None,
    job: Annotated[
        Path | None, typer.Option("--job", metavar="JOB.yaml", help="Or print the items of this job's extract stage.")
    ] = None,
    item: Annotated[str | None, typer.Option(metavar="NAME", help="With --job: only the items of this name.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Share the work across this Ray cluster.")] = None,
) -> None:
    """Print articles, posts or a job's items as JSON lines, from pages on disk.

    A PATH is an HTML file, a WARC file, a folder of them or a crawl folder. Nothing is fetched.

    Exit status: 0 done, 1 some file or page failed and the others were done, 2 bad usage or job file.
    """
    from toecrawl.cli.extracting import run_extract

    raise typer.Exit(run_extract(paths or [], kind, job, item, ray))


@app.command(rich_help_panel=Group.RESULTS)
def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", hidden=True)],
    name: Annotated[str, typer.Argument(metavar="NAME", hidden=True)],
    format_name: Annotated[
        str | None,
        typer.Option("--format", metavar="csv|jsonl|parquet|sqlite", help="[default: by FILE's suffix, or else csv]"),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write this file instead of stdout.")
    ] = None,
    pass_number: Annotated[
        int | None, typer.Option("--pass", metavar="N", min=1, help="Only the items of this pass.")
    ] = None,
) -> None:
    """Write a crawl's items called NAME as a table. The crawl may be running."""
    from toecrawl.cli.exporting import run_export

    run_export(folder, name, format_name, output, pass_number)


@app.command(rich_help_panel=Group.RESULTS)
def rank(folder: Annotated[Path, typer.Argument(metavar="DIR", hidden=True)]) -> None:
    """Compute PageRank for the pages and hosts of a crawl that has recorded its link graph."""
    from toecrawl.cli.ranking import print_ranks

    print_ranks(folder)
