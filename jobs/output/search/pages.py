"""Reads the text of pages back from the archive, for a crawl that has extracted nothing."""

import logging
import time
from typing import NamedTuple

from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.warc.reader import WarcRecord
from toecrawl.engine.warc.renderings import DOM
from toecrawl.jobs.output.items.files import Item
from toecrawl.jobs.output.warc_pages import fetched_in, moment_of
from toecrawl.processors.extract.article.document import document_of, is_document
from toecrawl.processors.extract.text.blocks import blocks_of

log = logging.getLogger(__name__)
_NO_LONGER_HERE = (301, 308, 404, 410)
_NO_DOCUMENTS = ("image/", "video/", "audio/", "font/", "text/css", "text/javascript", "application/javascript")


class Sighting(NamedTuple):
    """What one WARC record says of a page: its text, that it is gone, or with neither that it is as it was."""

    url: str
    milliseconds: int
    item: Item | None = None
    is_gone: bool = False
    is_unreadable: bool = False


def sighting_in(record: WarcRecord) -> Sighting | None:
    is_rendered = record.kind == "resource" and record.url.startswith(DOM)
    if not (is_rendered or record.kind in ("response", "revisit")) or record.url.endswith("/robots.txt"):
        return None
    seen = Sighting(record.url.removeprefix(DOM), int(1000 * (moment_of(record) or 0)))
    if record.kind == "revisit":
        return seen._replace(is_gone=record.fields.get("WARC-Refers-To-Target-URI", record.url) != record.url)
    if not is_rendered:
        head = record.head()
        if head and head.status in _NO_LONGER_HERE:
            return seen._replace(is_gone=True)
        if not head or head.status != 200 or head.headers.get("Content-Type", "").lower().startswith(_NO_DOCUMENTS):
            return None
    curi = fetched_in(record)
    try:
        return seen._replace(item=_item(curi)) if curi and is_document(curi) else None
    except Exception as error:  # one page must not keep all others from being searched
        log.debug("cannot read the text of %s: %r", record.url, error)
        return seen._replace(is_unreadable=True)


def _item(curi: CrawlURI) -> Item:
    """A page's item. It has all the text but what the markup calls navigation, sidebar or footer."""
    article = document_of(curi)
    title, text = article.title, article.text
    if curi.is_html:
        text = "\n".join(block.text for block in blocks_of(curi) if block.text and not block.is_marked) or text
        named = " ".join((curi.dom.findtext(".//title") or "").split())
        title = named if not title or title not in named else title
    item = {"url": curi.url, "title": title, "text": text, "language": article.language}
    fetched = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(curi.fetched_at))
    return item | ({"date": article.date} if article.date else {}) | {"fetched": fetched}
