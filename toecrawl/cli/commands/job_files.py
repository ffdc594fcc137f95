"""The commands that help to write a job."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from toecrawl.cli.commands.root import Group, app


class Use(StrEnum):
    ARCHIVE = "archive"
    WATCH = "watch"
    PRODUCTS = "products"
    CORPUS = "corpus"


@app.command(rich_help_panel=Group.JOB_FILES)
def init(
    job: Annotated[Path, typer.Argument(metavar="JOB.yaml", hidden=True)] = Path("job.yaml"),
    use: Annotated[Use | None, typer.Option("--for", help="Write the job for one use, as the console does.")] = None,
) -> None:
    """Write a commented starter job, by default to job.yaml."""
    from toecrawl.cli.job_files import write_starter

    write_starter(job, use)


@app.command(rich_help_panel=Group.JOB_FILES)
def check(
    job: Annotated[Path, typer.Argument(metavar="JOB.yaml", hidden=True)],
    send_alert: Annotated[
        bool, typer.Option("--send-alert", help="Instead, send a test to each destination of its alerts.")
    ] = False,
) -> None:
    """Check a job file, and print the settings in effect."""
    if send_alert:
        from toecrawl.cli.trying_alerts import send_test_alert

        raise typer.Exit(send_test_alert(job))
    from toecrawl.cli.job_files import print_effective_job

    print_effective_job(job)


@app.command("import", rich_help_panel=Group.JOB_FILES)
def import_(file: Annotated[Path, typer.Argument(metavar="FILE", hidden=True)]) -> None:
    """Convert a Heritrix job, and print it as a job file.

    FILE is its crawler-beans.cxml or order.xml, or the folder that holds it.
    """
    from toecrawl.cli.importing import print_imported

    print_imported(file)


@app.command(rich_help_panel=Group.JOB_FILES)
def schema() -> None:
    """Print the job file's JSON Schema, for editors."""
    from toecrawl.cli.job_files import print_schema

    print_schema()
