"""The `script_links` and `json_links` processors, which guess at URLs in JavaScript and JSON."""

import re
from collections.abc import Iterator
from functools import partial
from urllib.parse import unquote

from toecrawl.engine.api import CrawlURI, Hop
from toecrawl.processors.extract.links.guessing import Guesser
from toecrawl.processors.extract.links.modules import SCRIPT_TYPES, document_of, is_script
from toecrawl.processors.extract.links.page_base import page_base
from toecrawl.processors.extract.links.stage_links import is_content, run_finder
from toecrawl.processors.extract.parsers.collector import Collector, PageLinks, seconds_for
from toecrawl.processors.extract.parsers.javascript import MAX_CODE, guesses
from toecrawl.processors.extract.parsers.menus import menu_references

# Unquoting all of a huge value at once would hold the interpreter's lock.
_ESCAPES = re.compile(r"(?:%[0-9a-fA-F]{2}){1,12000}")
# JSON does not say what its paths are relative to, so a bare file name is not guessed at.
_ANCHORED = ("/", "http://", "https://")


def _inline_code(curi: CrawlURI) -> Iterator[str]:
    for element in curi.dom.iter("*"):
        kind = element.get("type", "").strip().lower()
        if element.tag == "script" and (kind in ("", "module", "importmap") or kind.endswith((*SCRIPT_TYPES, "json"))):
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
        document_base = document_of(curi)
    collector = Collector(seconds or seconds_for(min(len(curi.text), MAX_CODE)))
    by_form: dict[tuple[str, str], list[str]] = {}
    if curi.is_html:
        collector.take_all(menu_references(curi.dom), (Hop.SPECULATIVE, "menu"), document_base, curi.charset)
    for code in sources:
        if collector.is_late():
            break
        if len(code) > MAX_CODE:
            collector.cut = "size"
        for guess in dict.fromkeys(guesses(code, collector.is_late)):
            base = script_base if guess.is_import else document_base
            by_form.setdefault((base, _context(guess.reference)), []).append(guess.reference)
    for (base, context), references in by_form.items():
        collector.take_all(references, (Hop.SPECULATIVE, context), base, curi.charset)
    return collector.found()


def _context(reference: str) -> str:
    """Relative names are often meant for another base. So they are judged apart from the rest."""
    return "script" if reference.startswith(_ANCHORED) else "script/relative"


class ScriptLinks(Guesser):
    """Guesses URLs in scripts, inline and external, in attributes such as `onclick`, and in menus. It runs no code."""

    def should_process(self, curi: CrawlURI) -> bool:
        return is_content(curi) and (curi.is_html or is_script(curi))

    async def process(self, curi: CrawlURI) -> None:
        if curi.is_html:  # it needs the DOM, which is wherever the other extractors read it
            found = await self.offload(curi, _find_in_scripts, curi, None, pure=True)
        else:
            found = await run_finder(self, curi, partial(_find_in_scripts, curi), is_heavy=curi.is_large)
        await self.stage_guesses(curi, found)


def _find_in_json(curi: CrawlURI, seconds: float | None) -> PageLinks:
    collector = Collector(seconds or seconds_for(min(len(curi.text), MAX_CODE)))
    if len(curi.text) > MAX_CODE:
        collector.cut = "size"
    references = (guess.reference for guess in guesses(curi.text, collector.is_late))
    collector.take_all((each for each in references if each.startswith(_ANCHORED)), (Hop.SPECULATIVE, "json"), curi.url)
    return collector.found()


class JsonLinks(Guesser):
    """Guesses URLs in JSON: strings that are an absolute URL or a path from the root, and links in HTML strings."""

    def should_process(self, curi: CrawlURI) -> bool:
        return is_content(curi) and curi.content_type.endswith("json")

    async def process(self, curi: CrawlURI) -> None:
        found = await run_finder(self, curi, partial(_find_in_json, curi), is_heavy=curi.is_large)
        await self.stage_guesses(curi, found)
