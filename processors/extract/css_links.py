import contextlib
from itertools import islice

from toecrawl.engine.link import Hop, Link
from toecrawl.engine.processor import Processor, Stage
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.urls import Base
from toecrawl.processors.extract.css import css_references
from toecrawl.processors.offload import off_the_loop_if_large

MAX_REFERENCES = 100_000


def _find(curi: CrawlURI) -> list[Link]:
    base, urls = Base(curi.url, curi.charset), {}
    for reference in islice(css_references(curi.text), MAX_REFERENCES):
        with contextlib.suppress(ValueError):
            urls[base.resolve(reference)] = True
    return [Link(url, Hop.EMBED, "css") for url in urls if url]


class CssLinks(Processor):
    """Finds the images, fonts and imports of a style sheet."""

    stage = Stage.EXTRACT

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.content_type == "text/css" and 200 <= curi.status < 300

    async def process(self, curi: CrawlURI) -> None:
        curi.links += await off_the_loop_if_large(curi, _find)
