"""What a crawl's passes found to be new, changed or gone, filtered."""

import asyncio
import sqlite3
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.items.files import Item, pass_of
from toecrawl.jobs.output.items.index import IndexLayout, ItemIndex, conditions, progress, text_of

_SCHEMA = """
CREATE TABLE IF NOT EXISTS changes (start INTEGER PRIMARY KEY, pass INTEGER, found TEXT, kind TEXT, change TEXT);
CREATE INDEX IF NOT EXISTS by_age ON changes (pass, found);
"""
_NEWEST_FIRST = "ORDER BY pass DESC, found DESC, start DESC"
_LISTED_KINDS = 100


class ChangeFilter(Struct, forbid_unknown_fields=True):
    pass_number: Annotated[int, Meta(ge=1, le=2**62)] | None = field(name="pass", default=None)
    kind: Annotated[str, Meta(description="`page`, or the item name of a record.")] = ""
    change: Literal["new", "changed", "gone"] | None = None


class ChangePage(Struct):
    changes: list[Item]
    """Newest first."""
    before: int | None
    """Pass it as `before` for older changes; None if there are none."""
    counts: dict[str, int]
    """How many changes the filter shows, by `change`."""
    passes: list[int]
    kinds: list[str]
    """Like `passes`: all that have changes, whatever the filter."""
    skipped: int


def _add(database: sqlite3.Connection, start: int, line: bytes, item: Item) -> None:
    row = start, pass_of(item), text_of(item, "found")[:40], text_of(item, "kind"), text_of(item, "change")
    database.execute("INSERT INTO changes VALUES (?, ?, ?, ?, ?)", row)


def _page(index: ItemIndex, wanted: ChangeFilter, before: int | None, limit: int) -> ChangePage:
    where, values = conditions({"pass = ?": wanted.pass_number, "kind = ?": wanted.kind, "change = ?": wanted.change})
    is_older = "(pass, found, start) < (SELECT pass, found, start FROM changes WHERE start = ?)"
    older, place = conditions({is_older: before})
    with index.opened() as database:

        def column(query: str, *parameters: object) -> list[Any]:
            return [value for (value,) in database.execute(query, parameters)]

        query = f"SELECT start FROM changes WHERE {where} AND {older} {_NEWEST_FIRST} LIMIT ?"
        starts = column(query, *values, *place, limit + 1)
        return ChangePage(
            changes=list(index.read(starts[:limit])),
            before=starts[limit - 1] if starts[limit:] else None,
            counts=dict(database.execute(f"SELECT change, count(*) FROM changes WHERE {where} GROUP BY 1", values)),
            passes=column("SELECT DISTINCT pass FROM changes WHERE pass ORDER BY 1 DESC"),
            kinds=column("SELECT DISTINCT kind FROM changes WHERE kind != '' ORDER BY 1 LIMIT ?", _LISTED_KINDS),
            skipped=progress(database)[1],
        )


async def find_changes(folder: CrawlFolder, wanted: ChangeFilter, before: int | None, limit: int) -> ChangePage:
    index = await ItemIndex.of(folder, IndexLayout("changes", _SCHEMA, ("changes",), _add))
    return await asyncio.to_thread(_page, index, wanted, before, limit)
