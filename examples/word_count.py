from toecrawl import CrawlURI, Processor, Stage


class WordCount(Processor):
    """Records the length of each page in items/words.jsonl."""

    stage = Stage.EXTRACT

    class Settings(Processor.Settings):
        minimum: int = 0

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.status == 200 and curi.is_html

    async def process(self, curi: CrawlURI) -> None:
        texts = curi.dom.xpath("//body//text()[not(parent::script or parent::style)]")
        words = len(" ".join(texts).split())
        if words >= self.settings.minimum:
            curi.emit("words", {"url": curi.url, "words": words})
