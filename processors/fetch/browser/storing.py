"""Stores what the browser made of a page."""

from toecrawl.engine.api import CrawlURI, Processor


async def store_rendering(owner: Processor, curi: CrawlURI, html: str, screenshot: bytes | None) -> None:
    """Stage the rendered HTML and the PNG with the page, ahead of its own records. `curi.url` may end in a route."""
