"""Applies the terms to what a crawl has already stored, without fetching. All that it finds is a baseline."""

import logging
import mimetypes
from itertools import islice

from toecrawl.engine.api import CrawlURI, Processor
from toecrawl.engine.util.pacing import paced
from toecrawl.engine.web.urls import host_of
from toecrawl.processors.extract.article.document import is_document
from toecrawl.processors.postprocess.keywords.former_state import FormerMatches
from toecrawl.processors.postprocess.keywords.search import Matches
from toecrawl.processors.postprocess.keywords.searcher import Searcher
from toecrawl.processors.postprocess.keywords.writings import Reading, Writing, pack, unpack

_PAGES_AT_ONCE = 50
_NO_DOCUMENTS = ("image/", "video/", "audio/", "font/", "text/css", "text/javascript", "application/zip")
log = logging.getLogger(__name__)


class StoredSearch:
    def __init__(self, owner: Processor, searcher: Searcher, wants_posts: bool) -> None:
        self._owner, self._searcher, self._wants_posts = owner, searcher, wants_posts
        self._pages, self._reports = searcher.pages, searcher.reports

    async def search_what_is_kept(self) -> None:
        """Apply the terms to what each page said when it was last read, and then to what has left it."""
        hosts = self._own_hosts()
        for read in (self._pages.text, self._pages.departed):
            addresses = (each for each in self._pages.addresses() if self._is_of(hosts, each))
            while some := list(islice(addresses, _PAGES_AT_ONCE)):
                texts = {address: text for address in some if (text := read(address))}
                found = await self._searcher.find(None, list(texts.values())) if texts else []
                for (address, text), matches in zip(texts.items(), found, strict=True):
                    if matches and read == self._pages.text:
                        await self._report_as_old(Reading(address, unpack(text)), matches)
                    elif matches:
                        await self._report_departed(address, unpack(text), matches)

    def _own_hosts(self) -> set[str] | None:
        """The hosts of this shard, if there are others. A reshard gives all of them what `open` has stored."""
        has_others = self._owner.crawl.shard_count > 1 and self._owner.crawl.order.keeps_history
        return set(map(host_of, self._owner.crawl.archived_urls())) if has_others else None

    def _is_of(self, hosts: set[str] | None, address: str) -> bool:
        page = None if hosts is None else self._pages.get(address)
        return hosts is None or (page is not None and host_of(page.url) in hosts)

    async def _report_departed(self, address: str, writings: list[Writing], matches: Matches) -> None:
        for number, match in matches.items():
            identity = writings[number].id
            if self._reports.get(identity) is None:
                await self._report_as_old(Reading(address, [writings[number]]), {0: match})
                if report := self._reports.get(identity):
                    await self._reports.end(identity, report, "gone", True)

    async def search_the_archive(self) -> None:
        """Apply the terms to the pages that were fetched before their text was kept."""
        former, unread = FormerMatches(self._owner, self._reports), 0
        await former.convert()
        count = 0
        async for url in paced(self._owner.crawl.archived_urls()):
            if self._pages.address_at(url) is not None or _is_no_document(url):
                continue
            count += 1
            if count % 500 == 0:
                log.info("searched %s archived pages for the terms so far", f"{count:,}")
            curi = await self._owner.crawl.read_back(url)
            try:
                if curi and is_document(curi):
                    await self._search_archived(curi, former)
            except Exception as error:  # one page must not keep the crawl from starting
                self._owner.warn(
                    "archived page", f"an archived page was not searched: {type(error).__name__}: {error}", url
                )
            unread += curi is None
        await former.end_the_deleted()
        if unread:
            advice = "run a pass with `recrawl: {mode: full}` to search them"
            self._owner.warn("archive", f"URLs that are too large to read back, or not in warcs/: {unread:,}; {advice}")

    async def _search_archived(self, curi: CrawlURI, former: FormerMatches) -> None:
        """Only a page with a match is kept, since all that `open` stores waits in memory for one commit."""
        reading = await self._searcher.read_archived(curi, self._wants_posts)
        was_reported = former.recognise(curi.url, reading)
        if self._pages.get(reading.address) is None and (
            was_reported or (await self._searcher.find(curi, [pack(reading.writings)]))[0]
        ):
            self._pages.settle(reading)
            packed = await self._owner.offload(curi, pack, reading.writings)
            await self._pages.keep(curi.url, reading, packed, True)
            self._pages.note_url(curi.url, reading.address)
            await self._report_as_old(reading, (await self._searcher.find(curi, [packed]))[0])

    async def _report_as_old(self, reading: Reading, matches: Matches) -> None:
        old = {writing.id for writing in reading.writings}
        await self._searcher.report(reading, matches, old, await self._searcher.judged(None, reading, matches, old))
        reports = (self._reports.get(reading.writings[number].id) for number in matches)
        found = max((report.item.get("found", "") for report in reports if report), default="")
        if found and (page := self._pages.get(reading.address)):
            self._pages.note_stored_match(page.url, found)


def _is_no_document(url: str) -> bool:
    return (mimetypes.guess_type(url.partition("?")[0])[0] or "").startswith(_NO_DOCUMENTS)
