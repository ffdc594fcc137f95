"""The `script_links` and `json_links` processors, which guess at URLs in JavaScript and JSON."""

import re
from collections.abc import Iterator
from functools import partial
from urllib.parse import unquote

from toecrawl.engine.api import CrawlURI, Hop, Processor, Stage
from toecrawl.processors.extract.links.page_base import page_base
from toecrawl.processors.extract.links.stage_links import is_content, run_finder, stage_links
from toecrawl.processors.extract.parsers.collector import Collector, PageLinks, seconds_for
from toecrawl.processors.extract.parsers.javascript import MAX_CODE, guesses

_SCRIPT_TYPES = ("javascript", "ecmascript", "jscript")
# Unquoting all of a huge value at once would hold the interpreter's lock.
_ESCAPES = re.compile(r"(?:%[0-9a-fA-F]{2}){1,12000}")
# JSON does not say what its paths are relative to, so a bare file name is not guessed at.
_ANCHORED = ("/", "http://", "https://")


async def _stage_guesses(processor: Processor, curi: CrawlURI, found: PageLinks) -> None:
    """Stage guessed links, except those to URLs that the page is already known to link to."""
    known = {link.url for link in curi.links}
    found.links = [link for link in found.links if link.url not in known]
    await stage_links(processor, curi, found)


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
                yield _ESCAPES.sub(lambda escapes: unquote(escapes[0]), value.partition(":")[2])


def _find_in_scripts(curi: CrawlURI, seconds: float | None) -> PageLinks:
    if curi.is_html:
        sources = _inline_code(curi)
        document_base = script_base = page_base(curi)
    else:
        sources = iter([curi.text])
        script_base = curi.url
        document_base = curi.via if curi.hops.endswith(Hop.EMBED) else curi.url
    collector = Collector(seconds or seconds_for(min(len(curi.text), MAX_CODE)))
    for code in sources:
        if collector.is_late():
            break
        if len(code) > MAX_CODE:
            collector.cut = "size"
        found = dict.fromkeys(guesses(code, collector.is_late))
        for base, is_import in ((document_base, False), (script_base, True)):
            if references := [guess.reference for guess in found if guess.is_import == is_import]:
                collector.take_all(references, (Hop.SPECULATIVE, "script"), base, curi.charset)
    return collector.found()


class ScriptLinks(Processor):
    """Guesses URLs in scripts, inline and external, and in attributes such as `onclick`. It runs no code."""

    stage = Stage.EXTRACT

    def should_process(self, curi: CrawlURI) -> bool:
        return is_content(curi) and (curi.is_html or _is_script(curi))

    async def process(self, curi: CrawlURI) -> None:
        if curi.is_html:  # it needs the DOM, which is wherever the other extractors read it
            found = await self.offload(curi, _find_in_scripts, curi, None, pure=True)
        else:
            found = await run_finder(self, curi, partial(_find_in_scripts, curi), is_heavy=curi.is_large)
        await _stage_guesses(self, curi, found)


def _find_in_json(curi: CrawlURI, seconds: float | None) -> PageLinks:
    collector = Collector(seconds or seconds_for(min(len(curi.text), MAX_CODE)))
    if len(curi.text) > MAX_CODE:
        collector.cut = "size"
    references = (guess.reference for guess in guesses(curi.text, collector.is_late))
    collector.take_all((each for each in references if each.startswith(_ANCHORED)), (Hop.SPECULATIVE, "json"), curi.url)
    return collector.found()


class JsonLinks(Processor):
    """Guesses URLs in JSON: strings that are an absolute URL or a path from the root, and links in HTML strings."""

    stage = Stage.EXTRACT

    def should_process(self, curi: CrawlURI) -> bool:
        return is_content(curi) and curi.content_type.endswith("json")

    async def process(self, curi: CrawlURI) -> None:
        found = await run_finder(self, curi, partial(_find_in_json, curi), is_heavy=curi.is_large)
        await _stage_guesses(self, curi, found)
