"""The SKU, the GTIN and the brand, as the page labels them."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from lxml import etree

from toecrawl.processors.extract.fields.shown import called
from toecrawl.processors.extract.product import words
from toecrawl.processors.extract.product.declared import gtin_of
from toecrawl.processors.extract.product.layout import Layout

_MAX_LABELS = 200
_MAX_ADDRESS = 500
_NEAR, _FAR = 400, 3000
_UNLABELLED = re.compile(r"(?<![\w./-])[A-Z]{0,3}\d[\d./-]{4,20}\d(?![\w/-])")
_KEY_IN_QUERY = re.compile(r"[?&](?:sku(?:_?id)?|pid|(?:products?|item|goods)_?id)=([\w-]{4,40})(?:&|$)", re.IGNORECASE)
_BETWEEN = r"[ \n.:#|№]{0,6}(?:[-–—] )?"
_CODE = re.compile(
    _BETWEEN + r"([A-Za-zА-Я0-9][\wА-Я./-]{1,39}(?:(?: [A-Z0-9-]{1,8}){1,4}(?=\n)|(?: \d{2,4}(?![\w.,]| [a-z]))*))",
    re.ASCII,
)
_WITHOUT_DIGITS = re.compile(r" ?[:#][ \n]?([A-Z]{4,30}(?=\n|$)|[A-Za-z]{2,20}(?:[-_][A-Za-z]{1,20}){1,5}(?![\w:-]))")
_WHOLE_CODE = re.compile(r"(?=.*\d)[\w./-]{3,40}", re.ASCII)
_SKU_ATTRIBUTES = etree.XPath(
    "//@data-sku | //@data-product-sku | //@data-product_sku | //@data-product-code"
    " | //input[@name='sku' or @name='product_sku' or @name='productCode']/@value"
)
_SKU_IN_SCRIPT = re.compile(r"""\b(?:product_?)?sku["']?\s?[:=]\s?["']([\w./-]{3,40})["']""", re.IGNORECASE | re.ASCII)
_PRODUCT_ID = re.compile(
    r"""(?:product|prod|item|article|goods|listing|offer)[_-]?(?:id|no|code|number)["']?"""
    r"""(?:\s?[:=]\s?|\svalue=)\[?["']?([\w-]{4,40})""",
    re.IGNORECASE | re.ASCII,
)
_DIGITS = re.compile(_BETWEEN + r"(\d[\d -]{6,17}\d)")
_BRAND = re.compile(r" ?(?::[ \n]?|\n)([^\n:|]{1,40})(?:\n| \||$)")


def _labelled(layout: Layout, label: re.Pattern[str], value: re.Pattern[str], reach: int = 0) -> list[str]:
    """The values after this label, outside menus and other products, nearest to the heading first.

    With a `reach`, the label must be that near, and stand by itself.
    """
    found = []
    for match in islice(label.finditer(layout.lower), _MAX_LABELS):
        element = layout.shown.element_at(match.start())
        after = value.match(layout.shown.text, match.end())
        if not after or layout.is_elsewhere(element):
            continue
        start, end = layout.shown.line_at(match.start())
        before, rest = layout.lower[start : match.start()], layout.lower[after.end() : end]
        if label is words.SKU_LABEL and words.MAKERS.search(before):
            continue
        follows_a_word = bool(re.search(r"[a-zа-я]{2}[ -]$", before))  # a word in a sentence is no label
        is_the_line = after.end() <= end and not (before + rest).strip(" ()[]|")
        stands_alone = is_the_line or re.search("[:#№]", after[0])
        is_far = layout.distance(match.start()) > reach
        if reach and (follows_a_word or is_far or not stands_alone or words.COUPON.search(before + rest)):
            continue
        if not follows_a_word or ":" in after[0] or len(before) < 20:
            found.append((follows_a_word, layout.is_hidden(element), layout.distance(match.start()), after[1].strip()))
    return [text for *_, text in sorted(found)]


def _codes(layout: Layout, label: re.Pattern[str], reach: int = 0) -> list[str]:
    codes = (code.rstrip("./-") for code in _labelled(layout, label, _CODE, reach))
    return [code for code in codes if len(code) > 2 and re.search(r"\d|^[A-Z]+[-_][A-Z_-]+$", code)]


def _bare(code: str) -> str:
    return re.sub(r"[\W_]", "", code).lower()


def find_sku(layout: Layout, declared: str | None, guess: str | None) -> str | None:
    """The code that a shopper is shown. A declared one that is not shown may be only the database's key."""
    address = _bare(layout.page.url.partition("//")[2].partition("/")[2])
    labelled = _codes(layout, words.SKU_LABEL)
    if declared and (shown := _as_shown(layout, declared)):
        is_labelled = any(
            _bare(declared).startswith(_bare(each)) or _bare(declared) in _bare(each) for each in labelled
        )
        if is_labelled or not labelled:
            return shown
    labelled = labelled or _codes(layout, words.CODE_LABEL, _NEAR)
    # A code that is also in the page's address is this product's, whatever it is called.
    in_address = (
        each for each in [*labelled, *_codes(layout, words.CODE_LABEL)] if len(each) > 4 and _bare(each) in address
    )
    unlabelled = (each for each in _beside_the_heading(layout) if _bare(each) in address)
    in_query = _KEY_IN_QUERY.findall(layout.page.url)
    lettered = _labelled(layout, words.SKU_LABEL, _WITHOUT_DIGITS, _FAR)
    found = chain(in_address, labelled, unlabelled, [declared], _named(layout), lettered, [guess], in_query)
    return next(filter(None, found), None)


def find_other_code(layout: Layout, mpn: str | None) -> str | None:
    """For a product that shows no SKU: one in the markup, the id in its address, or else the maker's code."""
    page = layout.page
    in_attributes = (
        each for each in _SKU_ATTRIBUTES(page.dom)[:_MAX_LABELS] if not layout.is_elsewhere(each.getparent())
    )
    in_scripts = (code for script in page.dom.iter("script") for code in _SKU_IN_SCRIPT.findall(script.text or ""))
    for source in (page.metas.get("sku", ()), in_attributes, in_scripts):
        codes = {str(each) for each in source if _WHOLE_CODE.fullmatch(each)}
        if len(codes) == 1:  # several are those of variants, or of other products
            return codes.pop()
    address = page.url.partition("//")[2].partition("/")[2][:_MAX_ADDRESS]
    for match in islice(_PRODUCT_ID.finditer(page.text), _MAX_LABELS):
        if (
            _is_long(match[1])
            and match[1].count("-") < 3
            and re.search(rf"(?<!\d){re.escape(match[1])}(?!\d)", address)
        ):
            return match[1]
    return next(iter(_codes(layout, words.MODEL_LABEL, _NEAR)), mpn)


def _beside_the_heading(layout: Layout) -> list[str]:
    """Numbers that are long enough for a code, other than those in the product's name."""
    if layout.heading is None:
        return []
    start, end = layout.shown.spans[layout.heading]
    name = layout.shown.text[start:end]
    codes = _UNLABELLED.findall(layout.shown.text, end, end + _NEAR)
    return [code for code in codes if _is_long(code) and code not in name]


def _is_long(code: str) -> bool:
    """Whether it has digits enough for a catalogue's number. A short one may be a size, a year or a table's row."""
    return sum(map(str.isdecimal, code)) >= 6


def _as_shown(layout: Layout, code: str) -> str | None:
    """A declared code as the page writes it, which may be with its digits in groups."""
    if len(code) > 60:
        return None
    if re.search(rf"(?<![a-z0-9]){re.escape(code.lower())}(?![a-z0-9])", layout.lower):
        return code
    if not code.isdecimal() or len(code) < 6:
        return None
    grouped = re.search(rf"(?<![\w./-]){'[./-]?'.join(code)}(?![./-]?\w)", layout.shown.text)
    return grouped[0] if grouped else None


def _named(layout: Layout) -> Iterator[str]:
    """Codes in elements that the markup calls a SKU."""
    for element, (start, end) in layout.shown.spans.items():
        if 3 < end - start < 40 and layout.distance(start) < _FAR and words.SKU_NAME.search(called(element)):
            text = layout.shown.text_in(element).rpartition(":")[2].strip("# ")
            is_code = re.fullmatch(r"(?=.*\d)[\w./-]{4,}", text, re.ASCII) and "price" not in called(element)
            if is_code and not layout.is_elsewhere(element):
                yield text


def find_gtin(layout: Layout) -> str | None:
    texts = _labelled(layout, words.GTIN_LABEL, _DIGITS)
    return next(filter(None, (gtin_of(text) or gtin_of(text.split()[0]) for text in texts)), None)


def find_brand(layout: Layout, specs: dict[str, str]) -> str | None:
    for name, value in specs.items():
        if words.BRAND_LABEL.fullmatch(name.lower()) and len(value) <= 60:
            return value
    name = "" if layout.heading is None else layout.shown.text_in(layout.heading).lower()
    for brand in _labelled(layout, words.BRAND_LABEL, _BRAND):
        if brand.lower() in name or re.search(rf": ?{re.escape(brand)}", layout.shown.text):
            return brand
    for element, (start, end) in layout.shown.spans.items():
        is_near = 2 < end - start < 30 and layout.distance(start) < 150
        if is_near and re.search(r"\b(?:brand|vendor|manufacturer)\b", called(element)):
            text = layout.shown.text_in(element)
            if not layout.is_elsewhere(element) and "navbar" not in called(element) and ":" not in text:
                return text
    return None
