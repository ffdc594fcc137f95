"""Saved pages in a form that can be sent to a node, and in batches."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from multidict import CIMultiDict

from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.web.capture import Capture
from toecrawl.jobs.output.saved_pages import SavedPage


class Page(NamedTuple):
    source: str
    url: str
    hops: str
    via: str
    seed: str
    fetched: float | None
    status: int
    head: bytes
    headers: list[tuple[str, str]]
    payload: bytes

    @classmethod
    def packed(cls, page: SavedPage) -> Self:
        source, curi = page
        assert curi.capture
        headers = [(str(name), value) for name, value in curi.headers.items()]
        response = curi.status, curi.capture.head, headers, b"".join(curi.capture.payload)
        return cls(source, curi.url, curi.hops, curi.via, curi.seed, curi.fetch_started, *response)

    def unpacked(self) -> SavedPage:
        curi = CrawlURI(self.url, self.hops, self.via, self.seed)
        curi.fetch_started = self.fetched
        capture = Capture.made_up(self.status, {}, self.payload)
        capture.head, capture.headers = self.head, CIMultiDict(self.headers)  # they need not be UTF-8
        curi.receive(capture)
        return SavedPage(self.source, curi)


def in_batches(pages: Iterable[SavedPage], most_pages: int, most_bytes: int) -> Iterator[list[Page]]:
    batch, size = list[Page](), 0
    for page in map(Page.packed, pages):
        batch.append(page)
        size += len(page.payload)
        if len(batch) >= most_pages or size >= most_bytes:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
