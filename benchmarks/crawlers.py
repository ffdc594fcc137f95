"""Times one crawler's command on a site, and ends the benchmark if it misses a page."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sites import Site
from warcio.archiveiterator import ArchiveIterator

CONCURRENCY = 50


@dataclass
class Timing:
    pages_per_second: float
    """From the first request until the command has exited."""
    command_seconds: float
    """Start-up included."""


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number from 1 up")
    return int(text)


def _require_all(site: Site, found: set[str], where: str) -> None:
    if missed := site.pages - found:
        sys.exit(f"{where} lacks {len(missed):,} of {len(site.pages):,} pages, such as {min(missed)}")


def _timed(name: str, site: Site, *arguments: str | Path) -> Timing:
    site.asked, site.first_request = set(), 0.0
    started = time.monotonic()
    done = subprocess.run([sys.executable, "-m", name, *arguments], capture_output=True, text=True)
    ended = time.monotonic()
    if done.returncode:
        sys.exit(f"{name} failed:\n{done.stdout}{done.stderr}")
    _require_all(site, site.asked, f"the crawl by {name}")
    return Timing(len(site.pages) / (ended - site.first_request), ended - started)


def _archived(folder: Path) -> set[str]:
    urls = set()
    for path in folder.glob("warcs/*.warc.gz"):
        with path.open("rb") as file:
            for record in ArchiveIterator(file):
                if record.rec_type == "response" and record.http_headers.get_statuscode() == "200":
                    urls.add(record.rec_headers["WARC-Target-URI"])
    return urls


def time_toecrawl(site: Site, queue_policy: str) -> Timing:
    job: dict[str, Any] = {
        "seeds": site.seeds,
        "toe_threads": CONCURRENCY,
        # A folder's pages may embed files from the web, which a benchmark must leave alone.
        "scope": {"exclude": [r"^(?!http://127\.0\.\d+\.\d+:)"], "max_embed_hops": 0, "max_hops": 10_000},
        "politeness": {"delay_factor": 0, "min_delay": 0, "max_connections_per_host": CONCURRENCY},
        "frontier": {"queue_policy": queue_policy},
    }
    # Not in /tmp, which is often memory, where a sync costs nothing.
    Path("crawls").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="benchmark-", dir="crawls") as scratch:
        job_file, folder = Path(scratch, "benchmark.yaml"), Path(scratch, "out")
        job_file.write_text(json.dumps(job))
        timing = _timed("toecrawl", site, "crawl", job_file, "--dir", folder)
        _require_all(site, _archived(folder), "toecrawl's archive")
    return timing


def time_scrapy(site: Site) -> Timing:
    spider = Path(__file__).with_name("spider.py")
    settings = [f"--set={name}={CONCURRENCY}" for name in ("CONCURRENT_REQUESTS", "CONCURRENT_REQUESTS_PER_DOMAIN")]
    return _timed("scrapy", site, "runspider", spider, "-a", f"seeds={' '.join(site.seeds)}", *settings)
