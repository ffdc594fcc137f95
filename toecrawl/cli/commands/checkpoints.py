"""The commands that save how a crawl stands, and go back there."""

from pathlib import Path
from typing import Annotated

import typer

from toecrawl.cli.commands.root import Group, app

checkpoints = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Save how a crawl stands, or go back to such a point."
)
app.add_typer(checkpoints, name="checkpoint", rich_help_panel=Group.CRAWLS)
Folder = Annotated[Path, typer.Argument(metavar="DIR", hidden=True)]
Name = Annotated[str, typer.Argument(metavar="NAME", hidden=True)]


@checkpoints.command()
def make(folder: Folder, name: Annotated[str, typer.Argument(metavar="NAME", hidden=True)] = "") -> None:
    """Make a checkpoint of a crawl, running or not, and print its name."""
    from toecrawl.cli.checkpointing import make

    make(folder, name)


@checkpoints.command("list")
def list_checkpoints(folder: Folder) -> None:
    """List the checkpoints, the oldest first."""
    from toecrawl.cli.checkpointing import print_list

    print_list(folder)


@checkpoints.command()
def restore(folder: Folder, name: Name) -> None:
    """Take a stopped crawl back to a checkpoint.

    All that it has written since goes to a new folder in DIR/set-aside. `toecrawl crawl DIR` then goes on from there.
    """
    from toecrawl.cli.checkpointing import restore

    restore(folder, name)


@checkpoints.command()
def delete(folder: Folder, name: Name) -> None:
    """Delete a checkpoint. The crawl and its output stay as they are."""
    from toecrawl.cli.checkpointing import delete

    delete(folder, name)
