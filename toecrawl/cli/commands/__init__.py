"""The commands and their options, in the groups that `--help` shows.

Begin with `root.py`. A command imports what it needs only when it runs, so that `--help` is quick."""

# Each module here adds its commands to `app`.
from toecrawl.cli.commands import archives, console, crawls, job_files, large_crawls, results  # noqa: F401
from toecrawl.cli.commands.root import app as app
