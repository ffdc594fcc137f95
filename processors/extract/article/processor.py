"""The `article` processor: each page's main text and metadata."""

import msgspec

from toecrawl.engine.api import CrawlURI, Processor, Stage
from toecrawl.engine.util.pacing import ready_to_emit
from toecrawl.processors.extract.article import Article
from toecrawl.processors.extract.article.document import article_of
from toecrawl.processors.extract.links.stage_links import is_content


class ArticleFinder(Processor):
    """Writes each page's title, main text, author, date and language to `items/articles.jsonl`."""

    stage = Stage.EXTRACT

    def should_process(self, curi: CrawlURI) -> bool:
        return is_content(curi) and curi.is_html

    async def process(self, curi: CrawlURI) -> None:
        article = curi.results[Article] = await self.offload(curi, article_of, curi, pure=True)
        if article.text:
            text = await ready_to_emit(article.text)
            curi.emit("articles", {"url": curi.url, **msgspec.structs.asdict(article), "text": text})
