import contextlib
from collections.abc import Iterator
from functools import partial
from urllib.parse import unquote

from toecrawl.engine.link import Hop
from toecrawl.engine.processor import Processor, Stage
from toecrawl.engine.uri import CrawlURI
from toecrawl.processors.extract.links.stage_links import deliver_guesses, is_content, search
from toecrawl.processors.extract.parsers.collector import Collector, PageLinks, seconds_for
from toecrawl.processors.extract.parsers.html import declared_base
from toecrawl.processors.extract.parsers.javascript import MAX_CODE, guesses

_SCRIPT_TYPES = ("javascript", "ecmascript", "jscript")


def _is_script(curi: CrawlURI) -> bool:
    if curi.content_type in ("text/plain", "application/octet-stream"):
        return curi.url.partition("?")[0].endswith((".js", ".mjs"))
    return curi.content_type.endswith(_SCRIPT_TYPES)


def _inline_code(curi: CrawlURI) -> Iterator[str]:
    for element in curi.dom.iter("*"):
        kind = element.get("type", "").strip().lower()
        if element.tag == "script" and (kind in ("", "module", "importmap") or kind.endswith((*_SCRIPT_TYPES, "json"))):
            yield element.text or ""
        for name, value in element.items():
            if name.startswith("on"):
                yield value
            elif name == "href" and value.lstrip()[:11].lower() == "javascript:":
                yield unquote(value.partition(":")[2])


def _page_base(curi: CrawlURI) -> str:
    element = curi.dom.find(".//base[@href]")
    with contextlib.suppress(ValueError):
        return curi.url if element is None else declared_base(element.get("href", ""), curi.url, curi.charset)
    return curi.url


def _find(curi: CrawlURI, seconds: float | None) -> PageLinks:
    if curi.is_html:
        sources, page_base = _inline_code(curi), _page_base(curi)
        script_base = page_base
    else:
        sources, script_base = iter([curi.text]), curi.url
        page_base = curi.via if curi.hops.endswith(Hop.EMBED) else curi.url
    collector = Collector(seconds or seconds_for(min(len(curi.text), MAX_CODE)))
    for code in sources:
        if collector.is_late():
            break
        if len(code) > MAX_CODE:
            collector.cut = "size"
        found = dict.fromkeys(guesses(code, collector.is_late))
        for base, is_import in ((page_base, False), (script_base, True)):
            if references := [guess.reference for guess in found if guess.is_import == is_import]:
                collector.take_all(references, (Hop.SPECULATIVE, "script"), base, curi.charset)
    return collector.found()


class ScriptLinks(Processor):
    """Guesses URLs in scripts, inline and external, and in attributes such as `onclick`. It runs no code."""

    stage = Stage.EXTRACT

    def should_process(self, curi: CrawlURI) -> bool:
        return is_content(curi) and (curi.is_html or _is_script(curi))

    async def process(self, curi: CrawlURI) -> None:
        found = await search(self, curi, partial(_find, curi), is_heavy=curi.is_large)
        deliver_guesses(curi, found, self.crawl)
