"""The reports in `reports/`, laid out as Heritrix's are. They are written whenever a run ends."""

import logging
import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import starmap
from pathlib import Path
from typing import TypeVar

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.link import Hop
from toecrawl.engine.order.units import format_duration, format_size
from toecrawl.engine.processor import ReportLine
from toecrawl.engine.run.chain import Step
from toecrawl.engine.run.controller import ENDED, CrawlController, CrawlState
from toecrawl.engine.run.service import Service
from toecrawl.engine.scope.scope import Scope
from toecrawl.engine.shard.partition import ONLY_SHARD, Shard
from toecrawl.engine.statistics import HostTally, host_tallies
from toecrawl.engine.status import describe
from toecrawl.engine.storage.store import Store
from toecrawl.engine.util.text import printable
from toecrawl.frontier.records import read_record, seed_records
from toecrawl.frontier.seen.journal import is_filtered
from toecrawl.jobs.file_io import batched
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.sorting import sorted_lines
from toecrawl.jobs.views import SeedView

log = logging.getLogger(__name__)
LISTING_SECONDS = 10.0
"""How long a crawl that was told to stop may take to go through its seeds and hosts."""
LIVE_LISTING_SECONDS = 2.0
"""How long a running crawl may take for that. It stands still meanwhile."""
MAX_REDIRECTS = 21
_TAKEN_NAMES = {"completeness", "crawl", "hosts", "mimetype", "responsecode", "seeds", "warnings"}
Row = TypeVar("Row")


class _OutOfTime(Exception):
    pass


def seed_results(store: Store, scope: Scope, shard: Shard = ONLY_SHARD) -> Iterator[SeedView]:
    drops_records = is_filtered(store)
    for url, first in seed_records(store):
        record, last_url = first, url
        for _ in range(MAX_REDIRECTS):
            if record is None or not record.redirect:
                break
            last_url, record = record.redirect, read_record(store, record.redirect)
        if record is None:
            is_in_scope = last_url.startswith(("http:", "https:")) and scope.decide(last_url, Hop.REDIRECT)[0]
            failure = "" if is_in_scope and (drops_records or not shard.owns(last_url)) else "it is out of scope"
        elif record.redirect:
            failure = "the redirects go round in a loop"
        else:
            is_fine = record.status in (None, 304, *range(200, 300))
            failure = "" if is_fine else describe(record.status or 0, record.reason)
        if failure and last_url != url:
            failure = f"it redirects to {last_url}: {failure}"
        yield SeedView(url, (first and first.status) or 0, first.redirect if first else "", failure)


def _until(deadline: float, rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        if time.monotonic() > deadline:
            raise _OutOfTime
        yield row


def _seeds(seeds: Iterable[SeedView], scratch: Path, counts: Counter[str]) -> Iterator[str]:
    def row(seed: SeedView) -> tuple[list[object], str]:
        word = "CRAWLED" if seed.status > 0 else "NOTCRAWLED"
        counts[word] += 1
        return [seed.status > 0, -seed.status, seed.url], f"{seed.status} {word} {seed.url} {seed.redirect}".rstrip()

    yield "[code] [status] [seed] [redirect]"
    yield from sorted_lines(map(row, seeds), scratch)


def _hosts(hosts: Iterable[tuple[str, HostTally]], scratch: Path, counts: Counter[str]) -> Iterator[str]:
    def row(host: str, tally: HostTally) -> tuple[list[object], str]:
        fetched = f"{tally.fetched} {tally.bytes}"
        if tally.fetched > 0:
            counts["visited"] += 1
        novel = f"{tally.fetched - tally.duplicates - tally.not_modified} {tally.bytes - tally.duplicate_bytes}"
        known = f"{tally.duplicates} {tally.duplicate_bytes} {tally.not_modified} 0"
        return [-tally.fetched, host], f"{fetched} {host} {tally.refused_by_robots} {tally.queued} {novel} {known}"

    yield (
        "[#urls] [#bytes] [host] [#robots] [#remaining] [#novel-urls] [#novel-bytes] "
        "[#dup-by-hash-urls] [#dup-by-hash-bytes] [#not-modified-urls] [#not-modified-bytes]"
    )
    yield from sorted_lines(starmap(row, hosts), scratch)


def _processor_report(step: Step, lines: Iterable[ReportLine], scratch: Path) -> Iterator[str]:
    if header := step.processor.report_header:
        yield printable(header)
    yield from sorted_lines((([-line.weight], line.text) for line in lines), scratch)


def report_name(processor: str) -> str:
    """The NAME of a processor's `NAME-report.txt`: its own, unless one of the crawl's reports has that."""
    return f"{processor}-processor" if processor in _TAKEN_NAMES else processor


def _crawl(controller: CrawlController, counts: Counter[str], left_out: list[str]) -> Iterator[str]:
    """Yield the crawl report. Read it after the seeds and hosts reports, which fill `counts` and `left_out`."""
    totals = controller.statistics
    seconds = max(totals.seconds, 0.001)
    facts = {
        "crawl name": controller.crawl.order.name,
        "crawl status": " - ".join(filter(None, [controller.state.capitalize(), printable(controller.reason)])),
        "duration": format_duration(totals.seconds),
        "seeds crawled": counts["CRAWLED"],
        "seeds uncrawled": counts["NOTCRAWLED"],
        "hosts visited": counts["visited"],
        "URIs processed": totals.processed,
        "URI successes": totals.fetched,
        "URI failures": totals.failed,
        "URI disregards": totals.disregarded,
        "novel URIs": totals.fetched,
        "total crawled bytes": f"{totals.bytes} ({format_size(totals.bytes)})",
        "novel crawled bytes": f"{totals.bytes} ({format_size(totals.bytes)})",
        "URIs/sec": f"{totals.fetched / seconds:.2f}",
        "KB/sec": f"{totals.bytes / 1000 / seconds:.0f}",
    }
    if totals.probably_skipped:
        facts["URIs probably skipped"] = totals.probably_skipped
    if totals.seen_warning:
        facts["seen filter warning"] = printable(totals.seen_warning)
    yield from (f"{name}: {value}" for name, value in facts.items() if name.split()[0] not in left_out)


def write_reports(controller: CrawlController, has_listings: bool = True) -> None:
    """Write all the reports. They can be made again from the state, so a failure is only a warning."""
    totals, folder = controller.statistics, CrawlFolder(controller.crawl.folder)
    scratch, counts = controller.crawl.scratch, Counter[str]()
    seconds = LISTING_SECONDS if controller.state is CrawlState.STOPPED else math.inf
    deadline = time.monotonic() + (seconds if controller.state in ENDED else LIVE_LISTING_SECONDS)
    left_out: list[str] = []
    try:
        types = (f"{count} {totals.type_bytes[kind]} {kind}" for kind, count in Counter(totals.types).most_common())
        statuses = (f"{count} {status}" for status, count in Counter(totals.statuses).most_common())
        warnings = (f"{each.processor} {each.url or '-'} {each.message}" for each in totals.warnings.values())
        reports: dict[str, Iterable[str]] = {
            "seeds": _seeds(_until(deadline, seed_results(controller.store, controller.crawl.scope)), scratch, counts),
            "hosts": _hosts(_until(deadline, host_tallies(controller.store)), scratch, counts),
            "crawl": _crawl(controller, counts, left_out),
            "warnings": ["[processor] [example] [warning]", *warnings],
            "mimetype": ["[#urls] [#bytes] [mime-types]", *types],
            "responsecode": ["[#urls] [rescode]", *statuses],
        }
        for step in controller.chain.with_hook("report_lines"):
            if (own := controller.report_lines(step)) is not None:
                reports[report_name(step.name)] = _processor_report(step, own, scratch)
        for name, lines in reports.items():
            path = folder.reports / f"{name}-report.txt"
            try:
                if name in ("seeds", "hosts") and not has_listings:
                    raise _OutOfTime
                controller.crawl.disk.replace(path, batched(f"{line}\n" for line in lines))
            except _OutOfTime:
                left_out.append(name)
                why = "it would take too long" if has_listings else "not every shard answered in time"
                path.unlink(missing_ok=True)
                log.warning("the %s report is left out, as %s; it is written when the crawl finishes", name, why)
            except CrawlError as error:
                log.warning("the %s report could not be written: %s", name, error)
    except (OSError, CrawlError) as error:
        log.warning("the reports in %s could not be written: %s", folder.reports, error)


class Reports(Service):
    def __init__(self, controller: CrawlController) -> None:
        self._controller = controller

    def ended(self) -> None:
        write_reports(self._controller)
