"""The `html_links` processor: the links of HTML pages, SVG images and web app manifests."""

from codecs import BOM_UTF8
from functools import partial

from toecrawl.engine.api import CrawlURI, Processor, Stage
from toecrawl.engine.web.mime import HTML_TYPES, SVG, WEB_MANIFEST
from toecrawl.processors.extract.links.damage import note_damage
from toecrawl.processors.extract.links.stage_links import run_finder, stage_links
from toecrawl.processors.extract.parsers.collector import PageLinks
from toecrawl.processors.extract.parsers.html import find_html_links
from toecrawl.processors.extract.parsers.web_manifest import find_manifest_links

_HEAVY_BYTES = 1 << 20
_PARSED_TYPES = HTML_TYPES | {SVG, WEB_MANIFEST}


def _as_utf8(curi: CrawlURI) -> bytes:
    note_damage(curi)
    return curi.body if _needs_no_decoding(curi) else curi.text.encode()  # the parser fixes bad bytes itself


def _needs_no_decoding(curi: CrawlURI) -> bool:
    """Whether the parser can take the body as it is: UTF-8 HTML whose text no earlier processor has set."""
    if "text" in vars(curi) or not curi.is_html or curi.charset != "utf-8":
        return False
    return not curi.body.startswith(BOM_UTF8)


class HtmlLinks(Processor):
    """Finds the links and embeds of HTML and SVG, and a web app manifest's icons. Obeys `nofollow` in a meta tag."""

    stage = Stage.EXTRACT

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.content_type in _PARSED_TYPES or curi.declared_type in HTML_TYPES

    async def process(self, curi: CrawlURI) -> None:
        if curi.content_type != curi.declared_type:
            curi.annotate(f"sniffed:{curi.content_type}")
        if curi.content_type in _PARSED_TYPES:
            await stage_links(self, curi, await self._find(curi))

    async def _find(self, curi: CrawlURI) -> PageLinks:
        utf8 = await self.offload(curi, _as_utf8, curi)
        if curi.content_type == WEB_MANIFEST:
            find = partial(find_manifest_links, utf8, curi.url)
        else:
            find = partial(find_html_links, utf8, curi.url, curi.charset)
        return await run_finder(self, curi, find, is_heavy=len(utf8) > _HEAVY_BYTES)
