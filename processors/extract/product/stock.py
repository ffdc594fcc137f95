"""The availability: what is declared, checked against the page's words and its buy button.

Pages are full of words on stock that are about something else, so a doubtful `Out of stock` does not count.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from lxml.html import HtmlElement

from toecrawl.processors.extract.fields.shown import called
from toecrawl.processors.extract.product import words
from toecrawl.processors.extract.product.layout import Layout

_BESIDE, _NEAR, _REACH = 40, 600, 1500
_PATTERNS = {
    "OutOfStock": words.OUT_OF_STOCK,
    "PreOrder": words.PRE_ORDER,
    "BackOrder": words.BACK_ORDER,
    "InStock": words.IN_STOCK,
}
_CONDITIONS = frozenset({"v-if", "v-else", "v-else-if", "v-show", "ng-if", "ng-show", "ng-hide", "x-show", "x-if"})
"""Attributes by which a script decides whether an element is shown."""


class _Statement(NamedTuple):
    distance: int
    word: str | None
    is_labelled: bool = False
    """As in `Availability: Out of stock`."""


_SILENCE = _Statement(0, None)


def find_availability(layout: Layout, declared: str | None, guess: str | None) -> str | None:
    """What is declared holds, unless both the page's words and its buy button say otherwise."""
    buttons = [each for each in layout.buy_buttons if _can_be_pressed(each, layout)]
    can_buy = any(layout.distance(layout.shown.spans[each][0]) < 2 * _REACH for each in buttons)
    # With no button to bear them out, words must be near the heading to overrule what is declared.
    said = _said_of_stock(layout, _NEAR if declared and not layout.buy_buttons else _REACH)
    if said.word == "OutOfStock" and not can_buy and not (declared and _awaits_a_choice(layout)):
        return declared if declared in ("PreOrder", "BackOrder") else said.word
    if declared == "OutOfStock" and said.word == "InStock" and can_buy:
        return said.word
    if declared:
        return declared
    if said.word in ("PreOrder", "BackOrder") or said.is_labelled:  # some shops never take their button away
        return said.word
    return "InStock" if buttons or said.word == "InStock" else guess


def is_sold_out(layout: Layout) -> bool:
    return not layout.buy_buttons and _said_of_stock(layout, _REACH).word == "OutOfStock"


def _awaits_a_choice(layout: Layout) -> bool:
    """Whether the buy button may be disabled only until a size or the like is chosen."""
    return bool(layout.buy_buttons) and any(layout.short_lines(words.CHOOSE, _NEAR))


def _said_of_stock(layout: Layout, reach: int) -> _Statement:
    """The nearest plain statement. Of two opposite ones side by side, a style sheet or a script shows only one."""
    statements = sorted(_statements(layout, reach))
    if not statements:
        return _SILENCE
    beside = {each.word for each in statements if each.distance - statements[0].distance < _BESIDE}
    return _SILENCE if {"InStock", "OutOfStock"} <= beside else statements[0]


def _statements(layout: Layout, reach: int) -> Iterator[_Statement]:
    for word, pattern in _PATTERNS.items():
        for text, element, distance in layout.short_lines(pattern, reach):
            is_negated = word == "InStock" and (len(text) > 50 or words.OUT_OF_STOCK.search(text))
            if is_negated or words.ONLY_SOMETIMES.search(pattern.sub("", text)) or _is_conditional(element, layout):
                continue
            is_labelled = bool(words.STOCK_LABEL.match(text))
            if is_labelled or not _is_of_an_option(element, layout):
                yield _Statement(distance, word, is_labelled)
    for button in layout.page.dom.iterfind(".//input[@disabled][@value]"):
        is_own = button in layout.shown.spans and not layout.is_elsewhere(button) and not layout.is_hidden(button)
        if is_own and button.get("type") in ("submit", "button") and _says_sold_out(button, layout):
            distance = layout.distance(layout.shown.spans[button][0])
            if distance < reach:
                yield _Statement(distance, "OutOfStock")


def _is_conditional(element: HtmlElement, layout: Layout) -> bool:
    """Whether the element is in a dialog or a script's template, and the heading is not."""
    for each in islice(layout.apart_from_the_heading(element), 8):
        is_a_dialog = each.tag == "dialog" or each.get("role") == "dialog" or words.DIALOG_NAME.search(called(each))
        if is_a_dialog or not _CONDITIONS.isdisjoint(each.keys()):
            return True
    return False


def _is_of_an_option(element: HtmlElement, layout: Layout) -> bool:
    for each in islice(layout.apart_from_the_heading(element), 4):
        if each.tag in ("option", "label") or words.OPTION_NAME.search(called(each)):
            return True
        if each.tag == "li":  # among sizes such as S, XL and 42
            others = [*islice(each.itersiblings("li"), 3), *islice(each.itersiblings("li", preceding=True), 3)]
            if sum(0 < len(layout.shown.text_in(other)) <= 4 for other in others) > 1:
                return True
    return False


def _says_sold_out(button: HtmlElement, layout: Layout) -> bool:
    text = button.get("value", "") if button.tag == "input" else layout.shown.text_in(button)
    return bool(words.OUT_OF_STOCK.search(text[:100].lower()))


def _can_be_pressed(button: HtmlElement, layout: Layout) -> bool:
    if layout.is_hidden(button) or _says_sold_out(button, layout):
        return False
    return not any(map(_is_disabled, (button, *islice(button.iterancestors(), 2))))


def _is_disabled(element: HtmlElement) -> bool:
    is_called_so = any(words.DISABLED_CLASS.fullmatch(each) for each in element.get("class", "").split())
    return is_called_so or element.get("disabled") is not None or element.get("aria-disabled") == "true"
