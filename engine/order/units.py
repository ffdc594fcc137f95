"""Times and sizes as people write them: `90s`, `5m`, `10MB`, `10MiB`."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field, WithJsonSchema

_SECONDS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_BYTES = {"": 1, "b": 1} | {
    letter + ending: base ** (power + 1)
    for power, letter in enumerate("kmgt")
    for ending, base in (("b", 1000), ("ib", 1024))
}
_AMOUNT = r"^\s*(\d+(?:\.\d*)?|\.\d+)(?:\s*([A-Za-z]+))?\s*$"


def _scaled(value: object, units: dict[str, float] | dict[str, int], expected: str) -> float:
    if isinstance(value, int | float) and not isinstance(value, bool):
        if not 0 <= value < 2**62:
            raise ValueError(f"must be {expected}, from 0 up")
        return value
    match = re.match(_AMOUNT, value) if isinstance(value, str) else None
    if not match or (unit := (match[2] or "").lower()) not in units:
        raise ValueError(f"must be {expected}")
    return _scaled(float(match[1]) * units[unit], units, expected)


def parse_duration(value: object) -> float:
    return _scaled(value, _SECONDS, "a number of seconds, or a time such as 90s, 5m or 2h")


def parse_size(value: object) -> int:
    return round(_scaled(value, _BYTES, "a number of bytes, or a size such as 10MB or 10MiB"))


def format_duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s".replace(".0 ", " ")
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours} h {minute} min" if hours else f"{minute} min {second} s"


def format_size(count: float) -> str:
    for unit in ("B", "KB", "MB", "GB"):
        if count < 1000:
            return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"
        count /= 1000
    return f"{count:.1f} TB"


_SCHEMA = WithJsonSchema({"anyOf": [{"type": "number", "minimum": 0}, {"type": "string", "pattern": _AMOUNT}]})
Duration = Annotated[float, BeforeValidator(parse_duration), _SCHEMA]
PositiveDuration = Annotated[float, Field(gt=0), BeforeValidator(parse_duration), _SCHEMA]
SizeOrZero = Annotated[int, BeforeValidator(parse_size), _SCHEMA]
Size = Annotated[int, Field(gt=0), BeforeValidator(parse_size), _SCHEMA]
