"""The `module_links` processor: the modules, workers and playlists that a script file loads."""

from functools import partial

from toecrawl.engine.api import CrawlURI, Hop, Processor, Stage
from toecrawl.processors.extract.links.stage_links import is_content, run_finder, stage_needs
from toecrawl.processors.extract.parsers.collector import Collector, PageLinks, seconds_for
from toecrawl.processors.extract.parsers.javascript import MAX_CODE
from toecrawl.processors.extract.parsers.modules import DOCUMENT, MAPPED_FOLDERS, script_needs, take_needs

SCRIPT_TYPES = ("javascript", "ecmascript", "jscript")


def is_script(curi: CrawlURI) -> bool:
    if curi.content_type in ("text/plain", "application/octet-stream"):
        return curi.url.partition("?")[0].endswith((".js", ".mjs"))
    return curi.content_type.endswith(SCRIPT_TYPES)


def document_of(curi: CrawlURI) -> str:
    """The page or worker that runs a script, against which all but its imports are resolved."""
    is_embedded = curi.hops.rstrip(Hop.REDIRECT).endswith(Hop.EMBED)
    return str(curi.data.get(DOCUMENT) or (curi.via if is_embedded else "") or curi.url)


def _find(curi: CrawlURI, seconds: float | None) -> PageLinks:
    # An address is nearly always ASCII, so the charset is not worth guessing.
    code = curi.body[:MAX_CODE].decode(errors="replace")
    collector = Collector(seconds or seconds_for(len(code)))
    if len(curi.body) > MAX_CODE:
        collector.cut = "size"
    needs = script_needs(code, collector.is_late)
    take_needs(collector, needs, curi.url, document_of(curi), curi.data.get(MAPPED_FOLDERS, {}))
    return collector.found()


class ModuleLinks(Processor):
    """Finds what a script says outright that it loads, such as imports and workers. It runs no code."""

    stage = Stage.EXTRACT
    warns_on_reshard = False

    def should_process(self, curi: CrawlURI) -> bool:
        return is_script(curi) and is_content(curi)

    async def process(self, curi: CrawlURI) -> None:
        found = await run_finder(self, curi, partial(_find, curi), is_heavy=curi.is_large)
        await stage_needs(self, curi, found)
