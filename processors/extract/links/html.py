"""The `html_links` processor: the links of HTML pages, SVG images and web app manifests."""

from codecs import BOM_UTF8
from functools import partial

from toecrawl.engine.api import CrawlURI, Hop, Processor, Stage
from toecrawl.engine.web.mime import HTML_TYPES, SVG, WEB_MANIFEST
from toecrawl.processors.extract.links.damage import note_damage
from toecrawl.processors.extract.links.stage_links import run_finder, stage_links
from toecrawl.processors.extract.parsers.collector import PageLinks
from toecrawl.processors.extract.parsers.html import find_html_links
from toecrawl.processors.extract.parsers.shells import EMPTY_SHELL, has_few_links, is_empty_shell
from toecrawl.processors.extract.parsers.web_manifest import find_manifest_links

_HEAVY_BYTES = 1 << 20
_PARSED_TYPES = HTML_TYPES | {SVG, WEB_MANIFEST}
_SHELLS = (
    f"some pages ({EMPTY_SHELL} in crawl.log) are empty until their scripts run, so their text and links are missing; "
    "set browser.mode to auto, or give --browser, and crawl --again"
)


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
    _warned_in_pass = 0

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.content_type in _PARSED_TYPES or curi.declared_type in HTML_TYPES

    async def process(self, curi: CrawlURI) -> None:
        if curi.content_type != curi.declared_type:
            curi.annotate(f"sniffed:{curi.content_type}")
        if curi.content_type in _PARSED_TYPES:
            await stage_links(self, curi, await self._find(curi))

    def _note_shell(self, curi: CrawlURI) -> None:
        """A frame is passed over, since most are other sites' players and adverts. So is a page that was rendered."""
        is_page = curi.status == 200 and not curi.hops.rstrip(Hop.REDIRECT).endswith(Hop.EMBED)
        if not is_page or any(note.startswith("render") for note in curi.annotations):
            return
        curi.annotate(EMPTY_SHELL)
        if self._warned_in_pass != curi.pass_number:
            self._warned_in_pass = curi.pass_number
            self.warn("shells", _SHELLS, curi.url)

    async def _find(self, curi: CrawlURI) -> PageLinks:
        utf8 = await self.offload(curi, _as_utf8, curi)
        if curi.content_type == WEB_MANIFEST:
            find = partial(find_manifest_links, utf8, curi.url)
        else:
            find = partial(find_html_links, utf8, curi.url, curi.charset)
        found = await run_finder(self, curi, find, is_heavy=len(utf8) > _HEAVY_BYTES)
        if curi.is_html and has_few_links(found.links) and is_empty_shell(utf8):
            self._note_shell(curi)
        return found
