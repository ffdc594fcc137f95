"""A list of terms, from a text file or from a spreadsheet saved as CSV."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from toecrawl.engine.errors import JobError
from toecrawl.engine.util.csv_sniffer import sniff_delimiter, stated_delimiter
from toecrawl.engine.util.textfile import open_text
from toecrawl.processors.postprocess.keywords.expressions import Term, any_of, parse_term
from toecrawl.processors.postprocess.keywords.folding import fold

MAX_CHARACTERS = 20_000_000
_TITLE_ROWS = 5
_TERMS = re.compile(r"(?:search |watch )?(?:terms?|key ?words?)|(?:监测|监控|搜索)?关键[词字]")
_NAMES = re.compile(r"(?:company |brand |product )?name|company|brand|phrase|(?:公司|企业|品牌|产品)?名称|公司|品牌")
_ALIASES = re.compile(
    r"(?:alias(?:es)?|synonyms?|variants?|other names?|english name|别名|别称|简称|同义词|英文名称?)[ _]?\d*"
)
_COMMENT = re.compile(r"^\s*[#＃].*|\s#(?:\s[^\"”/]*)?$")
_CODE_FENCE = re.compile(r"^```\w*$", re.MULTILINE)  # around a list that was pasted from a chat
_BETWEEN_ALIASES = re.compile(r"[;；，、\n]")


class _TermRow(NamedTuple):
    line: int
    cells: list[str]


def read_terms(path: Path) -> list[Term]:
    """The terms of a file. A mistake raises ValueError, which names the file and the line."""
    try:
        with open_text(path) as file:
            text = file.read(MAX_CHARACTERS + 1)
    except JobError as error:
        raise ValueError(str(error)) from None
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"{path}: a file of terms may have up to {MAX_CHARACTERS:,} characters")
    lines = _CODE_FENCE.sub("", text.replace("\ufeff", "").rstrip("\x1a")).split("\n")
    all_rows = _table_rows(lines, path) if _is_table(path) else _text_rows(lines)
    rows = [row for row in all_rows if any(row.cells)]
    terms = []
    for line, cells in _under_the_headings(rows, path):
        try:
            if any("\ufffd" in cell or "\0" in cell for cell in cells):
                raise ValueError("this line cannot be read as text; save the file as UTF-8")
            if aliases := [parse_term(cell) for cell in cells if cell.strip()]:
                terms.append(Term(aliases[0].name, any_of([alias.expression for alias in aliases])))
        except ValueError as error:
            raise ValueError(f"{path}:{line}: {error}") from None
    if not terms:
        raise ValueError(f"{path}: there are no terms in it")
    return terms


def _is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv")


def _text_rows(lines: list[str]) -> Iterator[_TermRow]:
    for number, line in enumerate(lines, 1):
        yield _TermRow(number, [cell.strip() for cell in _COMMENT.sub("", line).split("\t")])


def _table_rows(lines: list[str], path: Path) -> Iterator[_TermRow]:
    stated = stated_delimiter(lines[0])
    lines = ["" if line.lstrip().startswith("#") or (stated and not n) else line for n, line in enumerate(lines)]
    usual = "\t" if path.suffix.lower() == ".tsv" else ","
    delimiter = stated or sniff_delimiter(lines[:100], "\t,;") or usual
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield _TermRow(number, [cell.strip() for cell in cells])
            number = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{path}:{number}: this is not valid CSV ({error}); check its quotes") from None


def _under_the_headings(rows: list[_TermRow], path: Path) -> Iterator[_TermRow]:
    """The term and its aliases from each row. Without a row of headings, that is every cell."""
    for index, row in enumerate(rows[: _TITLE_ROWS + 1]):
        headings = [fold(cell).strip(" :") for cell in row.cells]
        own = [n for n, heading in enumerate(headings) if _TERMS.fullmatch(heading)]
        # Further down a plain list, a word such as "brand" is a term.
        if not index or sum(map(bool, headings)) > 1:
            own += [n for n, heading in enumerate(headings) if _NAMES.fullmatch(heading)]
        if own and len(headings) == 1 and not _is_table(path):
            yield from rows[index + 1 :]
            return
        if own:
            aliases = [n for n, heading in enumerate(headings) if _ALIASES.fullmatch(heading)]
            for line, cells in rows[index + 1 :]:
                if any(cells[len(headings) :]):
                    raise ValueError(f"{path}:{line}: this row has more cells than the headings on line {row.line}")
                cells = cells + [""] * len(headings)
                if cells[: len(headings)] != row.cells:
                    yield _TermRow(line, [cells[own[0]], *(alias for n in aliases for alias in _aliases(cells[n]))])
            return
    yield from rows


def _aliases(cell: str) -> list[str]:
    return [cell] if re.search(r'["“]|(?:^|[\s(|])/', cell) else _BETWEEN_ALIASES.split(cell)
