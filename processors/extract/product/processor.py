"""The `product` processor: a record from each shop page, with no template."""

import asyncio
from datetime import UTC, datetime
from typing import Any

import msgspec

from toecrawl.engine.api import CrawlURI, Processor, Stage
from toecrawl.processors.extract.fields.page import TemplatePage
from toecrawl.processors.extract.fields.pictures import RecordImages
from toecrawl.processors.extract.links.stage_links import is_content
from toecrawl.processors.extract.product.finding import find_product
from toecrawl.processors.extract.product.record import Product
from toecrawl.processors.extract.text.facts import fingerprint, note_no_item, page_facts

MAX_SECONDS = 10.0
"""Processor time for one page. The repair of broken JSON has no bound of its own."""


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
        try:
            record = await self.offload(curi, _read_page, curi, pure=True, seconds=MAX_SECONDS)
        except TimeoutError:
            raise TimeoutError(f"the page took more than {MAX_SECONDS:g} seconds to read as a product") from None
        if record is None:
            note_no_item(curi, "products")
            return
        # It is held until the writes are visible, so that no page's images or duplicates are missed.
        async with self._recording:
            if self.settings.fetch_images:
                await self._images.link_images(curi, [record], ["images"])
                record = self._images.with_files(record, ["images"])
            curi.emit("products", {"url": curi.url, **record, **self._judge_duplicate(curi, record["fingerprint"])})

    def _judge_duplicate(self, curi: CrawlURI, mark: str) -> dict[str, str | None]:
        """A pass's first page with a record stands for the others, such as the same product under another category."""
        key = f"first {curi.host} {mark}"
        pass_number, first = self.state.get(key, (None, None))
        if pass_number == curi.pass_number and first != curi.url:
            return {"duplicate": "exact", "duplicate_of": first}
        self.state[key] = [curi.pass_number, curi.url]
        return {"duplicate": None, "duplicate_of": None}


def _read_page(curi: CrawlURI) -> dict[str, Any] | None:
    product = product_of(curi)
    if product is None:
        return None
    return {**msgspec.to_builtins(product), **page_facts(curi), "fingerprint": fingerprint_of(product)}


def product_of(curi: CrawlURI) -> Product | None:
    finding = find_product(TemplatePage(curi.text, curi.url, curi.charset, datetime.now(UTC), curi.dom))
    return finding.product if finding else None


def fingerprint_of(product: Product) -> str:
    # A variant's URL may be made from the address that the page was asked for by.
    variants = [msgspec.structs.replace(each, url=None) for each in product.variants]
    return fingerprint(msgspec.json.encode(msgspec.structs.replace(product, variants=variants)).decode())
