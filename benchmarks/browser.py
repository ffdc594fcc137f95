"""Crawls script-built shops with the browser, and with a plain Playwright loop that has as many tabs.

It exits with 1 if toecrawl is the slower. With --memory it crawls with toecrawl alone, and exits with 1 if the crawl
and its browser take a quarter more memory in the last third of the pages than in the first.
"""

import argparse
import contextlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from statistics import median

from crawlers import Timing, positive, time_playwright, time_toecrawl
from measuring import own_megabytes
from sites import Site, scripted_site

from toecrawl.processors.fetch.browser.executable import NoBrowser, find_executable

HOSTS = 4
LATENCY = 0.02
MOST_GROWTH = 1.25


def _descendants(pid: int) -> list[int]:
    children: list[int] = []
    with contextlib.suppress(OSError):
        for path in Path(f"/proc/{pid}/task").glob("*/children"):
            children += map(int, path.read_text().split())
    return [each for child in children for each in (child, *_descendants(child))]


def _crawl(site: Site, tabs: int) -> Timing:
    return time_toecrawl(site, "hostname", browser={"mode": "always", "tabs": tabs})


def _memory_is_flat(site: Site, tabs: int) -> bool:
    thirds: list[list[float]] = [[], [], []]
    with ThreadPoolExecutor(1) as thread:
        crawling = thread.submit(_crawl, site, tabs)
        while not wait([crawling], timeout=0.5).done:
            third = min(2, 3 * len(site.asked) // len(site.pages))
            thirds[third].append(sum(map(own_megabytes, _descendants(os.getpid()))))
        crawling.result()
    if not all(thirds):
        sys.exit("the crawl was too short to measure; give more --pages")
    for name, samples in zip(("first", "second", "last"), thirds, strict=True):
        print(f"In the {name} third: {median(samples):,.0f} MB as a rule, {max(samples):,.0f} MB at most")
    return max(thirds[2]) <= MOST_GROWTH * max(thirds[0])


def _is_as_fast(site: Site, tabs: int, rounds: int, pages: int) -> bool:
    try:
        executable = find_executable(None, Path())
    except NoBrowser as error:
        sys.exit(str(error))
    timings = [(_crawl(site, tabs), time_playwright(site, executable, tabs)) for _ in range(rounds)]
    ours, theirs = (median(pages / each.command_seconds for each in side) for side in zip(*timings, strict=True))
    print(f"With start-up: toecrawl {ours:.1f} pages a second, Playwright {theirs:.1f}: {ours / theirs:.2f} times")
    return ours >= theirs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=positive, help="(default: 200, or 2,000 with --memory)")
    parser.add_argument("--tabs", type=positive, default=4, help="(default: 4)")
    parser.add_argument("--rounds", type=positive, default=3, help="the median is reported (default: 3)")
    parser.add_argument("--memory", action="store_true", help="measure memory in place of speed")
    options = parser.parse_args()
    pages_per_host = max(1, (options.pages or (2000 if options.memory else 200)) // HOSTS)
    with scripted_site(HOSTS, pages_per_host, LATENCY) as site:
        if options.memory:
            return not _memory_is_flat(site, options.tabs)
        return not _is_as_fast(site, options.tabs, options.rounds, HOSTS * pages_per_host)


if __name__ == "__main__":
    sys.exit(main())
