"""The `article` processor: each page's main text and metadata."""

from typing import Any

import msgspec

from toecrawl.engine.api import CrawlURI, Processor, Stage
from toecrawl.engine.util.pacing import ready_to_emit
from toecrawl.processors.extract.article import Article
from toecrawl.processors.extract.article.document import article_of, read_document, warn_of_cuts
from toecrawl.processors.extract.article.duplicates import Originals, Signature, signature_of
from toecrawl.processors.extract.article.late_writes import LateWrites
from toecrawl.processors.extract.links.stage_links import is_content
from toecrawl.processors.extract.text.facts import note_no_item, page_facts
from toecrawl.processors.extract.text.pdf import is_pdf

_GONE = (301, 308, 404, 410)
_MAX_ORPHANS = 500
"""How many copies are judged again at the end of one pass, since their records are committed together."""

_Reading = tuple[Article, dict[str, Any], Signature]


class ArticleFinder(Processor):
    """Writes each page's or PDF's title, text, Markdown, author, date and language to `items/articles.jsonl`."""

    stage = Stage.EXTRACT
    warns_on_reshard = False

    async def open(self) -> None:
        self._pending: dict[str, Any] = {}

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.status in _GONE or (is_content(curi) and (curi.is_html or is_pdf(curi)))

    async def process(self, curi: CrawlURI) -> None:
        curi.results[LateWrites] = writes = LateWrites(self.state, self._pending)
        originals = Originals(writes)
        if curi.status in _GONE:
            originals.forget(curi.url)
            return
        article, facts, signature = await self._read(curi)
        curi.results[Article] = article
        warn_of_cuts(self, curi)
        if record := await _record(originals, curi.url, article, facts, signature):
            curi.emit("articles", record)
        else:
            note_no_item(curi, "articles")

    def uri_finished(self, curi: CrawlURI) -> None:
        if LateWrites in curi.results:
            curi.results[LateWrites].stage()

    async def pass_ended(self, complete: bool) -> None:
        """Give a new record to each copy whose original has since changed or gone, so that its text is not hidden."""
        for key in list(self.state.keys_under("orphan:"))[:_MAX_ORPHANS]:
            fetched = self.state.pop(key)
            copy = await self.crawl.read_back(key.removeprefix("orphan:"))
            if copy is None:
                continue
            article, facts, signature = await self._read(copy)
            if record := await _record(
                Originals(self.state), copy.url, article, {**facts, "fetched": fetched}, signature
            ):
                self.emit("articles", record)

    async def _read(self, curi: CrawlURI) -> _Reading:
        if not is_pdf(curi):
            return await self.offload(curi, _read_page, curi, pure=True)
        article, facts = await read_document(self, curi), page_facts(curi)
        signature = await self.offload(curi, signature_of, article.title, article.text, facts["noindex"], heavy=True)
        return article, facts, signature


async def _record(
    originals: Originals, url: str, article: Article, facts: dict[str, Any], signature: Signature
) -> dict[str, Any] | None:
    if not article.text:
        originals.forget(url)
        return None
    texts = {"text": await ready_to_emit(article.text), "markdown": await ready_to_emit(article.markdown)}
    # Nothing is awaited from here on, so two pages with one text cannot both find that they are the first.
    verdict = originals.judge(url, signature, article.text, facts["fetched"])
    fields = {"url": url, **msgspec.structs.asdict(article), **texts, **facts}
    return {**fields, "fingerprint": signature.fingerprint, **verdict._asdict()}


def _read_page(curi: CrawlURI) -> _Reading:
    article, facts = article_of(curi), page_facts(curi)
    return article, facts, signature_of(article.title, article.text, facts["noindex"])
