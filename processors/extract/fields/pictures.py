"""Queues the images that a record names, and says where each one's file is or where it redirects."""

from toecrawl.engine.api import CrawlURI, Hop, Processor
from toecrawl.engine.patterns.user_pattern import UserPattern
from toecrawl.engine.util.pacing import paced
from toecrawl.processors.extract.fields.reading import FieldValues
from toecrawl.processors.extract.fields.template import FILE_SUFFIX
from toecrawl.processors.write.mirror import Mirror
from toecrawl.processors.write.mirror_names import mirror_path

REDIRECT_ITEMS = "image_redirects"


class RecordImages:
    def __init__(self, processor: Processor) -> None:
        self._state = processor.state
        self._mirrors = [
            UserPattern(order.when or "", "mirror.when", "mirror runs on such URLs")
            for order in processor.crawl.order.processors
            if order.enabled and (order.use in ("mirror", Mirror) or isinstance(order.use, Mirror))
        ]

    async def link_images(self, curi: CrawlURI, records: list[FieldValues], fields: list[str]) -> None:
        """Stage the images in these fields of the records as embeds."""
        if not fields:
            return
        values = [record[name] async for record in paced(records) for name in fields if record[name]]
        urls = dict.fromkeys(url for value in values for url in (value if isinstance(value, list) else [value]))
        linked = set()
        async for link in paced(curi.links):
            linked.add(link.url)
            if link.url in urls and link.hop in (Hop.LINK, Hop.SPECULATIVE):
                link.hop = Hop.EMBED  # which may lie outside the prefixes
        async for url in paced(urls):
            if url not in linked:
                curi.add_link(url, Hop.EMBED, context="fields")
            self._note_image(curi, url)

    def note_redirect(self, curi: CrawlURI) -> None:
        """Remember a redirect. An image is fetched once a pass, which may be before or after a record names it."""
        self._state[f"moved {curi.url}"] = [curi.pass_number, curi.redirect]
        if self._state.get(f"image {curi.url}") == curi.pass_number:
            self._emit_redirect(curi, curi.url, curi.redirect)

    def _note_image(self, curi: CrawlURI, url: str) -> None:
        pass_number = curi.pass_number
        if self._state.get(f"image {url}") != pass_number:
            self._state[f"image {url}"] = pass_number
            moved_in, target = self._state.get(f"moved {url}", (0, ""))
            if moved_in == pass_number:
                self._emit_redirect(curi, url, target)

    def _emit_redirect(self, curi: CrawlURI, url: str, target: str) -> None:
        item = {"url": url, "image": target}
        curi.emit(REDIRECT_ITEMS, self.with_files(item, ["image"]))
        self._note_image(curi, target)

    def with_files(self, record: FieldValues, fields: list[str]) -> FieldValues:
        """The record, and if the job has `mirror`, a field of files after each of these image fields."""
        if not self._mirrors:
            return record
        result = {}
        for name, value in record.items():
            result[name] = value
            if name in fields:
                result[name + FILE_SUFFIX] = [*map(self._file, value)] if isinstance(value, list) else self._file(value)
        return result

    def _file(self, url: str | None) -> str | None:
        if url and any(when.test(url, url) is not False for when in self._mirrors):
            return f"mirror/{mirror_path(url)}"
        return None
