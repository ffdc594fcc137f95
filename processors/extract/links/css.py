"""The `css_links` processor: the URLs that a style sheet refers to."""

from functools import partial

from toecrawl.engine.api import CrawlURI, Hop, Processor, Stage
from toecrawl.engine.web.mime import CSS
from toecrawl.processors.extract.links.damage import note_damage
from toecrawl.processors.extract.links.stage_links import run_finder, stage_needs
from toecrawl.processors.extract.parsers.collector import Collector, PageLinks, seconds_for
from toecrawl.processors.extract.parsers.css import MAX_SHEET, css_references


def _find(curi: CrawlURI, seconds: float | None) -> PageLinks:
    note_damage(curi)
    collector = Collector(seconds or seconds_for(min(len(curi.text), MAX_SHEET)))
    if len(curi.text) > MAX_SHEET:
        collector.cut = "size"
    collector.take_all(css_references(curi.text, collector.is_late), (Hop.EMBED, "css"), curi.url, curi.charset)
    return collector.found()


class CssLinks(Processor):
    """Finds the images, fonts and imports of a style sheet."""

    stage = Stage.EXTRACT
    warns_on_reshard = False

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.content_type == CSS

    async def process(self, curi: CrawlURI) -> None:
        found = await run_finder(self, curi, partial(_find, curi), is_heavy=curi.is_large)
        await stage_needs(self, curi, found)
