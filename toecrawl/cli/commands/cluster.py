"""The commands for a crawl on a cluster."""

from pathlib import Path
from typing import Annotated

import typer

from toecrawl.cli.commands.root import Group, app


@app.command(rich_help_panel=Group.LARGE_CRAWLS)
def collect(folder: Annotated[Path, typer.Argument(metavar="DIR", hidden=True)]) -> None:
    """Copy a cluster crawl's output from the nodes into its folder.

    The crawl may be running. Run again, it copies only what is new.

    Exit status: 0 done, 1 some shard could not be reached and the others were done, 2 bad usage.
    """
    from toecrawl.cli.collecting import run_collect

    raise typer.Exit(run_collect(folder))
