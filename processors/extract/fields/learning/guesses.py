"""What a piece of a page probably is, by its text and its markup."""

import re
from datetime import UTC, datetime
from functools import lru_cache

from lxml.html import HtmlElement

from toecrawl.processors.extract.fields.prices import parse_price
from toecrawl.processors.extract.fields.template import FieldType
from toecrawl.processors.extract.text.dates import find_date

PRICE_WORD = re.compile(r"price|preis|prix|cost|价|價", re.IGNORECASE)
_ASIDE = re.compile(
    r"(?:^|[\s_-])(?:nav\w*|menu|\w*crumbs?|footer|foot|sidebar|related|recommend\w*|similar|pager|pagination|cart"
    r"|cookies?|share|ads?|toc|hot|newsletter|promo)(?:$|[\s_-])",
    re.IGNORECASE,
)
_SAYS_WHAT_IS_THERE = re.compile(r"\b(?:has|with|no)[-_]\S+")
_SHORT = 40


def is_aside(element: HtmlElement) -> bool:
    """Whether the element is in a menu, a footer, a box of related things or the like."""
    return any(
        each.tag in ("nav", "footer", "aside", "select", "button")
        or _names_an_aside(f"{each.get('class', '')} {each.get('id', '')}")
        for each in (element, *element.iterancestors())
        if each.tag not in ("body", "html")
    )


@lru_cache(4096)
def _names_an_aside(names: str) -> bool:
    return bool(_ASIDE.search(_SAYS_WHAT_IS_THERE.sub("", names)))


def is_price(text: str) -> bool:
    return len(text) <= _SHORT and bool((price := parse_price(text)) and price["currency"])


def is_date(text: str) -> bool:
    found = find_date(text, datetime.now(UTC)) if len(text) <= _SHORT else None
    if found is None or found.end - found.start < 0.6 * len(text):
        return False
    return not re.fullmatch(r"\d\d?[-./]\d\d?(?:\.\d\d?)?", text)  # a size or a version, as likely


def type_of(texts: list[str], name: str = "") -> FieldType:
    """The field type that suits these values. Digits alone stay text, since they may be a code that begins with 0."""
    if texts and all(is_price(text) or (PRICE_WORD.search(name) and parse_price(text)) for text in texts):
        return "price"
    return "date" if texts and all(map(is_date, texts)) else "text"
