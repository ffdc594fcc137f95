import asyncio

from toecrawl.engine.mime import HTML_TYPES, SVG, WEB_MANIFEST
from toecrawl.engine.processor import Processor, Stage
from toecrawl.engine.uri import CrawlURI
from toecrawl.processors.extract.collector import PageLinks
from toecrawl.processors.extract.damage import note_damage
from toecrawl.processors.extract.delivery import deliver
from toecrawl.processors.extract.html import find_html_links
from toecrawl.processors.extract.web_manifest import find_manifest_links
from toecrawl.processors.offload import read_off_the_loop_if_large

_SECONDS_ON_THE_LOOP = 0.05
_BYTES_ON_THE_LOOP = 1 << 20
_READ = HTML_TYPES | {SVG, WEB_MANIFEST}


def _as_utf8(curi: CrawlURI) -> bytes:
    note_damage(curi)
    return curi.text.encode()


async def _find(curi: CrawlURI) -> PageLinks:
    """In a thread each tag waits for the interpreter's lock, so only a page that would stall the loop goes there."""
    utf8 = await read_off_the_loop_if_large(curi, _as_utf8)
    if curi.content_type == WEB_MANIFEST:
        return find_manifest_links(utf8, curi.url)
    if len(utf8) <= _BYTES_ON_THE_LOOP:
        found = find_html_links(utf8, curi.url, curi.charset, _SECONDS_ON_THE_LOOP)
        if found.cut != "time":
            return found
    return await asyncio.to_thread(find_html_links, utf8, curi.url, curi.charset)


class HtmlLinks(Processor):
    """Finds the links and embeds of HTML and SVG, and a web app manifest's icons. Obeys `nofollow` in a meta tag."""

    stage = Stage.EXTRACT

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.content_type in _READ or curi.declared_type in HTML_TYPES

    async def process(self, curi: CrawlURI) -> None:
        if curi.content_type != curi.declared_type:
            curi.annotate(f"sniffed:{curi.content_type}")
        if curi.content_type in _READ:
            deliver(curi, await _find(curi), self.crawl)
