"""The commands that run a crawl and look into it."""

from pathlib import Path
from typing import Annotated

import typer

from toecrawl.cli.commands.root import Group, app


@app.command(rich_help_panel=Group.CRAWLS)
def crawl(
    targets: Annotated[list[str] | None, typer.Argument(metavar="JOB.yaml | URL", hidden=True)] = None,
    folder: Annotated[
        Path | None, typer.Option("--dir", metavar="DIR", help="The crawl folder.  [default: crawls/NAME]")
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Begin a new pass over the same folder.")] = False,
) -> None:
    """Crawl a job file or some URLs, or resume a crawl.

    \b
    toecrawl crawl URL...      everything in each URL's folder
    toecrawl crawl JOB.yaml    a job; `toecrawl init` writes one to start from
    toecrawl crawl DIR         go on with the crawl in this folder

    Exit status: 0 finished or reached a limit, 1 failed, 2 bad usage or job file, 130 interrupted and resumable.
    """
    from toecrawl.cli.crawling import run_crawl

    raise typer.Exit(run_crawl(targets or [], folder, again))


@app.command(rich_help_panel=Group.CRAWLS)
def why(
    folder: Annotated[Path, typer.Argument(metavar="DIR", hidden=True)],
    url: Annotated[str, typer.Argument(metavar="URL", hidden=True)],
) -> None:
    """Say why a URL was fetched, or why it was not.

    It gives the scope rule, the robots verdict, the queue, the status and the pages that led there. The crawl in DIR
    may be running.
    """
    from toecrawl.cli.why import print_why

    print_why(folder, url)
