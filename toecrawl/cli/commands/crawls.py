"""The commands that run a crawl, look into it, repair it, and manage its checkpoints."""

from pathlib import Path
from typing import Annotated

import typer

from toecrawl.cli.commands.root import Folder, Group, app


@app.command(rich_help_panel=Group.CRAWLS)
def crawl(
    targets: Annotated[list[str] | None, typer.Argument(metavar="JOB.yaml | URL", hidden=True)] = None,
    folder: Annotated[
        Path | None, typer.Option("--dir", metavar="DIR", help="The crawl folder.  [default: crawls/NAME]")
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Begin a new pass over the same folder.")] = False,
    full: Annotated[
        bool, typer.Option("--full", help="Begin a new pass that skips no known URL, even in adaptive mode.")
    ] = False,
    browser: Annotated[
        bool, typer.Option("--browser", help="Render the pages that scripts build, as `browser: {mode: auto}` does.")
    ] = False,
    contact: Annotated[
        str | None, typer.Option("--contact", metavar="ADDRESS", help="Where site owners can reach you.")
    ] = None,
    delay: Annotated[
        str | None,
        typer.Option("--delay", metavar="SECONDS", help="The shortest wait between a site's fetches.  [default: 0.5]"),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option("--exclude", metavar="REGEX", help="Skip URLs in which this is found. May be repeated."),
    ] = None,
    max_pages: Annotated[
        int | None, typer.Option("--max-pages", metavar="N", help="Stop after this many pages and files.")
    ] = None,
    max_hops: Annotated[
        int | None, typer.Option("--max-hops", metavar="N", help="Go at most this many links from a seed.")
    ] = None,
) -> None:
    """Crawl a job file or some URLs, or resume a crawl.

    \b
    toecrawl crawl URL...      everything in each URL's folder
    toecrawl crawl JOB.yaml    a job; `toecrawl init` writes one to start from
    toecrawl crawl DIR         go on with the crawl in this folder

    A flag replaces the job's setting, and --exclude adds to it. The crawl folder keeps them for `toecrawl crawl DIR`.

    Exit status: 0 finished or reached a limit, 1 failed, 2 bad usage or job file, 130 interrupted and resumable.
    """
    from toecrawl.cli.crawling import run_crawl
    from toecrawl.cli.targets import Flags

    flags = Flags(browser, contact, delay, exclude or [], max_pages, max_hops)
    raise typer.Exit(run_crawl(targets or [], folder, again, flags, full))


@app.command(rich_help_panel=Group.CRAWLS)
def why(folder: Folder, url: Annotated[str, typer.Argument(metavar="URL", hidden=True)]) -> None:
    """Say why a URL was fetched, or why it was not.

    It gives the scope rule, what robots.txt says, the queue, the status and the pages that led there. The crawl in
    DIR may be running.
    """
    from toecrawl.cli.why import print_why

    print_why(folder, url)


@app.command(rich_help_panel=Group.CRAWLS)
def repair(
    folder: Folder,
    warcs_moved: Annotated[
        bool | None,
        typer.Option(
            "--warcs-moved/--warcs-lost",
            help="Whether missing WARC files were moved away, or their pages must be fetched again.",
            show_default=False,
        ),
    ] = None,
) -> None:
    """Make a damaged crawl folder usable.

    It keeps what is sound, rebuilds the rest from the WARC files, and says what it could not rebuild. Pages whose
    records are lost are queued again. It fetches nothing, changes no closed WARC file, and leaves a sound folder as it
    is. What it replaces goes to DIR/set-aside. If it is interrupted, run it again.
    """
    from toecrawl.cli.repairing import run_repair

    run_repair(folder, warcs_moved)


checkpoints = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Make or restore a checkpoint of a crawl.")
app.add_typer(checkpoints, name="checkpoint", rich_help_panel=Group.CRAWLS)
Name = Annotated[str, typer.Argument(metavar="NAME", hidden=True)]


@checkpoints.command()
def make(folder: Folder, name: Name = "") -> None:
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
    """Restore a stopped crawl to a checkpoint.

    All that it has written since goes to a new folder in DIR/set-aside. `toecrawl crawl DIR` then goes on from there.
    """
    from toecrawl.cli.checkpointing import restore

    restore(folder, name)


@checkpoints.command()
def delete(folder: Folder, name: Name) -> None:
    """Delete a checkpoint. The crawl and its output stay as they are."""
    from toecrawl.cli.checkpointing import delete

    delete(folder, name)
