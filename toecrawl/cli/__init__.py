"""The `toecrawl` command. `commands/` declares the options, and the other modules do each command's work.

Begin with `main`, then `crawling.py`. It may import any other package of toecrawl but `testing`."""

import contextlib
import io
import os
import sys

from toecrawl.cli.interrupts import quit_on_the_next_interrupt
from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.util.start_up import only_to_crawl
from toecrawl.engine.util.text import printable

FAILED, BAD_USAGE = 1, 2


def _prepare_streams() -> None:
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:  # closed by the shell
            setattr(sys, name, io.StringIO())
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", line_buffering=True)


def _drop_unwritable_output() -> None:
    """Discard output that cannot be flushed, or Python would try again as it exits and replace the exit status."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def main() -> None:
    quit_on_the_next_interrupt()
    _prepare_streams()
    if [word for word in sys.argv[1:3] if word != "--verbose"][:1] == ["crawl"]:
        only_to_crawl()
    from toecrawl.cli.commands import app  # slow, so interrupts are handled first

    try:
        app(prog_name="toecrawl")
    except (JobError, CrawlError, OSError) as error:
        with contextlib.suppress(OSError):
            for line in str(error).split("\n"):
                print(f"error: {printable(line)}", file=sys.stderr)
        sys.exit(BAD_USAGE if isinstance(error, JobError) else FAILED)
    finally:
        _drop_unwritable_output()
