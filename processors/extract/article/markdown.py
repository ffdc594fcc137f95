"""An article's blocks as GitHub Flavored Markdown: headings, lists, quotes, fenced code and tables."""

import re
from collections.abc import Iterator
from itertools import groupby, islice

from lxml.html import HtmlElement

from toecrawl.processors.extract.article.markdown_lines import LineWriter, as_a_paragraph, code_span, escaped, fence_for
from toecrawl.processors.extract.text.blocks import HEADINGS, Block

_LISTS = ("ul", "ol", "menu")
_LANGUAGE = re.compile(r"(?:\b(?:language|lang|highlight(?:-source|-lang)?|src)-|brush: ?|sourceCode )([\w+#]{1,20})")
_NO_LANGUAGE = frozenset({"default", "none", "text", "plaintext"})
_MAX_NESTING = 8
_MAX_COLUMNS = 100
_MAX_INDENTED_LINES = 200_000

_Path = tuple[HtmlElement, ...]
"""The lists, entries, quotes, and the table and its cell, that an element is in, from the outside."""
_Placed = tuple[_Path, Block]


def markdown_of(title: str | None, body: list[Block], dom: HtmlElement, url: str) -> str:
    if not body:
        return ""
    writer = _Writer(LineWriter(dom, url))
    is_huge = sum(block.text.count("\n") + 1 for block in body) > _MAX_INDENTED_LINES
    placed = [(() if is_huge else writer.path_of(block.element), block) for block in body]
    # A quote or a list's entry around the whole text is the page's layout.
    shared, (first, _), (last, _) = 0, placed[0], placed[-1]
    for depth, (one, other) in enumerate(zip(first, last, strict=False), 1):
        shared = depth if one is other and one.tag in ("li", "blockquote") and len(body) > 1 else shared
    parts = writer.parts([(path[shared:], block) for path, block in placed], 0)
    return "\n\n".join([*([_heading(1, escaped(title))] if title else []), *parts])


def plain_markdown(title: str | None, text: str) -> str:
    """Markdown for a text of which only the paragraphs are known."""
    paragraphs = [as_a_paragraph(escaped(line)) for line in text.split("\n") if line]
    has_a_title = title and paragraphs
    return "\n\n".join([_heading(1, escaped(title or "")), *paragraphs] if has_a_title else paragraphs)


def _heading(level: int, text: str) -> str:
    return f"{'#' * level} " + (text[:-1] + "\\#" if text.endswith("#") else text)


class _Writer:
    def __init__(self, lines: LineWriter) -> None:
        self._lines = lines
        self._paths: dict[HtmlElement | None, _Path] = {None: ()}

    def path_of(self, element: HtmlElement) -> _Path:
        unknown = []
        above: HtmlElement | None = element
        while above is not None and above not in self._paths:
            unknown.append(above)
            above = above.getparent()
        path = self._paths[above]
        for each in reversed(unknown):
            path = self._paths[each] = (*path, each) if _gives_structure(each, path) else path
        return path

    def parts(self, placed: list[_Placed], depth: int) -> Iterator[str]:
        """The paragraphs, lists and so on of blocks whose paths are the same up to `depth`."""
        for holder, inside in _grouped(placed, depth):
            if holder is None:
                yield from filter(None, (self._block(block) for _, block in inside))
            elif holder.tag == "table":
                yield from self._table(holder, inside, depth + 1)
            elif holder.tag == "blockquote":
                yield _indented("\n\n".join(self.parts(inside, depth + 1)), "> ", "> ")
            else:
                yield self._list(holder, inside, depth + 1)

    def _block(self, block: Block) -> str:
        if block.is_code:
            fence = fence_for(block.text, 3)
            code = block.text.replace("\r\n", "\n").replace("\r", "\n")
            return f"{fence}{_language_of(block.element)}\n{code}\n{fence}"
        lines = self._lines.lines(block)
        if block.element.tag in HEADINGS:
            return _heading(int(str(block.element.tag)[1]), " ".join(filter(None, lines)))
        paragraphs = (map(as_a_paragraph, run) for is_text, run in groupby(lines, bool) if is_text)
        return "\n\n".join(map("\\\n".join, paragraphs))

    def _list(self, holder: HtmlElement, placed: list[_Placed], depth: int) -> str:
        entries = []
        number = _number(holder.get("start"), 1, 10**8)
        for entry, inside in _grouped(placed, depth):
            is_an_entry = entry is not None and entry.tag == "li"
            parts = list(self.parts(inside, depth + is_an_entry))
            marker = f"{number}. " if holder.tag == "ol" else "- "
            is_tight = len(parts) == 2 and parts[1].startswith(("- ", "1. "))
            entries.append(_indented(("\n" if is_tight else "\n\n").join(parts), marker, " " * len(marker)))
            number += 1
        return "\n".join(entries)

    def _table(self, table: HtmlElement, placed: list[_Placed], depth: int) -> Iterator[str]:
        texts: dict[HtmlElement, str] = {}
        if len(table.xpath("(.//tr)[2]")) == 0:
            words = (line for _, block in placed for line in self._lines.lines(block))
            yield as_a_paragraph(" ".join(filter(None, words)))
            return
        for cell, inside in _grouped(placed, depth):
            if cell is None:
                yield from (self._block(block) for _, block in inside)
            else:
                texts[cell] = "<br>".join(line for _, block in inside for line in self._cell_lines(block))
        grid = [row for row in _grid(table) if any(cell in texts for cell in row)]
        if not grid:
            return
        rows = [[texts.get(cell, "") if cell is not None else "" for cell in row] for row in grid]
        header = rows.pop(0) if _is_a_header(grid[0]) else []
        width = max(map(len, grid))
        lines = [header + [""] * (width - len(header)), ["---"] * width, *rows]
        yield "\n".join(f"| {' | '.join(line)} |" for line in lines)

    def _cell_lines(self, block: Block) -> list[str]:
        if block.is_code:
            return [code_span(line.strip(), in_a_cell=True) for line in block.text.splitlines() if line.strip()]
        return list(filter(None, self._lines.lines(block, in_a_cell=True)))


def _grouped(placed: list[_Placed], depth: int) -> Iterator[tuple[HtmlElement | None, list[_Placed]]]:
    for holder, inside in groupby(placed, lambda each: each[0][depth] if len(each[0]) > depth else None):
        yield holder, list(inside)


def _gives_structure(element: HtmlElement, path: _Path) -> bool:
    tag, outer = element.tag, path[-1].tag if path else None
    if outer in ("table", "td", "th"):
        return outer == "table" and tag in ("td", "th")
    if tag == "li":
        return outer in _LISTS
    if tag == "table":
        return _holds_data(element)
    if tag == "ul" and next(element.iter("h1", "h2", "h3", "h4"), None) is not None:
        return False  # it lays out sections
    return (tag in _LISTS or tag == "blockquote") and len(path) < 2 * _MAX_NESTING


def _holds_data(table: HtmlElement) -> bool:
    """Whether it is a table of values, and not one that lays out a page, a note or a listing."""
    if table.get("role") in ("presentation", "none") or table.find(".//table") is not None:
        return False
    widths = [len(row) for row in _grid(table)]
    if not widths or max(widths) > _MAX_COLUMNS:
        return False
    if table.find("thead") is not None or len(table.xpath("(tr|tbody/tr)[1][not(td)]/th")) > 1:
        return True
    has_parts = next(table.iter("pre", "h1", "h2", "h3", "blockquote"), None) is not None
    has_long_cells = any(len(cell) > 30 or len(cell.findall("p")) > 4 for cell in table.iter("td"))
    return max(widths) > 1 and not has_parts and not has_long_cells


def _grid(table: HtmlElement) -> Iterator[list[HtmlElement | None]]:
    """The cells of each row by column, with None where a cell from the left or from above reaches."""
    taken_until: dict[int, int] = {}
    for number, row in enumerate(table.iter("tr")):
        cells: list[HtmlElement | None] = []
        for cell in row.iter("td", "th"):
            while taken_until.get(len(cells), 0) > number:
                cells.append(None)
            span = max(_number(cell.get("colspan"), 1, _MAX_COLUMNS), 1)
            until = number + _number(cell.get("rowspan"), 1, 10**4)
            taken_until.update(dict.fromkeys(range(len(cells), len(cells) + span), until))
            cells += [cell, *[None] * (span - 1)]
            if len(cells) > 2 * _MAX_COLUMNS:
                yield cells
                return
        while cells and cells[-1] is None:
            cells.pop()
        yield cells


def _is_a_header(row: list[HtmlElement | None]) -> bool:
    cells = [cell for cell in row if cell is not None]
    if next(cells[0].iterancestors("thead", "table")).tag == "thead":
        return True
    return all(cell.tag == "th" or not cell.text_content().strip() for cell in cells)


def _number(text: str | None, default: int, most: int) -> int:
    return min(int(text), most) if text and text.isdecimal() and len(text) < 10 else default


def _indented(text: str, first: str, others: str) -> str:
    head, *rest = text.split("\n")
    return "\n".join([first + head, *(others + line if line else others.rstrip() for line in rest)])


def _language_of(listing: HtmlElement) -> str:
    for element in (*listing[:1], listing, *islice(listing.iterancestors(), 2)):
        named = _LANGUAGE.search(f"{element.get('class') or ''} lang-{element.get('data-lang') or ''}"[:300])
        if named:
            return "" if named[1] in _NO_LANGUAGE else named[1]
    return ""
