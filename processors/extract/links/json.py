from functools import partial

from toecrawl.engine.link import Hop
from toecrawl.engine.processor import Processor, Stage
from toecrawl.engine.uri import CrawlURI
from toecrawl.processors.extract.links.stage_links import deliver_guesses, is_content, search
from toecrawl.processors.extract.parsers.collector import Collector, PageLinks, seconds_for
from toecrawl.processors.extract.parsers.javascript import MAX_CODE, guesses

# JSON does not say what its paths are relative to, so a bare file name is not guessed at.
_ANCHORED = ("/", "http://", "https://")


def _find(curi: CrawlURI, seconds: float | None) -> PageLinks:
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
        found = await search(self, curi, partial(_find, curi), is_heavy=curi.is_large)
        deliver_guesses(curi, found, self.crawl)
