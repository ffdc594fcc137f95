"""The command itself: its own options, and the groups in which its help lists the others."""

import logging
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from toecrawl.engine.version import VERSION

Folder = Annotated[Path, typer.Argument(metavar="DIR", hidden=True)]


class Group(StrEnum):
    CRAWLS = "Crawls"
    JOB_FILES = "Job files"
    CONSOLE = "The console"
    ARCHIVES = "Archives"
    RESULTS = "Data"
    LARGE_CRAWLS = "Large crawls"


def _be_verbose(wanted: bool) -> None:
    if wanted:
        from toecrawl.cli.messages import show_messages

        show_messages(logging.DEBUG)


def _share_option(option: Any, group: Any) -> None:
    for command in getattr(group, "commands", {}).values():
        command.params.append(option)
        _share_option(option, command)


class _RootCommand(TyperGroup):
    """Lists its commands in groups, and gives each its own `--verbose`, so that it may stand anywhere on the line."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        verbose = next(option for option in self.params if option.name == "verbose")
        verbose.expose_value = False
        _share_option(verbose, self)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for group in Group:
            rows = [
                (name.ljust(width), command.get_short_help_str(200))
                for name, command in self.commands.items()
                if getattr(command, "rich_help_panel", None) == group
            ]
            if rows:
                with formatter.section(group):
                    formatter.write_dl(rows)


app = typer.Typer(
    cls=_RootCommand,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"toecrawl {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", callback=_be_verbose, help="Show debug messages on stderr.")
    ] = False,
) -> None:
    """Crawl web sites into WARC archives. Kill a crawl at any moment: run again, it goes on where it was.

    \b
    toecrawl crawl https://example.org/    crawl a site into crawls/example.org
    toecrawl serve                         or start one from the web console
    toecrawl COMMAND --help                more about a command
    """
