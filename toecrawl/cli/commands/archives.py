"""The commands that read, check and patch a crawl's archive."""

from pathlib import Path
from typing import Annotated

import typer

from toecrawl.cli.commands.root import Folder, Group, app

_SAMPLE = 20
At = Annotated[
    str | None,
    typer.Option("--at", metavar="TIME", help="The latest capture up to this UTC time, such as 2026-03-01T07:30."),
]


@app.command(rich_help_panel=Group.ARCHIVES)
def cat(
    folder: Folder,
    url: Annotated[str, typer.Argument(metavar="URL", hidden=True)],
    headers: Annotated[bool, typer.Option("--headers", help="Print the status line and headers first.")] = False,
    at: At = None,
) -> None:
    """Print a URL's latest capture, decompressed."""
    from toecrawl.cli.archives.reading import print_capture

    print_capture(folder, url, headers, at)


@app.command(rich_help_panel=Group.ARCHIVES)
def replay(
    folder: Folder,
    url: Annotated[str | None, typer.Argument(metavar="[URL]", hidden=True)] = None,
    at: At = None,
    screenshot: Annotated[
        Path | None, typer.Option("--screenshot", metavar="FILE", help="Save a PNG of the page, and open no window.")
    ] = None,
) -> None:
    """Browse the archive in Chromium, from a URL or the first seed. Nothing reaches the live web."""
    from toecrawl.cli.archives.replaying import run_replay

    raise typer.Exit(run_replay(folder, url, at, screenshot))


@app.command(rich_help_panel=Group.ARCHIVES)
def index(folder: Folder) -> None:
    """Make or update a crawl's CDXJ index, for replay with pywb."""
    from toecrawl.cli.archives.reading import run_index

    raise typer.Exit(run_index(folder))


@app.command(rich_help_panel=Group.ARCHIVES)
def pack(
    folder: Folder,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="[default: DIR/NAME.wacz]")
    ] = None,
) -> None:
    """Pack a crawl's archive into one WACZ file."""
    from toecrawl.cli.archives.reading import run_pack

    raise typer.Exit(run_pack(folder, output))


@app.command(rich_help_panel=Group.ARCHIVES)
def verify(folder: Folder) -> None:
    """Check that a crawl's archive is whole and undamaged.

    It checks every digest, every revisit's target, and the log against the archive.

    Exit status: 0 no faults, 1 faults, each named by file and offset, 2 bad usage, 3 WARC files are not there.
    """
    from toecrawl.cli.archives.checking import run_verify

    raise typer.Exit(run_verify(folder))


@app.command(rich_help_panel=Group.ARCHIVES)
def completeness(
    folder: Folder,
    render: Annotated[
        bool, typer.Option("--render", help="Also load pages in a browser, and list what the archive cannot answer.")
    ] = False,
    sample: Annotated[
        int | None, typer.Option("--sample", metavar="N", min=1, help=f"Render this many pages.  [default: {_SAMPLE}]")
    ] = None,
) -> None:
    """Report each seed's missing embeds, failures and broken links."""
    from toecrawl.cli.archives.checking import run_completeness

    raise typer.Exit(run_completeness(folder, sample or (_SAMPLE if render else 0)))


@app.command(rich_help_panel=Group.ARCHIVES)
def patch(folder: Folder) -> None:
    """Fetch just what a crawl's archive is missing.

    Exit status: 0 all were tried, 1 failed, 2 bad usage or job file, 130 interrupted and resumable.
    """
    from toecrawl.cli.archives.checking import run_patch

    raise typer.Exit(run_patch(folder))
