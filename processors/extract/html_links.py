from toecrawl.engine.processor import Processor, Stage
from toecrawl.engine.uri import CrawlURI
from toecrawl.processors.extract.html import PageLinks, find_html_links
from toecrawl.processors.extract.nofollow import obey_nofollow
from toecrawl.processors.offload import off_the_loop_if_large


def _find(curi: CrawlURI) -> PageLinks:
    return find_html_links(curi.text.encode(), curi.url, curi.charset)


class HtmlLinks(Processor):
    """Finds a page's links and embeds, and obeys `<meta name="robots" content="nofollow">`."""

    stage = Stage.EXTRACT

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.is_html and 200 <= curi.status <= 300

    async def process(self, curi: CrawlURI) -> None:
        found = await off_the_loop_if_large(curi, _find)
        curi.links += found.links
        if found.invalid:
            curi.annotate(f"badLinks:{len(found.invalid)}")
        if found.cut:
            curi.annotate(f"linksTrunc:{found.cut}")
        obey_nofollow(curi, found.robots, self.crawl.order)
