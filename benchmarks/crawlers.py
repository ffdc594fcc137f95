"""Times one crawler's command on a site, and ends the benchmark if it misses a page."""

import argparse
import json
import resource
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measuring import PeakMemory, scratch_folder
from sites import Site
from warcio.archiveiterator import ArchiveIterator

CONCURRENCY = 50
_WGET_MET_AN_HTTP_ERROR = 8


@dataclass
class Timing:
    pages_per_second: float
    """From the first request until the command has exited."""
    command_seconds: float
    """Start-up included."""
    cpu_seconds: float
    megabytes: float
    """The peak of the first process's resident memory, without mapped files."""


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number from 1 up")
    return int(text)


def _require_all(site: Site, found: set[str], where: str) -> None:
    if missed := site.pages - found:
        sys.exit(f"{where} lacks {len(missed):,} of {len(site.pages):,} pages, such as {min(missed)}")


def _timed(name: str, site: Site, *command: str | Path) -> Timing:
    site.asked, site.first_request = set(), 0.0
    started, cpu_before = time.monotonic(), _cpu_of_children()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        with PeakMemory(process.pid) as memory:
            output = process.communicate()[0]
        ended = time.monotonic()
    if process.returncode not in (0, _WGET_MET_AN_HTTP_ERROR):
        sys.exit(f"{name} failed:\n{output}")
    _require_all(site, site.asked, f"the crawl by {name}")
    rate = len(site.pages) / (ended - site.first_request)
    return Timing(rate, ended - started, _cpu_of_children() - cpu_before, memory.megabytes)


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _archived(folder: Path) -> set[str]:
    urls = set()
    for path in folder.glob("warcs/*.warc.gz"):
        with path.open("rb") as file:
            for record in ArchiveIterator(file):
                if record.rec_type == "response" and record.http_headers.get_statuscode() == "200":
                    urls.add(record.rec_headers["WARC-Target-URI"])
    return urls


def time_toecrawl(site: Site, queue_policy: str, processes: int = 1, **settings: Any) -> Timing:
    job: dict[str, Any] = {
        "seeds": site.seeds,
        "processes": processes,
        "toe_threads": CONCURRENCY,
        # A folder's pages may embed files from the web, which a benchmark must leave alone.
        "scope": {"exclude": [r"^(?!https?://127\.0\.\d+\.\d+:)"], "max_embed_hops": 0, "max_hops": 10_000},
        "politeness": {"delay_factor": 0, "min_delay": 0, "max_connections_per_host": CONCURRENCY},
        "frontier": {"queue_policy": queue_policy},
        **settings,
    }
    with scratch_folder() as scratch:
        job_file, folder = Path(scratch, "benchmark.yaml"), Path(scratch, "out")
        job_file.write_text(json.dumps(job))
        timing = _timed("toecrawl", site, sys.executable, "-m", "toecrawl", "crawl", job_file, "--dir", folder)
        _require_all(site, _archived(folder), "toecrawl's archive")
    return timing


def time_scrapy(site: Site) -> Timing:
    spider = Path(__file__).with_name("spider.py")
    settings = [f"--set={name}={CONCURRENCY}" for name in ("CONCURRENT_REQUESTS", "CONCURRENT_REQUESTS_PER_DOMAIN")]
    arguments = ["runspider", spider, "-a", f"seeds={' '.join(site.seeds)}", *settings]
    return _timed("scrapy", site, sys.executable, "-m", "scrapy", *arguments)


def time_playwright(site: Site, executable: str, tabs: int) -> Timing:
    loop = Path(__file__).with_name("playwright_loop.py")
    return _timed("Playwright", site, sys.executable, loop, executable, str(tabs), *site.seeds)


def _recursively(folder: Path) -> list[str]:
    """Each host is crawled from its own seed, and no link leads out of it."""
    return ["--quiet", "--recursive", "--level=0", "--no-proxy", "--timeout=3", "--tries=3", f"-P{folder}"]


def time_wget(site: Site) -> Timing:
    with scratch_folder() as scratch:
        return _timed("wget", site, "wget", *_recursively(scratch), f"--warc-file={scratch}/out", *site.seeds)


def time_wget2(site: Site) -> Timing:
    with scratch_folder() as scratch:
        return _timed("wget2", site, "wget2", *_recursively(scratch), "--max-threads=8", *site.seeds)
