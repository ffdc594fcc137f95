"""Loads a sample of the archived pages in the browser, to find what their scripts and styles ask for in vain."""

import contextlib
import sqlite3
from collections.abc import AsyncIterator

import xxhash

from toecrawl.engine.order.browser import BrowserOrder
from toecrawl.engine.warc.renderings import DOM
from toecrawl.engine.web.urls import host_of
from toecrawl.jobs.launch.replay.answers import Answers
from toecrawl.jobs.launch.replay.headless import Replayed, load_page
from toecrawl.jobs.launch.replay.lookup import Lookup
from toecrawl.jobs.output.archive.captures import Archive
from toecrawl.jobs.output.archive.pages import PageTotals, is_seed, latest_pages
from toecrawl.processors.fetch.browser.auto import forms_of
from toecrawl.processors.fetch.browser.tabs import Tabs

_IN_TURNS = """
SELECT url FROM pages WINDOW kin AS (PARTITION BY form) ORDER BY
    row_number() OVER (kin ORDER BY NOT is_seed, lot), NOT is_seed, count(*) OVER kin DESC, lot
LIMIT ?
"""


def choose_pages(archive: Archive, size: int) -> tuple[list[str], int]:
    """The sample, and the number of all pages. The forms of URL take turns, seeds and the commonest first.

    The same archive gives the same sample, so a second run shows what a patch has done.
    """
    with contextlib.closing(sqlite3.connect("")) as database:  # a temporary file
        database.execute("CREATE TABLE pages (url, form, is_seed, lot)")
        for entry in latest_pages(archive, PageTotals()):
            url = entry.url.removeprefix(DOM)
            form, lot = f"{host_of(url)} {forms_of(url)[0]}", xxhash.xxh32_intdigest(url.encode())
            database.execute("INSERT INTO pages VALUES (?, ?, ?, ?)", (url, form, is_seed(archive, entry), lot))
        (total,) = database.execute("SELECT count(*) FROM pages").fetchone()
        return [url for (url,) in database.execute(_IN_TURNS, [min(size, total)])], total


async def load_pages(
    executable: str, archive: Archive, urls: list[str], order: BrowserOrder
) -> AsyncIterator[Replayed]:
    tabs, answers = Tabs(executable, 1), Answers(Lookup(archive))
    try:
        for url in urls:
            yield await load_page(tabs, answers, url, order.model_copy(update={"screenshot": False}))
    finally:
        await tabs.close()
