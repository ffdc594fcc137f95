"""Reads seeds, and seeds files. A bad line is reported and skipped."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from toecrawl.engine.dropped import MAX_URL_LENGTH
from toecrawl.engine.errors import JobError
from toecrawl.engine.order.secrets import LOGIN_IN_SEED
from toecrawl.engine.scope.prefixes import written_surts
from toecrawl.engine.util.csv_sniffer import sniff_delimiter, stated_delimiter
from toecrawl.engine.util.textfile import open_text
from toecrawl.engine.web.urls import host_of, parse_seed, without_userinfo
from toecrawl.jobs.config.problems import Problem, ProblemsFound, shown

MAX_LINE = 65_536
Report = Callable[[Problem], None]

_INVISIBLE = " \t\r\n\u00a0\u3000\u200b\ufeff\x1a"
_WITH_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+]*://")
_WITHOUT_SCHEME = re.compile(
    r"(?://)?(?:(?:[\w-]+\.)+[^\W\d_][\w-]+\.?|\d+(?:\.\d+){3}|\[[\da-fA-F:]+\]|localhost|[\w-]+(?=:\d))"
    r"(?::\d+)?(?:[/?#].*)?"
)
_DOTLESS = re.compile(r"[A-Za-z][A-Za-z0-9-]{0,62}(?:/[!-~]{0,100})?")
_SURT_LINE = re.compile(r"[+-](?:\w+://)?\(")
_COMMENT = re.compile(r"(?:^|\s)#.*")
_URL_HEADING = re.compile(r"\b(?:urls?|uris?|seeds?|links?|address|website)\b|网址|链接|地址|網址", re.IGNORECASE)
_DELIMITERS = "\t,;|"
_SAMPLE_LINES = 50


def seed_url(text: str) -> str:
    """A seed's URL, or ValueError with the reason. Stricter than a browser, so that a title is not taken for a host."""
    text = text.strip(_INVISIBLE)
    if "\ufffd" in text:
        raise ValueError("it has unreadable bytes; save the file as UTF-8")
    if text.startswith(("+", "-")):
        raise ValueError("+ and - lines are read only in a seeds file; use scope.prefixes and scope.exclude")
    if not _WITH_SCHEME.match(text) and not _WITHOUT_SCHEME.fullmatch(text):
        url = f"http://{text}" if "/" in text else f"http://{text}/"
        raise ValueError(f"not a URL; if you mean a host, write {url}" if _DOTLESS.fullmatch(text) else "not a URL")
    if re.search(r"\s", text):
        raise ValueError("it holds a space; write one URL to a line, with %20 for a space")
    if len(text) > MAX_URL_LENGTH or len(url := parse_seed(text)) > MAX_URL_LENGTH:
        raise ValueError(f"it is longer than {MAX_URL_LENGTH:,} characters")
    if re.search(r"[^\w.:\[\]-]", host_of(url)):
        raise ValueError("not a valid host name")
    if without_userinfo(url) != url:
        raise ValueError(LOGIN_IN_SEED)
    return url


@dataclass
class ScopeLines:
    """The SURT prefixes that Heritrix's `+` and `-` lines stand for."""

    plus: list[str] = field(default_factory=list)
    minus: list[str] = field(default_factory=list)

    def read(self, line: str) -> None:
        """Adds the prefixes of a `+` or `-` line, or raises ValueError with the reason."""
        surts = self.plus if line[0] == "+" else self.minus
        text = line[1:]
        if not text or text[0] in _INVISIBLE + "+-":
            # It may as well be an item of a list, which a guess would turn from a seed into its opposite.
            raise ValueError(f"a prefix must follow {line[0]} at once; for a seed, take the {line[0]} away")
        surts += written_surts(text, seed_url)


def _is_url(text: str) -> bool:
    try:
        seed_url(text)
    except ValueError:
        return False
    return True


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line.replace("\0", "\ufffd")], delimiter=delimiter), [])
    return [cell.strip(_INVISIBLE) for cell in cells]


class _Layout:
    """Where the URL is in a line: it is the whole line, or one column of a table."""

    def __init__(self, sample: list[str], is_csv: bool, stated: str | None) -> None:
        # URLs hold commas too, so a comma needs a sign: a heading, quotes, or a line that is no URL as a whole.
        signs = "".join(line[-1] if _is_url(line) else line for line in sample)
        candidates = [delimiter for delimiter in _DELIMITERS if is_csv or delimiter in signs]
        delimiter = stated or sniff_delimiter(sample, candidates) or "\t"
        rows = [_cells(line, delimiter) for line in sample]
        rows = [cells for cells in rows if len(cells) > 1]
        is_table = 2 * len(rows) > len(sample)
        self.delimiter = delimiter if is_table else "\t"
        self.column = self._url_column(rows) if is_table else 0

    @staticmethod
    def _url_column(rows: list[list[str]]) -> int:
        def score(column: int) -> tuple[bool, bool, int, int]:
            cells = [row[column] for row in rows if column < len(row)]
            urls = [cell for cell in cells if _is_url(cell)]
            headed = any(_URL_HEADING.search(cell.replace("_", " ")) for cell in cells[:3] if cell not in urls)
            return bool(urls), headed, sum("://" in url for url in urls), len(urls)

        return max(range(min(100, max(map(len, rows)))), key=score)

    def pick(self, line: str) -> str:
        if self.delimiter not in line and not line.startswith('"'):
            return line
        cells = _cells(line, self.delimiter)
        if self.column < len(cells) and cells[self.column]:
            return cells[self.column]
        return next((cell for cell in cells if _is_url(cell)), " ".join(filter(None, cells)))


def _lines(file: TextIO, name: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), 1):
        if len(line) >= MAX_LINE:
            raise JobError(f"{name}:{number}: the line is longer than {MAX_LINE:,} characters")
        line = line.strip(_INVISIBLE.replace("\t", ""))
        if line.strip(_DELIMITERS + ' "') and not line.lstrip("\t").startswith("#"):
            yield number, line


def seed_entries(file: TextIO, name: str) -> Iterator[tuple[int, str]]:
    """Each seed, `+` or `-` line as it was written, after its line's number."""
    lines = _lines(file, name)
    sample = list(islice(lines, _SAMPLE_LINES))
    stated = stated_delimiter(sample[0][1]) if sample else None
    if stated:
        del sample[0]
    rows = [_COMMENT.sub("", line) for _, line in sample if not _SURT_LINE.match(line)]
    layout = _Layout(rows, name.lower().endswith(".csv"), stated)
    for index, (number, line) in enumerate(chain(sample, lines)):
        text = _COMMENT.sub("", line if _SURT_LINE.match(line) else layout.pick(line)).strip(_INVISIBLE)
        is_heading = index < 3 and len(text) < 30 and _URL_HEADING.search(text) and not re.search("[:/.]", text)
        if not is_heading:
            yield number, text


def surt_entries(file: TextIO, name: str) -> Iterator[tuple[int, str]]:
    """Each prefix as it was written, after its line's number."""
    for index, (number, line) in enumerate(_lines(file, name)):
        text = _COMMENT.sub("", line).strip(_INVISIBLE)
        if index or re.search(r"[.(/]|:\d|localhost", text):  # a first line without these is a title
            yield number, text


def file_seeds(path: Path, report: Report, scope_lines: ScopeLines) -> Iterator[str]:
    with open_text(path) as file:
        for number, text in seed_entries(file, str(path)):
            try:
                if text.startswith(("+", "-")):
                    scope_lines.read(text)
                else:
                    yield seed_url(text)
            except ValueError as error:
                report(Problem(str(path), number, (), f"skipped {shown(text)}: {error}"))


def file_surts(path: Path, signs: str) -> list[str]:
    """The prefixes of a `surts` rule's file. A bad line is an error, since the rule may be there to keep it out."""
    surts: list[str] = []
    with open_text(path) as file:
        for number, text in surt_entries(file, str(path)):
            try:
                if text.startswith("-") and "-" not in signs:
                    raise ValueError("a - line belongs in a rule that rejects what it lists")
                surts += written_surts(text[1:] if text.startswith(tuple(signs)) else text, seed_url)
            except ValueError as error:
                raise ProblemsFound([Problem(str(path), number, (), f"{shown(text)}: {error}")]) from None
    return surts
