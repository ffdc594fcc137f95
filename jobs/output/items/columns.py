"""Items as a table: which columns they have, of what type, and each item's row."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec

from toecrawl.engine.errors import JobError
from toecrawl.jobs.output.items.files import Item

MAX_DEPTH = 8
"""A mapping that lies deeper stays in one cell."""
MAX_CELL = 32_000
"""Excel spills what is over 32,767 UTF-16 units into the next row, where it could begin a formula."""
_SURELY_SHORT_LINE = MAX_CELL // 8
Watch = Callable[["Column", object], None]
_CONTROLS = re.compile(r"[\x00-\x1f\x7f]")


class _Long:
    """Stands for the integers that fit 64 bits, but not a float."""


class _Huge:
    """Stands for the integers that do not fit 64 bits."""


def _kind(value: object) -> type:
    if type(value) is int and not -(2**53) <= value <= 2**53:
        return _Long if -(2**63) <= value < 2**63 else _Huge
    return type(value)


def _common_type(kinds: set[type]) -> type:
    """The first of bool, int, float, list and str that holds values of all these kinds exactly."""
    kinds = kinds - {type(None)}
    for common, members in ((bool, {bool}), (int, {int, _Long}), (float, {int, float}), (list, {list})):
        if kinds and kinds <= members:
            return common
    return str


def as_text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


@dataclass(slots=True, eq=False)
class Column:
    name: str
    index: int = -1
    kinds: set[type] = field(default_factory=set)
    element_kinds: set[type] = field(default_factory=set)
    children: dict[str, "Column"] = field(default_factory=dict)

    @property
    def cell_type(self) -> Any:
        """The type of the column's cells: bool, int, float, list or str."""
        return _common_type(self.kinds)

    @property
    def element_type(self) -> Any:
        """The element type of a column of lists: bool, int, float or str, or None if they hold lists or mappings."""
        return None if self.element_kinds & {list, dict} else _common_type(self.element_kinds)


class Table:
    """The columns of some items: in the order in which they first appeared, a mapping's together, and `pass` last."""

    def __init__(
        self, lines: Iterable[tuple[bytes, Item]], max_columns: int, format_name: str, watch: Watch | None = None
    ) -> None:
        """Learn the items' keys and types. `watch` is called with each cell of an item that has a long line."""
        self._root = Column("")
        self._max_columns, self._format_name = max_columns, format_name
        self._leaves = 1
        for line, item in lines:
            self._learn(self._root, item, 1, watch if len(line) > _SURELY_SHORT_LINE else None)
        top = self._root.children
        top["pass"] = top.pop("pass", Column("pass"))
        self.columns = list(_with_cells(self._root))
        self.check_width(len(self.columns))
        for index, column in enumerate(self.columns):
            column.index = index

    def _learn(self, parent: Column, mapping: Item, depth: int, watch: Watch | None) -> None:
        for key, value in mapping.items():
            if (column := parent.children.get(key)) is None:
                self._leaves += bool(parent.children)
                self.check_width(self._leaves)
                column = parent.children[key] = Column(f"{parent.name}.{key}" if depth > 1 else key)
            kind = type(value)
            if kind is dict and depth < MAX_DEPTH:
                self._learn(column, value, depth + 1, watch)
            elif value is not None:
                column.kinds.add(_kind(value) if kind is int else kind)
                if kind is list:
                    column.element_kinds.update(map(_kind, value))
                if watch:
                    watch(column, value)

    def check_width(self, columns: int) -> None:
        if columns > self._max_columns:
            raise JobError(
                f"these items have over {self._max_columns:,} columns, which is the limit for {self._format_name}; "
                "export them as jsonl"
            )

    def row(self, item: Item) -> list[Any]:
        cells: list[Any] = [None] * len(self.columns)
        _fill(cells, self._root, item, 1)
        return cells


def _with_cells(parent: Column) -> Iterator[Column]:
    for column in parent.children.values():
        if column.kinds or not column.children:
            yield column
        yield from _with_cells(column)


def _fill(cells: list[Any], parent: Column, mapping: Item, depth: int) -> None:
    for key, value in mapping.items():
        if type(value) is dict and depth < MAX_DEPTH:
            _fill(cells, parent.children[key], value, depth + 1)
        elif value is not None:
            cells[parent.children[key].index] = value


def distinct_names(names: list[str], fold: Callable[[str], str] = str) -> list[str]:
    """Make names distinct under `fold`, by adding `_2`, `_3` and so on. None is left empty or with control codes."""
    names = [_CONTROLS.sub(" ", name) or "_" for name in names]
    reserved, given = set(map(fold, names)), dict[str, str]()
    for name in names:
        free, number = name, 1
        while fold(free) in given or (number > 1 and fold(free) in reserved):
            number += 1
            free = f"{name}_{number}"
        given[fold(free)] = free
    return list(given.values())
