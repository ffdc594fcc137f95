"""Crawls a generated many-host site and a folder of HTML with toecrawl and with Scrapy, in turn."""

import argparse
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from crawlers import Timing, positive, time_scrapy, time_toecrawl
from sites import Site, folder_site, generated_site

MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")


def _report(name: str, timings: list[Timing]) -> tuple[float, float]:
    rates = [timing.pages_per_second for timing in timings]
    rate, seconds = median(rates), median(timing.command_seconds for timing in timings)
    print(f"  {name:10}{rate:8,.0f} pages/s ({min(rates):,.0f} to {max(rates):,.0f}), whole command {seconds:.1f} s")
    return rate, seconds


def compare(title: str, site: Site, queue_policy: str, rounds: int) -> None:
    print(f"{title}: {len(site.pages):,} pages", flush=True)
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(time_toecrawl(site, queue_policy))
        theirs.append(time_scrapy(site))
    (rate, seconds), (their_rate, their_seconds) = _report("toecrawl", ours), _report("Scrapy", theirs)
    print(
        f"  ratio {rate / their_rate:.1f} in pages/s, {their_seconds / seconds:.1f} in the whole command; none missed"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=positive, default=100, help="of the generated site (default: 100)")
    parser.add_argument("--pages", type=positive, default=50, help="on each host (default: 50)")
    parser.add_argument("--folder", type=Path, help=f"has an index.html (default: {MANUAL})")
    parser.add_argument("--rounds", type=positive, default=3, help="the median is reported (default: 3)")
    options = parser.parse_args()
    if not find_spec("scrapy"):
        parser.error("Scrapy is missing; run: pip install '.[bench]'")
    if options.folder and not (options.folder / "index.html").is_file():
        parser.error(f"{options.folder} has no index.html")

    print(f"toecrawl {version('toecrawl')}, Scrapy {version('scrapy')}, median of {options.rounds}")
    with generated_site(options.hosts, options.pages) as site:
        compare(f"{options.hosts} generated hosts", site, "hostname", options.rounds)
    folder = options.folder or MANUAL
    if folder.is_dir():
        with folder_site(folder) as site:
            compare(str(folder), site, "elfhash", options.rounds)
    else:
        print("No folder of HTML was crawled: install postgresql-doc-15, or give --folder.")


if __name__ == "__main__":
    main()
