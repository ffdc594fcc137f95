"""`toecrawl search`."""

import contextlib
import sys
from collections.abc import Callable
from pathlib import Path

import msgspec

from toecrawl.cli.exporting import check_target, is_exportable, write_export
from toecrawl.cli.messages import note
from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.order.units import format_size
from toecrawl.engine.util.text import printable
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.items.index import text_of
from toecrawl.jobs.output.search.finding import FoundItems, Hit, Need, Results, Search, needs_of, opened
from toecrawl.jobs.output.search.query import Request
from toecrawl.jobs.output.search.snippets import Span
from toecrawl.jobs.output.search.store import BrokenIndex
from toecrawl.jobs.output.search.updating import update

_WORTH_A_NOTE = 5 << 20


def run_search(path: Path, request: Request, limit: int, as_json: bool) -> int:
    """Print the best hits, and return the exit status."""

    def show(search: Search) -> None:
        results = search.results(0, limit)
        with contextlib.suppress(BrokenPipeError):  # the reader has all that it wants
            for hit in results.hits:
                print(msgspec.json.encode(hit).decode() if as_json else _as_text(hit, len(search.indexes) > 1))
        if not results.total:
            note("Nothing matches.")
        elif results.total > len(results.hits):
            note(f"These are {len(results.hits):,} of {results.total:,}. --limit N shows more, and -o FILE writes all.")
        _explain(results)

    return _search(_folders(path), request, show)


def export_search(path: Path, request: Request, format_name: str | None, output: Path | None) -> int:
    """Export all that a search finds, and return the exit status."""
    folders = _folders(path)
    format_name, output = check_target(format_name, output, folders.values())

    def export(search: Search) -> None:
        search.matches(1)  # a broken index is made again, which must be before anything is written
        write_export(FoundItems(search), format_name, None, output)
        results = search.summary([])
        if not results.total:
            note("Nothing matches.")
        _explain(results)

    return _search(folders, request, export)


def _folders(path: Path) -> dict[str, CrawlFolder]:
    """The crawl at `path`, or else those in it."""
    if _is_searchable(CrawlFolder(path)):
        return {printable(path.resolve().name): CrawlFolder(path)}
    inner = sorted(path.glob("[!.]*")) if path.is_dir() else []
    if folders := {printable(each.name): CrawlFolder(each) for each in inner if _is_searchable(CrawlFolder(each))}:
        return folders
    raise JobError(f"{path} is not a crawl folder, nor a folder of them")


def _is_searchable(folder: CrawlFolder) -> bool:
    with contextlib.suppress(OSError):
        return is_exportable(folder) or folder.has_output
    return False


def _search(folders: dict[str, CrawlFolder], request: Request, use: Callable[[Search], None]) -> int:
    needs = needs_of(folders, request)
    for is_last_try in (False, True):
        usable = [need for need in needs if _is_updated(need, is_alone=len(needs) == 1)]
        try:
            with opened(usable, request) as search:
                use(search)
            break
        except BrokenIndex as error:
            error.store.discard()
            if is_last_try:
                raise
    return int(len(usable) < len(needs))


def _is_updated(need: Need, is_alone: bool) -> bool:
    try:
        backlog = need.store.backlog(need.text_kinds)
        if backlog > _WORTH_A_NOTE:
            note(f"Indexing about {format_size(backlog)} of {need.job}. The next search reads only what is new.")
        if backlog:
            update(
                need.store, need.text_kinds, lambda: note("Waiting for another search, which is updating the index.")
            )
    except CrawlError as error:
        if is_alone:
            raise
        note(f"warning: {need.job} is not searched: {error}")
        return False
    return True


def _explain(results: Results) -> None:
    if results.duplicates:
        note(f"Left out: {counted(results.duplicates, 'duplicate')}. --duplicates keeps them.")
    if results.gone:
        note(f"Left out: {counted(results.gone, 'record')} that a later pass found gone. --pass N has them.")
    for text in results.notes:
        note(f"note: {text}")


def _as_text(hit: Hit, names_job: bool) -> str:
    facts = [hit.job if names_job else "", hit.kind, text_of(hit.item, "date")[:10], text_of(hit.item, "author")[:80]]
    facts += [f"{path}: {text}" for path, text in hit.fields.items()]
    lines = [
        _marked(hit.title, hit.title_highlights),
        printable(hit.url),
        printable(" · ".join(filter(None, facts))),
        _marked(hit.snippet, hit.highlights),
    ]
    return "\n  ".join(filter(None, lines)) + "\n"


def _marked(text: str, spans: list[Span]) -> str:
    """The text with its highlights: bold on a terminal, and elsewhere between asterisks."""
    begin, finish = ("\x1b[1m", "\x1b[0m") if sys.stdout.isatty() else ("*", "*")
    marked, position = "", 0
    for start, end in spans:
        marked += printable(text[position:start]) + begin + printable(text[start:end]) + finish
        position = end
    return marked + printable(text[position:])
