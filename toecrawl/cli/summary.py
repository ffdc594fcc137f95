"""What `toecrawl crawl` prints at the end."""

import contextlib
import heapq
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.order.units import format_duration, format_size
from toecrawl.engine.run.chain import ERROR_LOG, Step
from toecrawl.engine.run.controller import CrawlController, CrawlState
from toecrawl.engine.run.service import Service
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.status import describe
from toecrawl.engine.storage.logs import CRAWL_LOG
from toecrawl.engine.util.text import printable
from toecrawl.engine.web.urls import host_of
from toecrawl.jobs.config.job import as_name
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.archive.remedies import Remedies
from toecrawl.jobs.output.reports import report_name, seed_results
from toecrawl.jobs.output.url_forms import common_forms
from toecrawl.processors.postprocess.left_out.causes import TO_GET_THEM, cause_named, cause_of_warning, is_lifted

_SHOWN_SEEDS = 10
_SEARCHED_SEEDS = 50_000
_SHOWN_RESULTS = 12
_SHOWN_REPORT_LINES = 5
_SHOWN_WARNINGS = 10
_TURNED_AWAY = "Links turned away"


def _headline(controller: CrawlController) -> str:
    name, folder = controller.crawl.order.name, controller.crawl.folder
    if controller.state is CrawlState.FAILED:
        failure = f"Failed: {name}: {controller.reason}"
        return failure if "toecrawl repair" in failure else f"{failure}. Once that is fixed, the same command goes on."
    if controller.state is CrawlState.STOPPED:
        return f"Stopped: {name}. The same command goes on from here."
    if controller.reason:
        queued = counted(controller.statistics.queued, "URL")
        advice = Remedies(CrawlFolder(folder)).past_the_limit(controller.reason.rpartition(".")[2])
        return f"Finished: {name} {controller.reason}, with {queued} still queued. {advice}"
    if controller.nothing_to_do:
        return f"Already finished: {name}, in {folder}. Nothing was fetched; --again begins a new pass."
    seeds = controller.crawl.order.seeds
    is_a_host = seeds and name == as_name(host_of(seeds[0]))
    return f"Finished: {name}, in {folder}." if is_a_host and folder.name != name else f"Finished: {name}."


def _largest_first(counts: Mapping[str, int]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))


def _numbers(totals: Statistics) -> Iterator[tuple[str, int, str]]:
    rate = f", {totals.fetched / totals.seconds:,.1f}/s" if totals.seconds and totals.fetched else ""
    amount = f"{format_size(totals.bytes)} in {format_duration(totals.seconds)}{rate}"
    yield "Fetched", totals.fetched, f"{'URL' if totals.fetched == 1 else 'URLs'} ({amount})"
    if totals.revisits:
        yield "Not stored again", totals.revisits, "that the archive already had"
    if totals.queued:
        yield "Still queued", totals.queued, ""
    if totals.skipped:
        urls = "known URL that was" if totals.skipped == 1 else "known URLs that were"
        yield "Skipped", totals.skipped, f"{urls} not due; --full asks for all"
    statuses = totals.statuses | {404: totals.statuses.get(404, 0) - totals.missing_robots}
    results = _largest_first({describe(status): count for status, count in statuses.items() if count})
    for meaning, count in results[:_SHOWN_RESULTS]:
        yield "Results", count, meaning
    if rest := results[_SHOWN_RESULTS:]:
        yield "Results", sum(count for _, count in rest), "with other statuses"
    if totals.missing_robots:
        yield "Results", totals.missing_robots, "robots.txt not there, which allows everything"
    if totals.given_up:
        yield "Not tried", totals.given_up, "on hosts that were given up; `toecrawl patch` tries all failures again"
    if totals.probably_skipped:
        yield "Probably skipped", totals.probably_skipped, "that the seen filter took for known URLs"
    for rule, count in _largest_first(totals.rejected):
        yield _TURNED_AWAY, count, cause_named(rule).phrase


def _processor_summary(controller: CrawlController, step: Step) -> Iterator[str]:
    with contextlib.suppress(CrawlError):  # the report has failed too, and has said so
        lines = (line for line in controller.report_lines(step) or () if line.summary)
        first = heapq.nlargest(_SHOWN_REPORT_LINES + 1, lines, key=lambda line: line.weight)
        yield from (line.summary for line in first[:_SHOWN_REPORT_LINES])
        if len(first) > _SHOWN_REPORT_LINES:
            yield f"and more, in the {report_name(step.name)} report"


def _warnings(controller: CrawlController) -> Iterator[str]:
    warnings, remedies = controller.statistics.warnings, Remedies(CrawlFolder(controller.crawl.folder))
    causes = []
    for name, warning in islice(warnings.items(), _SHOWN_WARNINGS):
        is_of_left_out = warning.processor == "left_out"
        if is_of_left_out and is_lifted(cause_of_warning(name), controller.crawl.order):
            facts = str(warning).partition(TO_GET_THEM)[0]
            yield f"{facts}. The job now allows them{TO_GET_THEM}run {remedies.new_pass}"
        else:
            causes += [cause_of_warning(name)] if is_of_left_out else []
            yield str(warning)
    if len(warnings) > _SHOWN_WARNINGS:
        yield "and more, in the warnings report"
    if causes:
        yield remedies.after_a_change(causes)


def _failed_seeds(controller: CrawlController) -> Iterator[str]:
    seeds = seed_results(controller.store, controller.crawl.scope)
    failed = (seed for seed in islice(seeds, _SEARCHED_SEEDS) if seed.failure)
    shown = [f"{seed.url}: {seed.failure}" for seed in islice(failed, _SHOWN_SEEDS)]
    yield from shown
    more = sum(1 for _ in failed)
    if next(seeds, None):
        yield f"{len(shown) + more:,} of the first {_SEARCHED_SEEDS:,} seeds; the seeds report covers them all"
    elif more:
        yield f"and {more:,} more, in the seeds report"


def _place(folder: Path, name: str) -> str:
    """Return an output's path, or with several shards a shell pattern for all its files."""
    is_divided = any(path != folder / name for path in CrawlFolder(folder).parts_of(name))
    return f"{folder}/{name.replace('.', '*.' if (folder / name).exists() else '-*.') if is_divided else name}"


def _rows(controller: CrawlController) -> Iterator[tuple[str, str]]:
    totals, folder = controller.statistics, controller.crawl.folder
    numbers = list(_numbers(totals))
    width = max(len(f"{count:,}") for _, count, _ in numbers)
    for label, count, text in numbers:
        yield label, f"{count:{width},} {text}".rstrip()
    if totals.rejected:
        yield _TURNED_AWAY, "(a URL counts for each page that links to it; `toecrawl completeness` counts each once)"
    for name, count in _largest_first(totals.processor_errors):
        yield "Processor errors", f"{count:{width},} in {name}"
    if totals.seen_warning:
        yield "Seen filter", totals.seen_warning
    yield from (("Warnings", text) for text in _warnings(controller))
    for step in controller.chain.with_hook("report_lines"):
        yield from ((step.name.capitalize(), text) for text in _processor_summary(controller, step))
    yield from (("Commonest URLs", text) for text in common_forms(folder, totals))
    yield from (("Failed seeds", text) for text in _failed_seeds(controller))
    for name, count in totals.items.items():
        yield "Items", f"{_place(folder, f'items/{name}.jsonl')} ({counted(count, 'item')})"
    places = {"Archive": "warcs/", "Mirror": "mirror/", "Log": CRAWL_LOG, "Errors": ERROR_LOG, "Reports": "reports/"}
    for label, place in places.items():
        if (folder / place).exists() or CrawlFolder(folder).parts_of(place):
            yield label, _place(folder, place)


def summary(controller: CrawlController) -> Iterator[str]:
    yield printable(_headline(controller))
    last = ""
    for label, text in _rows(controller):
        yield f"  {'' if label == last else label:19} {printable(text)}"
        last = label


class Summary(Service):
    """Adds the summary to `lines` at the end of a run, while the store is still open."""

    def __init__(self, controller: CrawlController, lines: list[str]) -> None:
        self._controller, self._lines = controller, lines

    def ended(self) -> None:
        self._lines.extend(summary(self._controller))
