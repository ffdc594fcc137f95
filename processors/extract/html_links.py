import asyncio

from toecrawl.engine.processor import Processor, Stage
from toecrawl.engine.uri import CrawlURI
from toecrawl.processors.extract.html import PageLinks, find_html_links
from toecrawl.processors.extract.nofollow import obey_nofollow
from toecrawl.processors.offload import off_the_loop_if_large

_SECONDS_ON_THE_LOOP = 0.05
_BYTES_ON_THE_LOOP = 4 << 20


async def _find(curi: CrawlURI) -> PageLinks:
    """In a thread each tag waits for the interpreter's lock, so only a page that would stall the loop goes there."""
    utf8 = await off_the_loop_if_large(curi, lambda curi: curi.text.encode())
    if len(utf8) <= _BYTES_ON_THE_LOOP:
        found = find_html_links(utf8, curi.url, curi.charset, _SECONDS_ON_THE_LOOP)
        if found.cut != "time":
            return found
    return await asyncio.to_thread(find_html_links, utf8, curi.url, curi.charset)


class HtmlLinks(Processor):
    """Finds a page's links and embeds, and obeys `<meta name="robots" content="nofollow">`."""

    stage = Stage.EXTRACT

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.is_html and 200 <= curi.status <= 300

    async def process(self, curi: CrawlURI) -> None:
        found = await _find(curi)
        curi.links += found.links
        if found.invalid:
            curi.annotate(f"badLinks:{len(found.invalid)}")
        if found.cut:
            curi.annotate(f"linksTrunc:{found.cut}")
        obey_nofollow(curi, found.robots, self.crawl.order)
