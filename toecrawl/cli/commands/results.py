"""The commands that turn a crawl into data."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from toecrawl.cli.commands.root import Folder, Group, app

Format = Annotated[
    str | None,
    typer.Option("--format", metavar="csv|jsonl|parquet|sqlite", help="[default: by FILE's suffix, or else csv]"),
]
Duplicates = Annotated[bool, typer.Option("--duplicates", help="Keep the records that are marked as duplicates.")]


@app.command(rich_help_panel=Group.RESULTS)
def extract(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="PATH...", hidden=True)] = None,
    kind: Annotated[
        str | None, typer.Option("--as", metavar="article|posts|product", help="Print this of each page, as one line.")
    ] = None,
    job: Annotated[
        Path | None, typer.Option("--job", metavar="JOB.yaml", help="Or print the items of this job's extract stage.")
    ] = None,
    item: Annotated[str | None, typer.Option(metavar="NAME", help="With --job: only the items of this name.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Share the work across this Ray cluster.")] = None,
) -> None:
    """Extract articles, posts or records from pages on disk.

    It prints JSON lines. A PATH is an HTML file, a WARC file, a folder of them or a crawl folder. Nothing is fetched.

    Exit status: 0 done, 1 some file or page failed and the others were done, 2 bad usage or job file.
    """
    from toecrawl.cli.extracting import run_extract

    raise typer.Exit(run_extract(paths or [], kind, job, item, ray))


@app.command(rich_help_panel=Group.RESULTS)
def export(
    folder: Folder,
    name: Annotated[str, typer.Argument(metavar="NAME", hidden=True)],
    format_name: Format = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write this file instead of stdout.")
    ] = None,
    pass_number: Annotated[
        int | None, typer.Option("--pass", metavar="N", min=1, help="Only the items of this pass.")
    ] = None,
    latest: Annotated[bool, typer.Option("--latest", help="Each record once, as it last was.")] = False,
    duplicates: Duplicates = False,
) -> None:
    """Write a crawl's items as CSV, JSON lines, Parquet or SQLite.

    NAME says which: articles stands for DIR/items/articles.jsonl. The crawl may be running.
    """
    if latest:
        from toecrawl.cli.searching import export_search
        from toecrawl.jobs.output.search.query import Request

        request = Request(kind=name, pass_name=str(pass_number or ""), duplicates=duplicates)
        raise typer.Exit(export_search(folder, request, format_name, output))
    from toecrawl.cli.exporting import run_export

    run_export(folder, name, format_name, output, pass_number, duplicates)


class _SearchCommand(TyperCommand):
    """Takes `-word` for a part of the query, and not for a row of short options."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        takes_value = {name for each in self.params if not getattr(each, "is_flag", True) for name in each.opts}
        for place, (before, word) in enumerate(pairwise(["", *args])):
            if re.match("-[^-]", word) and word not in ("-o", "-h") and before not in takes_value:
                args[place] = f" {word}"
        return super().parse_args(ctx, args)


@app.command(cls=_SearchCommand, rich_help_panel=Group.RESULTS)
def search(
    folder: Folder,
    words: Annotated[list[str] | None, typer.Argument(metavar="QUERY", hidden=True)] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each hit.")] = False,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=10**9, help="Print this many hits.")] = 20,
    site: Annotated[str, typer.Option(metavar="HOST", help="Only this host and its subdomains.")] = "",
    kind: Annotated[str, typer.Option(metavar="NAME", help="Only the items of this name, or pages.")] = "",
    since: Annotated[str, typer.Option(metavar="DATE", help="From this year, month or day on.")] = "",
    until: Annotated[str, typer.Option(metavar="DATE", help="Up to this one.")] = "",
    sort: Annotated[str, typer.Option(metavar="FIELD", help="Lowest first, or with -FIELD highest first.")] = "",
    pass_name: Annotated[
        str, typer.Option("--pass", metavar="N|all", help="[default: each record as it last was]")
    ] = "",
    duplicates: Duplicates = False,
    format_name: Format = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Export all that is found to this file.")
    ] = None,
) -> None:
    """Search a crawl's records or pages by words and fields.

    DIR is a crawl folder, or a folder of them. A crawl that has extracted nothing is searched by its pages' text.

    \b
    toecrawl search DIR '"write-ahead log" recovery -archive'
    toecrawl search DIR 'memory:8GB price<3000 sort:price' -o cheap.csv
    """
    from toecrawl.cli.searching import export_search, run_search
    from toecrawl.jobs.output.search.query import Request

    request = Request(" ".join(words or []), site, kind, since, until, sort, pass_name, duplicates)
    if not (format_name or output):
        raise typer.Exit(run_search(folder, request, limit, as_json))
    raise typer.Exit(export_search(folder, request, format_name or ("jsonl" if as_json else None), output))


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
