"""Stores what the browser made of a page."""

from toecrawl.engine.api import CrawlURI, Processor
from toecrawl.engine.warc.renderings import RenderedPage


async def store_rendering(owner: Processor, curi: CrawlURI, html: str, screenshot: bytes | None) -> None:
    """Leave the rendered HTML and the PNG for `warc`, which writes them in one piece with the page's own records."""
    curi.results[RenderedPage] = RenderedPage(html, screenshot)
