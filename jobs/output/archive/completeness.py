"""`reports/completeness-report.txt`: for each seed, what is missing and which pages hold it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, groupby

from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.logs import SCOPE_LOG
from toecrawl.engine.util.text import printable
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.file_io import batched
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.archive.gaps import GapKind, Gaps
from toecrawl.processors.postprocess.left_out.causes import (
    ASKED_FOR,
    TO_GET_THEM,
    cause_named,
    cause_of_warning,
    counted_urls,
)

REPORT = "reports/completeness-report.txt"
NOUNS = {
    GapKind.EMBED: "missing embed",
    GapKind.FAILURE: "failure",
    GapKind.BROKEN_LINK: "broken link",
    GapKind.SHELL: "empty shell",
    GapKind.PARTLY_RENDERED: "partly rendered page",
    GapKind.LEFT_OUT: "left-out URL",
}
_SHOWN_SEEDS = 20


@dataclass
class Completeness:
    seeds: int = 0
    incomplete: int = 0
    gaps: Counter[GapKind] = field(default_factory=Counter)
    headlines: list[str] = field(default_factory=list)
    """The summary lines of the first few seeds that have gaps."""


def in_words(counts: Mapping[GapKind, int], gaps: Gaps) -> str:
    has_doubts = gaps.lost_lines or gaps.unread or gaps.totals.queued or _seed_warnings(gaps)
    nothing = "no gaps known" if has_doubts else "nothing missing"
    return ", ".join(counted(counts[kind], NOUNS[kind]) for kind in GapKind if counts.get(kind)) or nothing


def _seed_warnings(gaps: Gaps) -> list[tuple[str, str]]:
    """The cause and the text of each warning that a seed gave no link to follow."""
    warnings = [(name, each) for name, each in gaps.totals.warnings.items() if name.startswith("left_out seeds ")]
    return [(cause_of_warning(name), str(each).partition(": ")[2]) for name, each in warnings]


def of_left_out(gaps: Gaps) -> list[str]:
    """What was left out of the crawled sites, a line for each cause, with the settings that would get it."""
    warnings, counted_causes = _seed_warnings(gaps), gaps.left_out + gaps.now_allowed
    lines = [f"Warning: {text}" for cause, text in warnings if cause not in counted_causes]
    needs_a_change = bool(lines or gaps.left_out.keys() - ASKED_FOR)
    for cause, count in gaps.left_out.most_common():
        facts = counted_urls(cause, count)
        if cause in dict(warnings):
            facts += ", so a seed gave no link to follow"
        if cause in ASKED_FOR:
            lines.append(f"Left out as the job says: {facts}.")
        else:
            lines.append(f"Left out: {facts}{TO_GET_THEM}{cause_named(cause).remedy}.")
    if needs_a_change:
        lines.append(gaps.remedies.after_a_change([*dict(warnings), *gaps.left_out]))
    for cause, count in gaps.now_allowed.most_common():
        facts = counted_urls(cause, count)
        lines.append(f"Left out, but now allowed: {facts}{TO_GET_THEM}run {gaps.remedies.command_for([cause])}.")
    if gaps.other_sites:
        pages = counted(gaps.other_sites, "link to a page of another site", "links to pages of other sites")
        lines.append(f"Not counted: {pages}; see {SCOPE_LOG}.")
    return lines


def of_the_queue(gaps: Gaps) -> list[str]:
    if not gaps.totals.queued:
        return []
    return [f"Still queued: {counted(gaps.totals.queued, 'URL')}. {gaps.remedies.for_the_queue(gaps.totals)}"]


def of_lost_lines(folder: CrawlFolder, gaps: Gaps) -> list[str]:
    if not gaps.lost_lines:
        return []
    return [
        f"Not known: crawl.log has lost {counted(gaps.lost_lines, 'line')} of this pass, so seeds and links that got "
        f"no response may be missing unnoticed. Put the rotated files back in {folder.path / 'logs'}, "
        f"or ask for everything again: toecrawl crawl {folder.path} --again"
    ]


def _lines(gaps: Gaps, totals: Completeness) -> Iterator[str]:
    for seed, archived in gaps.seeds():
        counts = gaps.counts(seed)
        headline = f"{seed} {counted(archived, 'URL')} archived, {in_words(counts, gaps)}"
        yield headline
        totals.seeds += 1
        if any(counts.values()):
            totals.incomplete += 1
            totals.gaps.update(counts)
            if totals.incomplete <= _SHOWN_SEEDS:
                totals.headlines.append(headline)
        for kind in filter(counts.get, GapKind):
            for (url, cause), rows in groupby(gaps.listed(seed, kind), lambda row: row[:2]):
                yield f"  {NOUNS[kind]} {url} {cause}"
                yield from (f"    on {page}" for _, _, page in rows if page)


def write_completeness(folder: CrawlFolder, gaps: Gaps) -> Completeness:
    totals = Completeness()
    lines = chain(of_lost_lines(folder, gaps), of_the_queue(gaps), of_left_out(gaps), _lines(gaps, totals))
    Disk().replace(folder.path / REPORT, batched(printable(line) + "\n" for line in lines))
    return totals
