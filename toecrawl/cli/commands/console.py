"""The console, and the commands that control its jobs."""

from pathlib import Path
from typing import Annotated

import typer

from toecrawl.cli.commands.root import Group, app
from toecrawl.cli.console_address import DEFAULT_PORT, DEFAULT_ROOT


@app.command(rich_help_panel=Group.CONSOLE)
def serve(
    root: Annotated[Path, typer.Option("--dir", metavar="ROOT", help="The folder of the jobs.")] = DEFAULT_ROOT,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free one.")] = DEFAULT_PORT,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A host name to answer to. It may be repeated.")
    ] = None,
    max_running: Annotated[int, typer.Option(metavar="N", min=1, help="Further jobs wait until one ends.")] = 4,
    cert: Annotated[Path | None, typer.Option(metavar="FILE", help="A PEM certificate, for TLS.")] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's PEM key.")] = None,
) -> None:
    """Run the web console and its API.

    The token is $TOECRAWL_TOKEN, or else is made and printed as a link that logs the browser in.
    """
    from toecrawl.cli.serving import run_console

    run_console(root, host, port, allow_host or [], max_running, cert, key)


jobs = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="List and control the jobs of a running console.")
app.add_typer(jobs, name="jobs", rich_help_panel=Group.CONSOLE)
JobName = Annotated[str, typer.Argument(metavar="NAME", hidden=True)]
ConsoleRoot = Annotated[
    Path | None, typer.Option("--dir", metavar="ROOT", help="The folder that the console serves.  [default: crawls]")
]
ConsoleUrl = Annotated[
    str | None, typer.Option("--url", metavar="URL", help="Or its address, with the token in $TOECRAWL_TOKEN.")
]


def _act(action: str, name: str, root: Path | None, url: str | None) -> None:
    from toecrawl.cli.remote import act

    act(action, name, root, url)


@jobs.command("list")
def list_jobs(root: ConsoleRoot = None, url: ConsoleUrl = None) -> None:
    """List the jobs."""
    from toecrawl.cli.remote import print_jobs

    print_jobs(root, url)


@jobs.command()
def start(
    name: JobName,
    again: Annotated[bool, typer.Option("--again", help="Begin a new pass.")] = False,
    full: Annotated[bool, typer.Option("--full", help="Begin a new pass that skips no known URL.")] = False,
    root: ConsoleRoot = None,
    url: ConsoleUrl = None,
) -> None:
    """Start a job, or go on where it stopped."""
    _act("full-pass" if full else "again" if again else "start", name, root, url)


def _add_action(action: str, summary: str) -> None:
    @jobs.command(action, help=summary)
    def command(name: JobName, root: ConsoleRoot = None, url: ConsoleUrl = None) -> None:
        _act(action, name, root, url)


_add_action("pause", "Pause a running job.")
_add_action("resume", "Resume a paused job.")
_add_action("stop", "Stop a job. It can be started again.")
