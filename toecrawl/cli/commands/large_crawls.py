"""The commands that plan a large crawl, reshard it and collect it from a cluster."""

from typing import Annotated

import typer

from toecrawl.cli.commands.root import Folder, Group, app


@app.command(rich_help_panel=Group.LARGE_CRAWLS)
def collect(folder: Folder) -> None:
    """Copy a cluster crawl's output from the nodes into its folder.

    The crawl may be running. Run again, it copies only what is new.

    Exit status: 0 done, 1 some shard could not be reached and the others were done, 2 bad usage.
    """
    from toecrawl.cli.collecting import run_collect

    raise typer.Exit(run_collect(folder))


@app.command(rich_help_panel=Group.LARGE_CRAWLS)
def plan(
    urls: Annotated[str, typer.Option(metavar="N", help="How many URLs the crawl will find, such as 1e9.")],
    memory: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="What the filter may take on each machine.  [default: half of this one's]"),
    ] = None,
    machines: Annotated[int, typer.Option(metavar="N", min=1, max=10**6, help="How many share the URLs.")] = 1,
) -> None:
    """Estimate the memory and disk it takes to remember N URLs.

    It says what each seen filter would cost, and recommends one for frontier.seen.
    """
    from toecrawl.cli.plan import print_plan

    print_plan(urls, memory, machines)


@app.command(rich_help_panel=Group.LARGE_CRAWLS)
def reshard(folder: Folder, count: Annotated[int, typer.Argument(metavar="N", hidden=True)]) -> None:
    """Change the number of processes of a stopped crawl.

    It divides the crawl's state into N shards, and sets `processes` in DIR/job.yaml. Meanwhile it needs room for a
    second copy of DIR/state. If it is interrupted, nothing is lost: run it again.
    """
    from toecrawl.cli.messages import note
    from toecrawl.engine.util.text import printable
    from toecrawl.jobs.config.problems import counted
    from toecrawl.jobs.distributed.reshard.reshard import reshard as change_shards

    done = change_shards(folder, count)
    for warning in done.notes:
        note(f"warning: {warning}")
    shards = counted(count, "shard")
    if done.before == count:
        print(printable(f"{folder} already has {shards}."))
    else:
        print(printable(f"{folder} now has {shards} instead of {done.before}. To go on: toecrawl crawl {folder}"))
