from toecrawl.engine.link import Hop
from toecrawl.engine.processor import Processor, Stage
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.urls import escape_bytes
from toecrawl.processors.extract.headers import link_header_references, refresh_target
from toecrawl.processors.extract.nofollow import header_directives, obey_nofollow


class HeaderLinks(Processor):
    """Finds the links in Location, Refresh and Link headers, and obeys `X-Robots-Tag: nofollow`."""

    stage = Stage.EXTRACT

    def should_process(self, curi: CrawlURI) -> bool:
        return 200 <= curi.status < 400

    async def process(self, curi: CrawlURI) -> None:
        if curi.redirect:
            curi.add_link(curi.redirect, Hop.REDIRECT, context="location:")
        for value in curi.headers.getall("Refresh", ()):
            if target := refresh_target(escape_bytes(value.replace("\t", " ").encode("latin-1", "replace"))):
                curi.add_link(target, Hop.REDIRECT, context="refresh:")
        for value in curi.headers.getall("Link", ()):
            for target, hop in link_header_references(value):
                curi.add_link(escape_bytes(target.encode("latin-1", "replace")), hop, context="link:")
        obey_nofollow(curi, header_directives(curi), self.crawl.order)
