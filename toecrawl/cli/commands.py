"""The commands and their options. Each imports what it needs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from toecrawl.cli.console_address import DEFAULT_PORT, DEFAULT_ROOT
from toecrawl.engine.version import VERSION

app = typer.Typer(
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
    """Crawl web sites into WARC archives. Kill a crawl at any moment: run again, it goes on where it was."""


@app.command()
def crawl(
    targets: Annotated[list[str] | None, typer.Argument(metavar="JOB.yaml | URL", hidden=True)] = None,
    folder: Annotated[
        Path | None, typer.Option("--dir", metavar="DIR", help="The crawl folder.  [default: crawls/NAME]")
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Begin a new pass over the same folder.")] = False,
) -> None:
    """Crawl a job file or some URLs, or resume a crawl.

    \b
    toecrawl crawl URL...      everything in each URL's folder
    toecrawl crawl JOB.yaml    a job; `toecrawl init` writes one to start from
    toecrawl crawl DIR         go on with the crawl in this folder

    Exit status: 0 finished or reached a limit, 1 failed, 2 bad usage or job file, 130 interrupted and resumable.
    """
    from toecrawl.cli.crawling import run_crawl

    raise typer.Exit(run_crawl(targets or [], folder, again))


@app.command()
def why(
    folder: Annotated[Path, typer.Argument(metavar="DIR", hidden=True)],
    url: Annotated[str, typer.Argument(metavar="URL", hidden=True)],
) -> None:
    """Say why a URL was fetched or was not, and which pages led to it."""
    from toecrawl.cli.why import print_why

    print_why(folder, url)


@app.command()
def extract(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="PATH...", hidden=True)] = None,
    kind: Annotated[
        str | None, typer.Option("--as", metavar="article|posts", help="Print this of each page, as one line.")
    ] = None,
    job: Annotated[
        Path | None, typer.Option("--job", metavar="JOB.yaml", help="Or print the items of this job's extract stage.")
    ] = None,
    item: Annotated[str | None, typer.Option(metavar="NAME", help="With --job: only the items of this name.")] = None,
) -> None:
    """Print articles, posts or a job's items as JSON lines, from pages on disk.

    A PATH is an HTML file, a WARC file, a folder of them or a crawl folder. Nothing is fetched.

    Exit status: 0 done, 1 some file or page failed and the others were done, 2 bad usage or job file.
    """
    from toecrawl.cli.extracting import run_extract

    raise typer.Exit(run_extract(paths or [], kind, job, item))


@app.command()
def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", hidden=True)],
    name: Annotated[str, typer.Argument(metavar="NAME", hidden=True)],
    format_name: Annotated[
        str | None,
        typer.Option("--format", metavar="csv|jsonl|parquet|sqlite", help="[default: by FILE's suffix, or else csv]"),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write this file instead of stdout.")
    ] = None,
    pass_number: Annotated[
        int | None, typer.Option("--pass", metavar="N", min=1, help="Only the items of this pass.")
    ] = None,
) -> None:
    """Write a crawl's items called NAME as a table. The crawl may be running."""
    from toecrawl.cli.exporting import run_export

    run_export(folder, name, format_name, output, pass_number)


@app.command()
def rank(folder: Annotated[Path, typer.Argument(metavar="DIR", hidden=True)]) -> None:
    """Compute PageRank for the pages and hosts of a crawl that has recorded its link graph."""
    from toecrawl.cli.ranking import print_ranks

    print_ranks(folder)


@app.command()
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


@app.command()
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


@app.command()
def init(job: Annotated[Path, typer.Argument(metavar="JOB.yaml", hidden=True)] = Path("job.yaml")) -> None:
    """Write a commented starter job, by default to job.yaml."""
    from toecrawl.cli.job_files import write_starter

    write_starter(job)


@app.command()
def schema() -> None:
    """Print the job file's JSON Schema, for editors."""
    from toecrawl.cli.job_files import print_schema

    print_schema()


@app.command()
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


@app.command()
def serve(
    root: Annotated[Path, typer.Option("--dir", metavar="ROOT", help="The folder of the jobs.")] = DEFAULT_ROOT,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free one.")] = DEFAULT_PORT,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A host name to answer to. It may be repeated.")
    ] = None,
    max_running: Annotated[int, typer.Option(metavar="N", min=1, help="More jobs than this wait in line.")] = 4,
    cert: Annotated[Path | None, typer.Option(metavar="FILE", help="A PEM certificate, for TLS.")] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's PEM key.")] = None,
) -> None:
    """Run the web console and its API.

    The token is $TOECRAWL_TOKEN, or else is made and printed as a link that logs the browser in.
    """
    from toecrawl.cli.serving import run_console

    run_console(root, host, port, allow_host or [], max_running, cert, key)


jobs = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="List and steer the jobs of a running console.")
app.add_typer(jobs, name="jobs")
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
    root: ConsoleRoot = None,
    url: ConsoleUrl = None,
) -> None:
    """Start a job, or go on where it stopped."""
    _act("again" if again else "start", name, root, url)


@jobs.command()
def pause(name: JobName, root: ConsoleRoot = None, url: ConsoleUrl = None) -> None:
    """Pause a running job."""
    _act("pause", name, root, url)


@jobs.command()
def resume(name: JobName, root: ConsoleRoot = None, url: ConsoleUrl = None) -> None:
    """Resume a paused job."""
    _act("resume", name, root, url)


@jobs.command()
def stop(name: JobName, root: ConsoleRoot = None, url: ConsoleUrl = None) -> None:
    """Stop a job. It can be started again."""
    _act("stop", name, root, url)
