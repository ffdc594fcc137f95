"""Puts a product's record together, and decides whether the page is a product's at all."""

import re
from dataclasses import dataclass

from lxml.html import HtmlElement

from toecrawl.processors.extract.fields.page import TemplatePage
from toecrawl.processors.extract.fields.text import text_of, tidy
from toecrawl.processors.extract.product import words
from toecrawl.processors.extract.product.codes import find_brand, find_gtin, find_other_code, find_sku
from toecrawl.processors.extract.product.declared import Declared, read_declared
from toecrawl.processors.extract.product.details import MAX_DESCRIPTION, description_text, find_description, find_specs
from toecrawl.processors.extract.product.layout import MAX_NAME, Layout, likeness, page_titles
from toecrawl.processors.extract.product.offer import Offer, find_offer
from toecrawl.processors.extract.product.photos import Photo, find_gallery, largest_photos
from toecrawl.processors.extract.product.record import Product
from toecrawl.processors.extract.product.scripts import product_in_scripts
from toecrawl.processors.extract.product.stock import find_availability

_ENOUGH_SIGNS = 4
_LIST_ENTRIES = 3
_YEN = {"zh": "CNY", "ja": "JPY"}
"""What `¥` is, by the page's language."""
_WRITINGS = re.compile(r".*article|.*posting|qapage|review|recipe")
_LISTS = frozenset({"collectionpage", "searchresultspage", "checkoutpage"})


@dataclass
class Finding:
    """A product, and where its page shows it."""

    product: Product
    layout: Layout
    offer: Offer
    gallery: list[Photo]
    tables: list[HtmlElement]
    description: HtmlElement | None


def find_product(page: TemplatePage) -> Finding | None:
    """The product that the page is about, or None for a list, an article, a basket or any other page."""
    declared = read_declared(page)
    stated = declared.product
    layout = Layout(page, stated.name)
    name = _name(layout, stated.name)
    if not name or words.NOT_A_PRODUCT.fullmatch(name.lower()):
        return None
    scripted = product_in_scripts(page, [name, *page_titles(page)])
    offer = find_offer(layout, declared.prices, stated.former_price or scripted.former_price, scripted.price)
    specs, tables = find_specs(layout)
    open_graph = [url for each in page.metas.get("og:image", []) if (url := page.resolve(each))]
    open_graph = [url for url in open_graph if not words.DECORATION_NAME.search(url.lower())]
    images = stated.images or scripted.images
    gallery = find_gallery(layout, name, images or open_graph)
    description = find_description(layout)
    product = Product(
        name=name if layout.heading is not None else stated.name or scripted.name or name,
        price=offer.price,
        former_price=offer.former,
        sku=find_sku(layout, stated.sku, scripted.sku),
        gtin=stated.gtin or find_gtin(layout) or scripted.gtin,
        brand=stated.brand or find_brand(layout, specs) or scripted.brand,
        availability=find_availability(layout, stated.availability, scripted.availability),
        images=_photos(images, gallery, open_graph),
        description=_description(page, stated.description, description_text(description), scripted.description),
        specs=stated.specs | specs,
        variants=stated.variants or scripted.variants,
    )
    yen = _YEN.get(page.dom.get("lang", "").lower().replace("_", "-").partition("-")[0], "¥")
    for price in (product.price, product.former_price, *(variant.price for variant in product.variants)):
        if price and price["currency"] == "¥":
            price["currency"] = yen
    for variant in product.variants:
        if variant.price and product.price:
            variant.price["currency"] = variant.price["currency"] or product.price["currency"]
    finding = Finding(product, layout, offer, gallery, tables, description)
    if not _is_a_product(finding, declared, scripted):
        return None
    product.sku = product.sku or find_other_code(layout, declared.mpn)
    return finding


def _name(layout: Layout, declared: str | None) -> str | None:
    heading = None if layout.heading is None else text_of(layout.heading)
    if declared and (not heading or max(likeness(declared, heading), likeness(heading, declared)) > 0.4):
        is_the_title = heading and heading in declared and declared in page_titles(layout.page)
        return heading if is_the_title else declared[:MAX_NAME]
    titles = (re.split(r" [|–—-] |[_|]", title)[0] for title in page_titles(layout.page))
    return heading or next(titles, None)


def _photos(declared: list[str], gallery: list[Photo], open_graph: list[str]) -> list[str]:
    shown = [photo.url for photo in gallery]
    # One picture may have addresses that look nothing alike, so the two accounts are not simply added up.
    fuller, other = (shown, declared) if len(largest_photos(shown)) > len(declared) else (declared, shown)
    together = largest_photos([*fuller, *other, *open_graph])
    return together[: len(largest_photos(fuller)) or None]


def _description(page: TemplatePage, declared: str | None, shown: str | None, scripted: str | None) -> str | None:
    is_a_stub = declared and shown and (len(declared.encode()) < 30 or declared.rstrip(".… ")[:80] in shown)
    if is_a_stub and len(shown or "") > len(declared or "") + 40:
        return shown
    summaries = (str(tidy(each)) for name in ("og:description", "description") for each in page.metas.get(name, []))
    text = declared or shown or scripted or next(summaries, None)
    return text[:MAX_DESCRIPTION] if text else None


def _is_a_product(finding: Finding, declared: Declared, scripted: Product) -> bool:
    product, layout, offer = finding.product, finding.layout, finding.offer
    kind = "".join(layout.page.metas.get("og:type", [])[:1]).lower()
    can_buy = any(layout.distance(layout.shown.spans[each][0]) < 4000 for each in layout.buy_buttons)
    is_list = _is_a_list(layout, offer) or bool(declared.types & _LISTS and not offer.is_prominent)
    is_writing = kind == "article" or any(map(_WRITINGS.fullmatch, declared.types))
    if declared.is_product:
        stated = declared.product
        if is_list and (declared.is_range or not declared.prices) and not (stated.gtin or stated.variants):
            return False
        name = stated.name or ""
        is_named_so = any(likeness(name, each) > 0.4 for each in [product.name or "", *page_titles(layout.page)])
        if is_named_so and (declared.prices or stated.sku or stated.gtin or stated.availability):
            return True
    if is_list:
        return False
    is_in_the_heading = offer.shown is not None and not layout.distance(offer.shown.start + 1)
    signs = [
        2 * (offer.is_prominent and not is_in_the_heading) or bool(offer.price),
        bool(offer.shown and offer.shown.is_called_price),
        2 * can_buy,
        2 * (declared.is_product or bool(declared.prices)) or kind.endswith(("product", "item")),
        3 * bool(scripted.price and not layout.page.prices) or bool(scripted.price),
        bool(product.sku or product.gtin),
        1.5 * bool(product.availability and not can_buy),
        bool(product.former_price),
        0.5 * bool(product.brand),
        0.5 * bool(product.specs),
        0.5 * bool(product.images),
        -2 * is_writing,
    ]
    return sum(signs) >= _ENOUGH_SIGNS


def _is_a_list(layout: Layout, offer: Offer) -> bool:
    """Whether the heading is followed by other products before any price or buy button of its own."""
    spans = layout.shown.spans
    top = 0 if layout.heading is None else spans[layout.heading][0]
    cards = sorted(start for card in layout.cards if (start := spans[card][0]) >= top)
    if len(cards) < _LIST_ENTRIES - 1:
        return False
    own = [spans[button][0] for button in layout.buy_buttons]
    own += [offer.shown.start] if offer.shown and offer.is_prominent and not _is_a_filter(layout, offer) else []
    own += [
        spans[element][0] for _, element, _ in layout.short_lines(words.OUT_OF_STOCK, 600) if element.tag != "label"
    ]
    return not any(top - 500 < position < cards[0] for position in own)


def _is_a_filter(layout: Layout, offer: Offer) -> bool:
    around = [] if offer.shown is None else [offer.shown.element, *offer.shown.element.iterancestors()][:6]
    return any(re.search("filter|facet|slider|refine", each.get("class", "").lower()) for each in around)
