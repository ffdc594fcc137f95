import re

from toecrawl import CrawlURI, Link, Processor, Stage


class FirstPages(Processor):
    """Follows a paged list, such as a forum's board, only as far as `?page=LAST`."""

    stage = Stage.POSTPROCESS

    class Settings(Processor.Settings):
        last: int = 5

    async def process(self, curi: CrawlURI) -> None:
        curi.links = [link for link in curi.links if page_number(link) <= self.settings.last]


def page_number(link: Link) -> int:
    match = re.search(r"[?&]page=(\d{1,9})", link.url)
    return int(match[1]) if match else 1
