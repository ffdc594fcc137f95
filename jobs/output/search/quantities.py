"""A number with its unit, as specifications and queries write them: `8 GB`, `¥1,299`, `about 1.2 kg`."""

import re
from typing import NamedTuple

from toecrawl.processors.extract.fields.numbers import parse_number

_SCALES: dict[str, dict[str, float]] = {
    "bytes": {"kb": 1, "mb": 1 << 10, "gb": 1 << 20, "tb": 1 << 30, "mib": 1 << 10, "gib": 1 << 20, "tib": 1 << 30},
    "mass": {
        "mg": 0.001,
        "g": 1,
        "kg": 1000,
        "oz": 28.35,
        "lb": 453.6,
        "lbs": 453.6,
        "克": 1,
        "千克": 1000,
        "公斤": 1000,
    },
    "length": {"mm": 1, "cm": 10, "m": 1000, "km": 10**6, "毫米": 1, "厘米": 10, "米": 1000, "ft": 304.8}
    | dict.fromkeys(("in", "inch", "inches", "英寸", "英吋"), 25.4),
    "volume": {"ml": 1, "l": 1000, "毫升": 1, "升": 1000},
    "frequency": {"hz": 1, "khz": 1000, "mhz": 10**6, "ghz": 10**9},
    "power": {"w": 1, "kw": 1000, "瓦": 1},
    "charge": {"mah": 1, "ah": 1000, "毫安时": 1},
    "energy": {"wh": 1, "kwh": 1000},
    "voltage": {"v": 1},
    "pixels": {"mp": 1},
}
_UNITS = {unit: (measure, factor) for measure, units in _SCALES.items() for unit, factor in units.items()}
UNIT = rf"(?i:{'|'.join(sorted(_UNITS, key=len, reverse=True))})(?![A-Za-z])"
"""A pattern for any unit."""
_QUANTITY = re.compile(
    rf"(?i:about|approx\.?|up to|约|約)? ?(?:[A-Z]{{1,3}}\$|[A-Z]{{3}} )?\W{{0,3}}\d[\d.,]* ?({UNIT})?"
)
_DATE = re.compile(r"\d{4}-\d\d(?!\d)")
_LONGEST = 100
_SHARED_SIGNS = {"$": "USD CAD AUD NZD HKD SGD TWD MXN", "¥": "CNY JPY", "kr": "SEK NOK DKK ISK"}


class Quantity(NamedTuple):
    number: float
    """As it is written."""
    measure: str = ""
    """What the unit measures. Empty without a known unit."""
    factor: float = 1

    @property
    def scaled(self) -> float:
        """The number in the smallest usual unit of its measure, so that 1 TB is more than 512 GB."""
        return round(float(self.number * self.factor), 6)


def alike_currencies(currency: str) -> list[str]:
    """The ways in which a record may have this currency: `¥` may be `CNY` or `JPY`, and `CNY` may be `¥`."""
    signs = (sign for sign, codes in _SHARED_SIGNS.items() if currency in codes.split())
    return [currency, *signs, *_SHARED_SIGNS.get(currency, "").split()]


def quantity_in(text: str) -> Quantity | None:
    """The quantity that the text begins with. A name such as `Galaxy S24`, or a date, is none."""
    found = _QUANTITY.match(text)
    if not found or len(text) > _LONGEST or _DATE.match(text):
        return None
    number = parse_number(text[: found.start(1)] if found[1] else text)
    if number is None:
        return None
    return Quantity(number, *_UNITS.get((found[1] or "").lower(), ("", 1)))
