"""What `toecrawl crawl` prints at the end."""

from collections.abc import Iterator, Mapping

from toecrawl.engine.chain import ERROR_LOG
from toecrawl.engine.controller import CrawlController, CrawlState
from toecrawl.engine.crawl_log import CRAWL_LOG
from toecrawl.engine.status import describe
from toecrawl.engine.text import printable
from toecrawl.engine.units import format_duration, format_size
from toecrawl.jobs.reports import seed_results

_SHOWN_SEEDS = 10


def _headline(controller: CrawlController) -> str:
    name, folder = controller.crawl.order.name, controller.crawl.folder
    if controller.state is CrawlState.FAILED:
        return f"Failed: {name}: {controller.reason}. Once that is mended, the same command goes on."
    if controller.state is CrawlState.STOPPED:
        return f"Stopped: {name}. The same command goes on from here."
    if controller.reason:
        return f"Finished: {name} {controller.reason}. Raise it in the job, and run again to go on."
    if controller.nothing_to_do:
        return f"Already finished: {name}, in {folder}. Nothing was fetched."
    return f"Finished: {name}."


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items(), key=lambda pair: -pair[1]))


def _rows(controller: CrawlController) -> Iterator[tuple[str, str]]:
    totals, folder = controller.statistics, controller.crawl.folder
    rate = f" ({totals.fetched / totals.seconds:,.1f}/s)" if totals.seconds and totals.fetched else ""
    yield "Fetched", f"{totals.fetched:,} URLs, {format_size(totals.bytes)}, in {format_duration(totals.seconds)}{rate}"
    if totals.queued:
        yield "Still queued", f"{totals.queued:,}"
    for status, count in sorted(totals.statuses.items(), key=lambda pair: -pair[1])[:12]:
        yield "Results", f"{count:,} {describe(status)}"
    if totals.rejected:
        yield "Links out of scope", _counts(totals.rejected)
    failed = [seed for seed in seed_results(controller.store) if seed.failure]
    for seed in failed[:_SHOWN_SEEDS]:
        yield "Failed seeds", f"{seed.url}: {seed.failure}"
    if len(failed) > _SHOWN_SEEDS:
        yield "Failed seeds", f"and {len(failed) - _SHOWN_SEEDS:,} more, in the seeds report"
    if totals.processor_errors:
        yield "Processor errors", f"{_counts(totals.processor_errors)}; see {folder / ERROR_LOG}"
    for name, count in totals.items.items():
        yield "Items", f"{folder / 'items' / name}.jsonl ({count:,})"
    for label, place in {"Archive": "warcs/", "Mirror": "mirror/", "Log": CRAWL_LOG, "Reports": "reports/"}.items():
        if (folder / place).exists():
            yield label, f"{folder}/{place}"


def summary(controller: CrawlController) -> Iterator[str]:
    yield printable(_headline(controller))
    last = ""
    for label, text in _rows(controller):
        yield f"  {'' if label == last else label:20}{printable(text)}"
        last = label
