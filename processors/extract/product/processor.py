"""The `product` processor: a record from each shop page, with no template."""

import asyncio
from datetime import UTC, datetime

import msgspec

from toecrawl.engine.api import CrawlURI, Processor, Stage
from toecrawl.processors.extract.fields.page import TemplatePage
from toecrawl.processors.extract.fields.pictures import RecordImages
from toecrawl.processors.extract.links.stage_links import is_content
from toecrawl.processors.extract.product.finding import find_product
from toecrawl.processors.extract.product.record import Product


class ProductFinder(Processor):
    """Writes each product's name, price, codes, stock, photos and specifications to `items/products.jsonl`."""

    stage = Stage.EXTRACT
    warns_on_reshard = False

    class Settings(Processor.Settings):
        fetch_images: bool = False
        """Whether to fetch each product's photos, from whatever host."""

    async def open(self) -> None:
        self._images = RecordImages(self)
        self._recording = asyncio.Lock()

    def should_process(self, curi: CrawlURI) -> bool:
        return self.settings.fetch_images if curi.redirect else is_content(curi) and curi.is_html

    async def process(self, curi: CrawlURI) -> None:
        if curi.redirect:
            async with self._recording:
                self._images.note_redirect(curi)
            return
        product = await self.offload(curi, product_of, curi, pure=True)
        if product is None:
            return
        record = msgspec.to_builtins(product)
        # It is held until the writes are visible, so that no page's images are lost.
        async with self._recording:
            if self.settings.fetch_images:
                await self._images.link_images(curi, [record], ["images"])
                record = self._images.with_files(record, ["images"])
            curi.emit("products", {"url": curi.url, **record})


def product_of(curi: CrawlURI) -> Product | None:
    finding = find_product(TemplatePage(curi.text, curi.url, curi.charset, datetime.now(UTC), curi.dom))
    return finding.product if finding else None
