"""Crawls saved pages, generated ones and a site in a folder, with toecrawl and with other crawlers, in turn."""

import argparse
import shutil
from collections.abc import Callable, Mapping
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from crawlers import Timing, positive, time_scrapy, time_toecrawl, time_wget, time_wget2
from sites import Site, folder_site, generated_site, saved_pages, saved_site

MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")
SAVED_HOSTS, SAVED_PAGES_PER_HOST = 20, 100
PEERS = {"scrapy": time_scrapy, "wget": time_wget, "wget2": time_wget2}


def _report(name: str, timings: list[Timing]) -> tuple[float, float]:
    rates = [timing.pages_per_second for timing in timings]
    rate, seconds = median(rates), median(timing.command_seconds for timing in timings)
    print(f"  {name:14}{rate:8,.0f} pages/s ({min(rates):,.0f} to {max(rates):,.0f}), whole command {seconds:.1f} s")
    return rate, seconds


def compare(title: str, site: Site, crawlers: Mapping[str, Callable[[Site], Timing]], rounds: int) -> None:
    print(f"{title}: {len(site.pages):,} pages", flush=True)
    timings: dict[str, list[Timing]] = {name: [] for name in crawlers}
    for _ in range(rounds):
        for name, time_it in crawlers.items():
            timings[name].append(time_it(site))
    results = {name: _report(name, each) for name, each in timings.items()}
    rate, seconds = results["toecrawl"]
    for name in results.keys() & PEERS.keys():
        their_rate, their_seconds = results[name]
        print(f"  {rate / their_rate:.1f} times {name} in pages/s, {their_seconds / seconds:.1f} in the whole command")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--saved", type=Path, metavar="FOLDER", help="any saved pages: *.html or *.html.gz")
    parser.add_argument("--hosts", type=positive, default=100, help="of the generated site (default: 100)")
    parser.add_argument("--pages", type=positive, default=30, help="on each host (default: 30)")
    parser.add_argument("--folder", type=Path, help=f"has an index.html (default: {MANUAL})")
    parser.add_argument("--rounds", type=positive, default=3, help="the median is reported (default: 3)")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="(default: all)")
    parser.add_argument("--processes", type=positive, default=2, help="also tried on many hosts (default: 2)")
    options = parser.parse_args()
    peers = {name: PEERS[name] for name in options.peers}
    for name in peers.keys() - {"scrapy"}:
        if not shutil.which(name):
            parser.error(f"{name} is missing; install it, or leave it out of --peers")
    if "scrapy" in peers and not find_spec("scrapy"):
        parser.error("Scrapy is missing; run: pip install '.[bench]'")
    if options.folder and not (options.folder / "index.html").is_file():
        parser.error(f"{options.folder} has no index.html")

    saved = saved_pages(options.saved) if options.saved else []
    if options.saved and not saved:
        parser.error(f"{options.saved} has no HTML files")

    print(f"toecrawl {version('toecrawl')}, median of {options.rounds}")
    ours = {"toecrawl": partial(time_toecrawl, queue_policy="hostname")}
    if options.processes > 1:
        ours[f"{options.processes} processes"] = partial(ours["toecrawl"], processes=options.processes)
    if saved:
        with saved_site(saved, SAVED_HOSTS, SAVED_PAGES_PER_HOST) as site:
            compare(f"{len(saved):,} saved pages, repeated on {SAVED_HOSTS} hosts", site, ours | peers, options.rounds)
    else:
        print("No real pages were crawled: give a folder of them with --saved.")
    with generated_site(options.hosts, options.pages) as site:
        compare(f"{options.hosts} generated hosts", site, ours | peers, options.rounds)
    folder = options.folder or MANUAL
    if folder.is_dir():
        with folder_site(folder) as site:
            ours = {"toecrawl": partial(time_toecrawl, queue_policy="elfhash")}
            compare(str(folder), site, ours | peers, options.rounds)
    else:
        print("No folder of HTML was crawled: install postgresql-doc-15, or give --folder.")


if __name__ == "__main__":
    main()
