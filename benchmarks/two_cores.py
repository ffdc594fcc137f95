"""Crawls one site of saved pages with `article`, on one core and on two. It fails if two are not 1.5 times as fast.

It also says how the processor time was shared between the crawl's own process and its workers. Only the pages are
fetched, from a server on loopback: their links are found, and turned away by the scope. It needs Linux.
"""

import argparse
import hashlib
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from measuring import scratch_folder
from serving import serving
from sites import saved_pages

MIN_RATIO = 1.5


class Run(NamedTuple):
    seconds: float
    own_seconds: float
    """The processor time of the crawl's own process."""
    worker_seconds: float
    articles: str
    """A digest of the articles, without their order."""


def crawl(origin: str, count: int, folder: Path) -> None:
    """Runs in a process of its own, so that its workers are the only children that it has."""
    from toecrawl import CrawlOrder, open_crawl
    from toecrawl.jobs.process import run_in_this_process

    order = CrawlOrder(
        seeds=[f"{origin}/saved/{number}" for number in range(count)],
        contact="https://example.org/benchmark",
        politeness={"min_delay": 0, "delay_factor": 0},
        scope={"exclude": [rf"^(?!{re.escape(origin)}/saved/\d+$)"]},
        processors=["article"],
    )
    controller = open_crawl(order, folder)
    started, used = time.perf_counter(), time.process_time()
    run_in_this_process(controller.run())
    seconds, own_seconds = time.perf_counter() - started, time.process_time() - used
    assert controller.statistics.documents == count and not controller.statistics.processor_errors
    workers = resource.getrusage(resource.RUSAGE_CHILDREN)
    lines = (folder / "items/articles.jsonl").read_bytes().splitlines()
    texts = hashlib.sha1("".join(sorted(json.loads(line)["text"] for line in lines)).encode()).hexdigest()
    print(json.dumps(Run(seconds, own_seconds, workers.ru_utime + workers.ru_stime, texts)))


def run_on(cores: list[int], origin: str, count: int) -> Run:
    with scratch_folder() as folder:
        command = [sys.executable, __file__, "--crawl", origin, "--pages", str(count), str(folder)]
        own = os.sched_getaffinity(0)
        os.sched_setaffinity(0, cores)  # this thread's, which the child inherits
        try:
            done = subprocess.run(command, stdout=subprocess.PIPE, check=True)
        finally:
            os.sched_setaffinity(0, own)
    run = Run(*json.loads(done.stdout))
    share = run.own_seconds / (run.own_seconds + run.worker_seconds)
    print(
        f"{len(cores)} core(s): {count / run.seconds:6.1f} pages a second; processor time for a page: "
        f"{run.own_seconds / count * 1000:.1f} ms in the crawl's process ({share:.0%}), "
        f"{run.worker_seconds / count * 1000:.1f} ms in workers"
    )
    return run


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER", help="saved pages: *.html or *.html.gz")
    parser.add_argument("--pages", type=int, default=1000, help="how many to crawl; the saved ones are repeated")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--crawl", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.crawl:
        crawl(arguments.crawl, arguments.pages, arguments.folders[0])
        return 0
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        parser.error("it needs two cores")
    if not (pages := saved_pages(*arguments.folders)):
        parser.error("the folders have no HTML files")
    headers = {"Content-Type": "text/html"}
    site = {f"/saved/{number}": (headers, pages[number % len(pages)]) for number in range(arguments.pages)}
    ratios = []
    with serving(site.get) as origin:
        for _ in range(arguments.rounds):
            one, two = (run_on(cores[:count], origin, arguments.pages) for count in (1, 2))
            assert one.articles == two.articles
            ratios.append(one.seconds / two.seconds)
    print(f"two cores are {statistics.median(ratios):.2f} times as fast as one")
    return int(statistics.median(ratios) < MIN_RATIO)


if __name__ == "__main__":
    sys.exit(main())
