from toecrawl import CrawlURI, Processor, Stage


class SharedTitles(Processor):
    """At the end of each pass, lists the titles that several pages have in items/shared_titles.jsonl."""

    stage = Stage.EXTRACT

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.status == 200 and curi.is_html

    async def process(self, curi: CrawlURI) -> None:
        if title := curi.dom.findtext(".//title", "").strip():
            self.state[title] = self.state.get(title, 0) + 1

    async def pass_ended(self, complete: bool) -> None:
        if complete:
            for title, pages in list(self.state.items()):
                del self.state[title]  # state outlives the pass, and the next one counts anew
                if pages > 1:
                    self.emit("shared_titles", {"title": title, "pages": pages})
