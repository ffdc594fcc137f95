from toecrawl import CrawlURI, Processor


def headings(curi: CrawlURI, tags: list[str]) -> list[str]:
    return [heading.text_content().strip() for heading in curi.dom.iter(*tags)]


class Outlines(Processor):
    """Writes each page's headings to items/outlines.jsonl."""

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.status == 200 and curi.is_html

    async def process(self, curi: CrawlURI) -> None:
        found = await self.offload(curi, headings, curi, ["h1", "h2"], pure=True)
        curi.emit("outlines", {"url": curi.url, "headings": found})
