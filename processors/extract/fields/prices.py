"""The one price reader of `fields` and `product`: each amount in a text, and whether a shopper takes it for the price.

`Was $30 Save $5! Now $25` has a former price, another amount, and the price.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice, pairwise

from lxml.html import HtmlElement

from toecrawl.processors.extract.fields import price_words as words
from toecrawl.processors.extract.fields.numbers import MAX_CHARACTERS, Amount, Price, amounts_in, plain
from toecrawl.processors.extract.fields.shown import HIDDEN, STRUCK, ShownText, called

_MAX_LABEL = 50
_MAX_BOX = 80
"""The most characters in an element whose name is taken to be about the one amount in it."""
_MAX_BASKET = 400
_NOT_A_LABEL = re.compile(r"\b(?:free|kostenlose?r?|gratuite?|gratis)\b|免|包邮")
# Letters after a number make it a quantity, unless they can be a currency that we do not know.
_MEASURED = re.compile(r" ?(?:%|折|(?!(?<=[\d ]{4})[^\W\d_]{1,5}\.?(?:\n|$))[^\W\d_])")


class Role(IntEnum):
    """What an amount is. The lower, the likelier to be the price."""

    PRICE = 0
    DOUBTFUL = 1
    """A regular, net or members' price, which is the price if there is no better."""
    FORMER = 2
    OTHER = 3
    """A saving, a price per unit, an instalment, the cost of delivery or the like."""
    BASKET = 4


@dataclass(eq=False)
class ShownPrice:
    price: Price
    start: int
    end: int
    role: Role
    element: HtmlElement
    """The smallest element that holds all of it."""
    marks: int
    is_called_price: bool

    @property
    def doubt(self) -> int:
        return self.role + (Role.OTHER if self.marks & HIDDEN else 0)


def parse_price(text: str, decimal_comma: bool = False) -> Price | None:
    """The price in a text. Numbers without a currency count only if none has one."""
    text = plain(text[:MAX_CHARACTERS])
    amounts = list(amounts_in(text, decimal_comma))
    amounts = [each for each in amounts if each.price["currency"]] or amounts
    roles = [_role_by_words(each, *_beside(text, amounts, index)) for index, each in enumerate(amounts)]
    return amounts[roles.index(min(roles))].price if amounts else None


def read_price(element: HtmlElement, styled: Mapping[str, int], decimal_comma: bool) -> Price | None:
    """The price in an element. What is hidden or struck out within it is never taken."""
    found = [each for each in prices_in(ShownText(element, styled), decimal_comma, bare=True) if not each.marks]
    best = min(found, key=lambda each: (each.role > Role.DOUBTFUL, not each.price["currency"], each.role), default=None)
    if best and not best.price["currency"]:
        signed = [each for each in found if each.price["currency"]]
        if signed and not best.is_called_price:
            best = min(signed, key=lambda each: each.role)
    return best.price if best else None


def prices_between(prices: list[ShownPrice], start: int, end: int) -> list[ShownPrice]:
    """The prices that overlap a span of their text."""
    first = bisect_left(prices, start + 1, key=lambda each: each.end)
    return prices[first : bisect_left(prices, end, key=lambda each: each.start)]


def prices_in(shown: ShownText, decimal_comma: bool, *, bare: bool = False) -> list[ShownPrice]:
    """The amounts that have a currency or are called a price, in order. With `bare`, all numbers."""
    amounts = [
        each
        for each in amounts_in(shown.text, decimal_comma)
        if each.price["currency"] or bare or _is_money(shown, each)
    ]
    signed = [each for each in amounts if each.price["currency"] or not bare] or amounts
    starts = [each.start for each in signed]
    prices = []
    for amount in amounts:
        index = bisect_left(starts, amount.start)
        neighbours = [*signed[max(0, index - 1) : index], amount]
        following = [each for each in signed[index : index + 2] if each is not amount][:1]
        prices.append(_judge(shown, [*neighbours, *following], len(neighbours) - 1))
    _find_former_prices(shown.text, [each for each in prices if not each.marks & HIDDEN])
    return prices


def _is_money(shown: ShownText, amount: Amount) -> bool:
    """Whether a number without a currency is all that there is in an element, or after a label, that says price."""
    text = shown.text
    if _MEASURED.match(text, amount.end) or text[amount.start - 1 : amount.start].isalpha():
        return False
    if words.PRICE.search(text[max(0, amount.start - 9) : amount.start].lower()):
        return text[max(0, amount.start - 2) : amount.start].strip() == ":"
    element = shown.element_at(amount.start)
    for each in (element, *islice(element.iterancestors(), 1)):
        start, end = shown.spans.get(each, (0, _MAX_BOX))
        if end - start <= amount.end - amount.start + 7 and words.PRICE_NAME.search(called(each)):
            return True
    return False


def _beside(text: str, amounts: list[Amount], index: int) -> tuple[str, str]:
    """The text before and after an amount, in lower case, up to its neighbours."""
    amount = amounts[index]
    start = max(amount.start - _MAX_LABEL, amounts[index - 1].end if index else 0)
    end = amounts[index + 1].start if index + 1 < len(amounts) else len(text)
    before = text[start : amount.start].lower()
    after = text[amount.end : min(end, amount.end + _MAX_LABEL)].lower()
    if index and (taken := words.OTHER_AFTER.match(before)) and not _leads_on(before, taken.end()):
        before = before[taken.end() :]  # `$5 shipping, $20`
    if (
        index + 1 < len(amounts)
        and end - amount.end < 14
        and re.fullmatch(r" ?[^\W\d]+ ?", after)
        and "off" not in after
    ):
        after = ""  # `$20 shipping $5`
    return before, after.partition("\n")[0]


def _leads_on(before: str, position: int) -> bool:
    return not before[position:].strip(" :") and before[:position].strip().isalpha() and "off" not in before


def _role_by_words(amount: Amount, before: str, after: str) -> Role:
    if words.BASKET.search(before) and (not amount.price["amount"] or ":" in before[-3:]):
        return Role.BASKET
    if amount.price["amount"] < 0 or words.OTHER_AFTER.match(after) or re.match(r" ?[%折]", after):
        return Role.OTHER
    if words.FORMER.search(before):
        return Role.FORMER
    if words.CURRENT.search(before):
        return Role.PRICE
    if before.rstrip().endswith("+") or (words.OTHER_BEFORE.search(before) and not _is_free(before)):
        return Role.OTHER
    is_doubtful = words.DOUBTFUL.search(before) or words.NET_AFTER.match(after) or not amount.price["amount"]
    return Role.DOUBTFUL if is_doubtful else Role.PRICE


def _is_free(before: str) -> bool:
    """Whether the words are `Free delivery`, which label nothing, and not `Free delivery over`."""
    return bool(
        _NOT_A_LABEL.search(before) and re.search(r"(?:shipping|delivery|versand|lieferung|[费費])\W*$", before)
    )


def _judge(shown: ShownText, amounts: list[Amount], index: int) -> ShownPrice:
    amount = amounts[index]
    element = shown.element_at(amount.start)
    marks = shown.marks[element]
    while shown.spans[element][1] < amount.end and (parent := element.getparent()) is not None:
        element = parent
    floor = amounts[index - 1].end if index else 0
    ceiling = amounts[index + 1].start if index + 1 < len(amounts) else len(shown.text)
    boxes = _boxes(shown, element, floor, ceiling)
    names = " | ".join(called(each) for each in boxes if each is not shown.root)
    before, after = _beside(shown.text, amounts, index)
    before = _label(before, shown.spans[boxes[-1]][0] < amount.start - 2 if boxes else False)
    role = _role_by_words(amount, before, after)
    if marks & STRUCK or words.FORMER_NAME.search(names):
        role = max(role, Role.FORMER)
    elif words.OTHER_NAME.search(names) and not words.CURRENT.search(before):
        role = max(role, Role.OTHER)
    elif words.DOUBTFUL_NAME.search(names):
        role = max(role, Role.DOUBTFUL)
    if _is_in_the_basket(shown, element, amount):
        role = Role.BASKET
    near = " ".join([names, *map(called, islice(element.iterancestors(), 1))])
    is_called_price = words.PRICE_NAME.search(near) or words.PRICE.search(before[-20:]) or words.CURRENT.search(before)
    return ShownPrice(amount.price, amount.start, amount.end, role, element, marks, bool(is_called_price))


def _boxes(shown: ShownText, element: HtmlElement, floor: int, ceiling: int) -> list[HtmlElement]:
    """The element and its ancestors, for as long as they are small and hold no other amount."""
    boxes = []
    for each in (element, *islice(element.iterancestors(), 4)):
        start, end = shown.spans.get(each, (-1, 0))
        if start < floor or end > ceiling or end - start > _MAX_BOX:
            break
        boxes.append(each)
    return boxes


def _label(before: str, shares_a_box: bool) -> str:
    """The words that introduce an amount. The line above counts if it has a colon, or is boxed with the amount."""
    above, _, line = before.rpartition("\n")
    if line.strip(" |") or not (shares_a_box or above.endswith(":")):
        return line
    return above.rpartition("\n")[2]


def _is_in_the_basket(shown: ShownText, element: HtmlElement, amount: Amount) -> bool:
    for each in (element, *islice(element.iterancestors(), 8)):
        start, end = shown.spans.get(each, (0, 0))
        if each is shown.root or end - start > _MAX_BASKET:
            break
        name = called(each)
        if words.BASKET_NAME.search(name) and "add" not in name:
            return True
        if not amount.price["amount"] and re.search(r"cart|basket|\bbag\b", f"{name} {each.get('href', '')}"):
            return True
    return False


def _find_former_prices(text: str, prices: Iterable[ShownPrice]) -> None:
    """Of two prices side by side with nothing between them, the higher is the former one."""
    for pair in pairwise(prices):
        low, high = sorted(pair, key=lambda each: each.price["amount"])
        is_pair = not text[pair[0].end : pair[1].start].strip(" |") and low.price["currency"] == high.price["currency"]
        is_reduced = 0.2 * high.price["amount"] < low.price["amount"] < high.price["amount"]
        if is_pair and is_reduced and low.price["currency"] and low.role == Role.PRICE and high.role < Role.FORMER:
            high.role = Role.FORMER
