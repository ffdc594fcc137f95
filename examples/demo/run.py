"""Serves the demo site on a free port, and crawls it with the `toecrawl` command into a new folder."""

import itertools
import signal
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from server import serving

COMMAND = Path(sysconfig.get_path("scripts"), "toecrawl")
JOB = """\
name: demo
contact: https://example.org/our-crawler
seeds: [{url}]
politeness:
  min_delay: 0.3
processors:
  - use: mirror    # plain files beside the archive
"""


def main() -> int:
    folder = next(path for number in itertools.count(1) if not (path := Path(f"crawls/demo-{number}")).exists())
    # Ctrl-C reaches the crawl too, and the site must stay up while that stops.
    signal.signal(signal.SIGINT, lambda *_: None)
    with serving() as url, tempfile.TemporaryDirectory() as scratch:
        job = Path(scratch, "demo.yaml")
        job.write_text(JOB.format(url=url))
        print(f"Serving a small site at {url}. It has one broken link, and one page that robots.txt forbids.\n")
        sys.stdout.flush()
        status = subprocess.call([COMMAND, "crawl", job, "--dir", folder])
    if status == 0:
        command = COMMAND.relative_to(Path.cwd()) if COMMAND.is_relative_to(Path.cwd()) else COMMAND
        print(f"\nThe job was {folder}/job.yaml. Now crawl a site of your own: {command} crawl URL")
    return status


if __name__ == "__main__":
    sys.exit(main())
