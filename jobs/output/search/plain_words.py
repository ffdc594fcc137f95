"""A shopper's words as conditions: `under $30`, `三千元以下`, `at least 8 GB of memory`, `in stock`, `cheapest`."""

from collections.abc import Callable

import regex

from toecrawl.jobs.output.search.quantities import UNIT

_SIGNS = {
    **dict.fromkeys(("under", "below", "less than", "cheaper than"), "<"),
    **dict.fromkeys(("over", "above", "more than"), ">"),
    **dict.fromkeys(("at most", "up to", "以下", "以内", "以內"), "<="),
    **dict.fromkeys(("at least", "以上"), ">="),
}
_CURRENCY_WORDS = {"块": "元", "塊": "元", "yuan": "元", "euro": "€", "dollar": "$"}
_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2, "兩": 2}
_POWERS = {"十": 10, "百": 100, "千": 1000, "万": 10_000, "萬": 10_000}
_THAN = f"(?P<than>{'|'.join(filter(str.isascii, _SIGNS))}) +"
_MONEY = (
    rf"(?P<currency>\p{{Sc}})?(?P<number>\d[\d.,]*(?<=\d)[kK千万]?|[{''.join(_DIGITS | _POWERS)}]+)"
    r"(?:\s?(?P<currency>\p{Sc}|元|块|塊|yuan|euro|dollar)s?)?"
)
_PRICE = regex.compile(rf"{_THAN}{_MONEY}(?![.,]?\d|\w|\s*{UNIT})|{_MONEY}(?P<than>以[下内內上])", regex.IGNORECASE)
QUANTITY = regex.compile(
    rf"\b{_THAN}(?P<number>\d[\d.,]*) ?(?P<unit>{UNIT})(?: +(?:of +)?(?P<name>\w+))?", regex.IGNORECASE
)
_PHRASES = [
    (regex.compile(pattern, regex.IGNORECASE), field, meaning)
    for pattern, field, meaning in (
        (r"cheapest(?:\s+first)?\b|最便宜", "price", "sort:price"),
        (r"(?:dearest|most expensive)(?:\s+first)?\b|最[贵貴]", "price", "sort:-price"),
        (r"in stock\b|[有现現][货貨]", "availability", "availability=InStock"),
        (r"(?:out of stock|not in stock|sold out)\b|[缺无無][货貨]", "availability", "availability=OutOfStock"),
    )
]


def read_plain_words(text: str, position: int, is_field: Callable[[str], bool]) -> tuple[str, str] | None:
    """The words that begin at `position` and the condition that they stand for, if the records have its field."""
    found = _PRICE.match(text, position)
    if found and is_field("price"):
        currency = (found["currency"] or "").lower()
        amount = _in_digits(found["number"]) + _CURRENCY_WORDS.get(currency, currency)
        return found[0], f"price{_sign(found)}{amount}"
    found = QUANTITY.match(text, position)
    if found and found["name"] and is_field(found["name"]):
        return found[0], found["name"] + comparison(found)
    for pattern, field, meaning in _PHRASES:
        found = pattern.match(text, position)
        if found and is_field(field):
            return found[0], meaning
    return None


def comparison(quantity: regex.Match[str]) -> str:
    """`>=8GB` for a match of QUANTITY."""
    return f"{_sign(quantity)}{quantity['number']}{quantity['unit']}"


def _sign(found: regex.Match[str]) -> str:
    return _SIGNS.get(found["than"].casefold(), "=")


def _in_digits(number: str) -> str:
    """3500 for 三千五百, and for 三千五."""
    if number[0].isdecimal():
        return number
    total, digit, power = 0, 0, 10
    for character in number:
        if character in _DIGITS:
            digit, power = _DIGITS[character], power if _DIGITS[character] else 10
        else:
            power = _POWERS[character]
            total = ((total + digit) or 1) * power if power == 10_000 else total + (digit or 1) * power
            digit = 0
    return str(total + digit * power // 10)
