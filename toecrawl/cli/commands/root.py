"""The command itself: its own options, and the groups in which its help lists the others."""

from enum import StrEnum
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from toecrawl.engine.version import VERSION


class Group(StrEnum):
    CRAWLS = "Crawls"
    JOB_FILES = "Job files"
    CONSOLE = "The console"
    ARCHIVES = "Archives"
    RESULTS = "Data"
    LARGE_CRAWLS = "Large crawls"


class _GroupedHelp(TyperGroup):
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
    cls=_GroupedHelp,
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
) -> None:
    """Crawl web sites into WARC archives. Kill a crawl at any moment: run again, it goes on where it was.

    \b
    toecrawl crawl https://example.org/    crawl a site into crawls/example.org
    toecrawl serve                         or start one from the web console
    toecrawl COMMAND --help                more about a command
    """
