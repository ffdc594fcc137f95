from datetime import UTC, datetime
from functools import partial

import msgspec

from toecrawl.engine.processor import Processor, Stage
from toecrawl.engine.uri import CrawlURI
from toecrawl.processors.extract.article import Article, find_article
from toecrawl.processors.extract.links.stage_links import is_content
from toecrawl.processors.extract.text.blocks import blocks_of
from toecrawl.processors.extract.turns import in_turn

_TAGS_ON_THE_LOOP = 5000


class ArticleFinder(Processor):
    """Writes each page's title, main text, author, date and language to `items/articles.jsonl`."""

    stage = Stage.EXTRACT

    def should_process(self, curi: CrawlURI) -> bool:
        return is_content(curi) and curi.is_html

    async def process(self, curi: CrawlURI) -> None:
        now = datetime.fromtimestamp(curi.fetch_started or self.crawl.clock(), UTC)
        find = partial(_find, curi, now)
        is_slow = curi.is_large or curi.body.count(b"<") > _TAGS_ON_THE_LOOP
        article = curi.results[Article] = await in_turn(self.crawl, curi.host, find) if is_slow else find()
        if article.text:
            curi.emit("articles", {"url": curi.url, **msgspec.structs.asdict(article)})


def _find(curi: CrawlURI, now: datetime) -> Article:
    return find_article(curi.dom, curi.url, now, blocks_of(curi))
