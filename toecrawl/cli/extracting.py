"""`toecrawl extract`."""

import asyncio
import io
import logging
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import msgspec

from toecrawl.cli.interrupts import on_interrupt, quit_at_once
from toecrawl.cli.messages import note
from toecrawl.engine.errors import JobError
from toecrawl.engine.run.chain import ERROR_LOG, Chain
from toecrawl.engine.storage.staging import Staged
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.warnings import StandingWarning, take_warnings
from toecrawl.jobs.distributed.ray.connect import join_cluster
from toecrawl.jobs.output.saved_pages import NOWHERE, SavedPage, read_pages
from toecrawl.processors.extract.links.stage_links import is_content
from toecrawl.processors.extract.text.facts import fingerprint, page_facts
from toecrawl.processors.extract.text.pdf import is_pdf


def _article(curi: CrawlURI, url: str, now: datetime) -> dict[str, Any]:
    from toecrawl.processors.extract.article import find_article
    from toecrawl.processors.extract.article.document import document_of

    article = find_article(curi.dom, url, now) if curi.is_html else document_of(curi)
    return {**msgspec.structs.asdict(article), **_facts(curi, url), "fingerprint": fingerprint(article.text)}


def _facts(curi: CrawlURI, url: str) -> dict[str, Any]:
    return page_facts(curi) | ({} if url else {"canonical": None})


def _posts(curi: CrawlURI, url: str, now: datetime) -> dict[str, Any]:
    from toecrawl.processors.extract.posts import find_posts

    return {"posts": find_posts(curi.dom, url, now)}


def _product(curi: CrawlURI, url: str, now: datetime) -> dict[str, Any]:
    from toecrawl.processors.extract.product.processor import fingerprint_of, product_of
    from toecrawl.processors.extract.product.record import Product

    product = product_of(curi)
    found = msgspec.structs.asdict(product or Product())
    found["images"] = [image.replace(NOWHERE, "/") for image in found["images"]]
    return {**found, **_facts(curi, url), "fingerprint": product and fingerprint_of(product)}


_FINDERS = {"article": _article, "posts": _posts, "product": _product}


class _Errors:
    def __init__(self) -> None:
        self.count = 0

    def __call__(self, message: str) -> None:
        self.count += 1
        note(f"error: {message}")


def run_extract(paths: list[Path], kind: str | None, job: Path | None, item: str | None, ray: str | None = None) -> int:
    if (kind is None) == (job is None):
        raise JobError("give one of --as article, --as posts, --as product and --job JOB.yaml")
    if kind is not None and kind not in _FINDERS:
        raise JobError(f"--as takes article, posts or product, not {kind!r}")
    if item is not None and job is None:
        raise JobError("--item goes with --job")
    if not paths:
        raise JobError("name the pages: HTML files, WARC files, or folders of them")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as JSON is, whatever the locale
    errors, out = _Errors(), sys.stdout
    if ray is not None:
        sys.stdout = sys.stderr  # Ray prints its notices there, such as that a node has died
    pages = read_pages(paths, errors)
    if job is None:
        _print_found(pages, str(kind), errors, out, ray)
    else:
        _print_items(pages, job, _ItemPrinter(item, errors, out), ray)
    return 1 if errors.count else 0


def _find(kind: str, page: SavedPage) -> tuple[bytes, str]:
    """Return the page's JSON line, and what was missed of it. With no line, that is an error."""
    from toecrawl.processors.extract.article.document import missed_of

    source, curi = page
    is_readable = curi.is_html or (kind == "article" and is_pdf(curi))
    if not (is_content(curi) and is_readable and not curi.is_prerequisite):
        return b"", ""
    url = "" if curi.url.startswith(NOWHERE) else curi.url
    try:
        found = _FINDERS[kind](curi, url, datetime.fromtimestamp(curi.fetch_started or time.time(), UTC))
    except Exception as error:  # one page must not cost the rest of an archive
        return b"", f"{kind} failed on {url or 'the page'} in {source}: {type(error).__name__}: {error}"
    missed = " ".join(missed_of(curi))
    return msgspec.json.encode({"source": source, "url": url or None, **found}), missed and f"{url or source}: {missed}"


def _print_found(pages: Iterable[SavedPage], kind: str, errors: _Errors, out: TextIO, ray: str | None) -> None:
    find = partial(_find, kind)
    results: Iterable[tuple[bytes, str]] = map(find, pages)
    if ray is not None:
        join_cluster(ray)
        from toecrawl.jobs.launch.ray_extract.extraction import map_pages

        results = map_pages(find, pages)
    for line, missed in results:
        if line:
            print(line.decode(), file=out)
        if line and missed:
            note(f"warning: {missed}")
        elif missed:
            errors(missed)


class _ItemPrinter:
    def __init__(self, wanted: str | None, errors: _Errors, out: TextIO) -> None:
        self._wanted, self._errors, self._out = wanted, errors, out
        self._counts: Counter[str] = Counter()
        self._traced: set[str] = set()
        self._warnings: dict[str, StandingWarning] = {}

    def __call__(self, source: str | None, staged: Staged) -> None:
        for name, line in staged.items:
            self._counts[name] += 1
            if self._wanted in (None, name):
                item = msgspec.Raw(line.rstrip())
                shown = item if self._wanted else {"source": source, "name": name, "item": item}
                print(msgspec.json.encode(shown).decode(), file=self._out)
        entries = [data for output, data in staged.records if output == ERROR_LOG and isinstance(data, bytes)]
        for processor, entry in zip(staged.failed_processors, entries, strict=False):
            heading, *trace = entry.decode().splitlines()
            self._errors(heading.partition(" ")[2])
            if processor not in self._traced:
                self._traced.add(processor)
                print(*trace, sep="\n", file=sys.stderr)
        take_warnings(staged.rows, self._warnings)

    def sum_up(self) -> None:
        for warning in self._warnings.values():
            note(f"warning: {warning.message}")
        if not self._counts:
            note("warning: the job's processors emitted no items for these pages")
        elif self._wanted and self._wanted not in self._counts:
            note(f"warning: no item is called {self._wanted}; there are: {', '.join(sorted(self._counts))}")


def _print_items(pages: Iterable[SavedPage], job: Path, printer: _ItemPrinter, ray: str | None) -> None:
    from toecrawl.jobs.config.job import load_job
    from toecrawl.jobs.config.validate import check_job
    from toecrawl.jobs.launch.offline_extract import rerun
    from toecrawl.jobs.launch.open_crawl import locate

    path = locate(job, None)[0]
    checked = check_job(load_job(path), path.stem, needs_secrets=False)
    run = rerun
    if ray is not None:
        join_cluster(ray)
        from toecrawl.jobs.launch.ray_extract.extraction import rerun_across

        run = rerun_across
    # The chain would point to a log that only a crawl writes.
    logging.getLogger(Chain.__module__).addFilter(lambda record: ERROR_LOG not in (record.args or ()))
    with tempfile.TemporaryDirectory(prefix="toecrawl-") as scratch:
        on_interrupt(lambda: shutil.rmtree(scratch, ignore_errors=True), quit_at_once)
        asyncio.run(run(checked, pages, Path(scratch), printer))
    printer.sum_up()
