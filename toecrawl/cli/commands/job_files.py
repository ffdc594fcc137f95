"""The commands that help to write a job."""

from pathlib import Path
from typing import Annotated

import typer

from toecrawl.cli.commands.root import Group, app


@app.command(rich_help_panel=Group.JOB_FILES)
def init(job: Annotated[Path, typer.Argument(metavar="JOB.yaml", hidden=True)] = Path("job.yaml")) -> None:
    """Write a commented starter job, by default to job.yaml."""
    from toecrawl.cli.job_files import write_starter

    write_starter(job)


@app.command(rich_help_panel=Group.JOB_FILES)
def check(
    job: Annotated[Path, typer.Argument(metavar="JOB.yaml", hidden=True)],
    send_alert: Annotated[
        bool, typer.Option("--send-alert", help="Instead, send a test to each destination of its alerts.")
    ] = False,
) -> None:
    """Validate a job file, and print its effective settings and chain."""
    if send_alert:
        from toecrawl.cli.trying_alerts import send_test_alert

        raise typer.Exit(send_test_alert(job))
    from toecrawl.cli.job_files import print_effective_job

    print_effective_job(job)


@app.command("import", rich_help_panel=Group.JOB_FILES)
def import_(file: Annotated[Path, typer.Argument(metavar="FILE", hidden=True)]) -> None:
    """Print a Heritrix job, from its crawler-beans.cxml or order.xml, as a job file."""
    from toecrawl.cli.importing import print_imported

    print_imported(file)


@app.command(rich_help_panel=Group.JOB_FILES)
def schema() -> None:
    """Print the job file's JSON Schema, for editors."""
    from toecrawl.cli.job_files import print_schema

    print_schema()


@app.command(rich_help_panel=Group.JOB_FILES)
def learn(
    pages: Annotated[list[Path], typer.Argument(metavar="PAGE...", hidden=True)],
    example: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A field, and its value on one of the pages. It may be repeated."),
    ] = None,
) -> None:
    """Print a template for the fields processor, learnt from a few saved pages of one site."""
    from toecrawl.cli.learning import print_template

    print_template(pages, example or [])


@app.command(rich_help_panel=Group.JOB_FILES)
def plan(
    urls: Annotated[str, typer.Option(metavar="N", help="How many URLs the crawl will find, such as 1e9.")],
    memory: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="What the filter may take on each machine.  [default: half of this one's]"),
    ] = None,
    machines: Annotated[int, typer.Option(metavar="N", min=1, max=10**6, help="How many share the URLs.")] = 1,
) -> None:
    """Say what each seen filter would cost, and recommend one."""
    from toecrawl.cli.plan import print_plan

    print_plan(urls, memory, machines)
