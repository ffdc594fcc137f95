"""The commands that turn a crawl into data."""

from pathlib import Path
from typing import Annotated

import typer

from toecrawl.cli.commands.root import Folder, Group, app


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
    """Extract articles, posts or fields from pages on disk.

    It prints JSON lines. A PATH is an HTML file, a WARC file, a folder of them or a crawl folder. Nothing is fetched.

    Exit status: 0 done, 1 some file or page failed and the others were done, 2 bad usage or job file.
    """
    from toecrawl.cli.extracting import run_extract

    raise typer.Exit(run_extract(paths or [], kind, job, item, ray))


@app.command(rich_help_panel=Group.RESULTS)
def export(
    folder: Folder,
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
    """Write a crawl's items as CSV, JSON lines, Parquet or SQLite.

    NAME says which: articles stands for DIR/items/articles.jsonl. The crawl may be running.
    """
    from toecrawl.cli.exporting import run_export

    run_export(folder, name, format_name, output, pass_number)


@app.command(rich_help_panel=Group.RESULTS)
def learn(
    pages: Annotated[list[Path], typer.Argument(metavar="PAGE...", hidden=True)],
    example: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A field, and its value on one of the pages. It may be repeated."),
    ] = None,
) -> None:
    """Learn from saved pages how to extract their fields.

    Give three to five pages of one kind. It prints a template for the fields processor, to paste into a job.
    """
    from toecrawl.cli.learning import print_template

    print_template(pages, example or [])


@app.command(rich_help_panel=Group.RESULTS)
def rank(folder: Folder) -> None:
    """Compute PageRank for a crawl's pages and hosts.

    The crawl's job must have link_graph among its processors.
    """
    from toecrawl.cli.ranking import print_ranks

    print_ranks(folder)
