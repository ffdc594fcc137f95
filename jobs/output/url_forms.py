"""The commonest forms of a crawl's URLs, such as `/index.php?title=*&action=edit`, each with a pattern for it."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from toecrawl.engine.link import Hop
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.logs import CRAWL_LOG, utc
from toecrawl.engine.web.urls import split_url
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.reverse_reader import BLOCK, blocks_backwards
from toecrawl.processors.postprocess.traps.families import as_pattern
from toecrawl.processors.postprocess.utility.words import ACTION_PARAMETERS, WORDS

MOST_URLS = 20_000
"""Only a pass's latest URLs are read, so that neither time nor memory grows with the crawl."""
SMALL_CRAWL = 100
"""A pass of fewer URLs has no waste that would be worth a pattern."""
_SHOWN = 5
_FEWEST = 5
_LONGEST_FORM = 200
_NAME, _NUMBER, _VALUE = "\3", "\4", "\5"
_SHOWN_AS = str.maketrans({_NAME: "*", _NUMBER: "N", _VALUE: "*"})
_PATTERNS = str.maketrans({_NAME: "[^/?]+", _NUMBER: r"\d+", _VALUE: "[^&;]*"})
_KEPT_SEGMENTS = {*WORDS, "page", "feed", "tag", "comments"}
_KEPT_VALUES = {*ACTION_PARAMETERS, "a", "mod", "view", "format"}
_SUFFIX = re.compile(r"\.[a-zA-Z][a-zA-Z0-9]{1,4}$")
_SCRIPT = re.compile(r"\.(?:php|aspx?|jsp|cgi|pl|cfm)$")
_FIELD = re.compile(r"([^&;=]*)(=?)([^&;]*)")


def _field_form(field: re.Match[str]) -> str:
    name, equals, value = field.groups()
    if not equals:
        return name and _VALUE
    return field[0] if name in _KEPT_VALUES and value.replace("_", "").isalpha() else f"{name}={_VALUE}"


def form_of(url: str) -> str:
    """The URL with placeholders for what names one page. The first folder, scripts and the words of actions stay."""
    origin, target = split_url(url)
    path, mark, query = target.partition("?")
    segments = path.split("/")
    last = len(segments) - 1 if segments[-1] else len(segments) - 2
    for index, segment in enumerate(segments):
        if segment.isdecimal():
            segments[index] = _NUMBER
        elif not segment or segment in _KEPT_SEGMENTS or (index == 1 and index < last):
            continue
        elif not (mark and (last == 1 or _SCRIPT.search(segment)) and index == len(segments) - 1):
            suffix = _SUFFIX.search(segment, 1) if index == last else None
            segments[index] = _NAME + (suffix[0] if suffix else "")
    return origin + "/".join(segments) + mark + (query and _FIELD.sub(_field_form, query))


def pattern_of(form: str) -> str:
    """A regular expression for the URLs of a form. It has no quote, so that it can be pasted between single ones."""
    return f"^{as_pattern(form).translate(_PATTERNS)}$"


def _fetched_since(log: Path, start: float) -> Iterator[str]:
    """The URLs that got a response from that time on, the latest first."""
    first_time = f"{utc(int(start))}.{int(start % 1 * 1000):03}"
    for _, block in blocks_backwards(log, 0, log.stat().st_size, BLOCK):
        for line in reversed(block.decode(errors="replace").splitlines()):
            columns = line.split(maxsplit=5)
            if len(columns) < 6 or not columns[3].startswith("http"):
                continue
            if columns[0] < first_time:
                return
            if columns[1].isdecimal() and not columns[4].endswith(Hop.PREREQUISITE):
                yield columns[3]


def common_forms(folder: Path, totals: Statistics) -> Iterator[str]:
    """The summary's lines on the forms that this pass has fetched most, over all shards."""
    if totals.documents < SMALL_CRAWL:
        return
    logs = CrawlFolder(folder).parts_of(CRAWL_LOG)
    counts: Counter[str] = Counter()
    is_cut = False
    for log in logs:
        urls = _fetched_since(log, totals.started)
        counts.update(map(form_of, islice(urls, MOST_URLS // len(logs))))
        is_cut |= next(urls, None) is not None
    common = [(form, count) for form, count in counts.items() if count >= _FEWEST and len(form) <= _LONGEST_FORM]
    common.sort(key=lambda pair: (-pair[1], pair[0]))
    for form, count in common[:_SHOWN]:
        shown = form.translate(_SHOWN_AS)
        yield f"{count:{len(f'{common[0][1]:,}')},} like {shown}  (pattern '{pattern_of(form)}')"
    if common and is_cut:
        yield f"among the last {counts.total():,} URLs"
    if common:
        yield "The site's content is among these. Only if a form is of no use, put its pattern in scope.exclude."
