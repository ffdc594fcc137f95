"""The reports in `reports/`, laid out as Heritrix's are. They are written whenever a run ends."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from toecrawl.engine.controller import CrawlController
from toecrawl.engine.errors import CrawlError
from toecrawl.engine.statistics import host_tallies
from toecrawl.engine.status import describe
from toecrawl.engine.store import Store
from toecrawl.engine.text import printable
from toecrawl.engine.units import format_duration, format_size
from toecrawl.frontier.records import read_record, seed_records
from toecrawl.jobs.folder import CrawlFolder

log = logging.getLogger("toecrawl")
_MAX_REDIRECTS = 21
Name = TypeVar("Name")


@dataclass(frozen=True)
class SeedResult:
    url: str
    status: int
    """0 while it is queued."""
    redirect: str
    failure: str
    """Why it gave no page, even at the end of its redirects; empty if it did or still may."""


def seed_results(store: Store) -> Iterator[SeedResult]:
    for url, first in seed_records(store):
        record, last_url = first, url
        for _ in range(_MAX_REDIRECTS):
            if record is None or not record.redirect:
                break
            last_url, record = record.redirect, read_record(store, record.redirect)
        if record is None:
            failure = "it is out of scope"
        elif record.redirect:
            failure = "the redirects go round in a loop"
        else:
            failure = (
                "" if record.status is None or 200 <= record.status < 300 else describe(record.status, record.reason)
            )
        if failure and last_url != url:
            failure = f"it redirects to {last_url}: {failure}"
        yield SeedResult(url, (first and first.status) or 0, first.redirect if first else "", failure)


def _seeds(seeds: list[SeedResult]) -> Iterator[str]:
    yield "[code] [status] [seed] [redirect]"
    for seed in sorted(seeds, key=lambda seed: (seed.status > 0, -seed.status, seed.url)):
        yield f"{seed.status} {'CRAWLED' if seed.status > 0 else 'NOTCRAWLED'} {seed.url} {seed.redirect}".rstrip()


def _hosts(store: Store) -> Iterator[str]:
    yield (
        "[#urls] [#bytes] [host] [#robots] [#remaining] [#novel-urls] [#novel-bytes] "
        "[#dup-by-hash-urls] [#dup-by-hash-bytes] [#not-modified-urls] [#not-modified-bytes]"
    )
    for host, tally in sorted(host_tallies(store), key=lambda pair: (-pair[1].fetched, pair[0])):
        fetched = f"{tally.fetched} {tally.bytes}"
        yield f"{fetched} {host} {tally.refused_by_robots} {tally.queued} {fetched} 0 0 0 0"


def _crawl(controller: CrawlController, seeds: list[SeedResult]) -> Iterator[str]:
    totals, crawled = controller.statistics, sum(seed.status > 0 for seed in seeds)
    seconds = max(totals.seconds, 0.001)
    facts = {
        "crawl name": controller.crawl.order.name,
        "crawl status": " - ".join(filter(None, [controller.state.capitalize(), printable(controller.reason)])),
        "duration": format_duration(totals.seconds),
        "seeds crawled": crawled,
        "seeds uncrawled": len(seeds) - crawled,
        "hosts visited": sum(tally.fetched > 0 for _, tally in host_tallies(controller.store)),
        "URIs processed": totals.fetched + totals.failed + totals.disregarded,
        "URI successes": totals.fetched,
        "URI failures": totals.failed,
        "URI disregards": totals.disregarded,
        "novel URIs": totals.fetched,
        "total crawled bytes": f"{totals.bytes} ({format_size(totals.bytes)})",
        "novel crawled bytes": f"{totals.bytes} ({format_size(totals.bytes)})",
        "URIs/sec": f"{totals.fetched / seconds:.2f}",
        "KB/sec": f"{totals.bytes / 1000 / seconds:.0f}",
    }
    return (f"{name}: {value}" for name, value in facts.items())


def _by_count(counts: dict[Name, int]) -> list[tuple[Name, int]]:
    return sorted(counts.items(), key=lambda pair: -pair[1])


def write_reports(controller: CrawlController) -> None:
    """They can be made again from the state, so a failure here is only a warning."""
    totals, folder = controller.statistics, CrawlFolder(controller.crawl.folder)
    try:
        seeds = list(seed_results(controller.store))
        types = (f"{count} {totals.type_bytes[kind]} {kind}" for kind, count in _by_count(totals.types))
        statuses = (f"{count} {status}" for status, count in _by_count(totals.statuses))
        reports: dict[str, Iterable[str]] = {
            "crawl": _crawl(controller, seeds),
            "seeds": _seeds(seeds),
            "hosts": _hosts(controller.store),
            "mimetype": ["[#urls] [#bytes] [mime-types]", *types],
            "responsecode": ["[#urls] [rescode]", *statuses],
        }
        for name, lines in reports.items():
            text = "".join(f"{line}\n" for line in lines)
            controller.crawl.disk.replace(folder.reports / f"{name}-report.txt", [text.encode()])
    except (OSError, CrawlError) as error:
        log.warning("the reports in %s could not be written: %s", folder.reports, error)
