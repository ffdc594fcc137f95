"""`toecrawl plan`."""

from typing import Annotated

import typer

from toecrawl.cli.commands.root import Group, app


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
