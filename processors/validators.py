"""A validator for settings that a processor reads again when it opens."""

from collections.abc import Callable
from typing import Any

from pydantic import AfterValidator


def readable_by(read: Callable[[Any], object]) -> AfterValidator:
    """A validator that keeps the value as it was given, unless `read` raises ValueError for it."""

    def check(value: object) -> object:
        read(value)
        return value

    return AfterValidator(check)
