"""`toecrawl reshard`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from toecrawl.cli.commands.root import Group, app


@app.command(rich_help_panel=Group.LARGE_CRAWLS)
def reshard(
    folder: Annotated[Path, typer.Argument(metavar="DIR", hidden=True)],
    count: Annotated[int, typer.Argument(metavar="N", hidden=True)],
) -> None:
    """Change the number of processes of a stopped crawl.

    It divides the crawl's state into N shards, and sets `processes` in DIR/job.yaml. Meanwhile it needs room for a
    second copy of DIR/state. If it is interrupted, nothing is lost: run it again.
    """
    from toecrawl.engine.util.text import printable
    from toecrawl.jobs.config.problems import counted
    from toecrawl.jobs.distributed.reshard.reshard import reshard as change_shards

    done = change_shards(folder, count)
    for note in done.notes:
        print(printable(f"warning: {note}"), file=sys.stderr)
    shards = counted(count, "shard")
    if done.before == count:
        print(printable(f"{folder} already has {shards}."))
    else:
        print(printable(f"{folder} now has {shards} instead of {done.before}. To go on: toecrawl crawl {folder}"))
