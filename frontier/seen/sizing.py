"""How large a filter must be, how often it errs, and whether this machine can hold it."""

import contextlib
import math
import os
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from toecrawl.engine.order.units import format_size

MAX_HASHES = 64
_LAYER_TIGHTENING = 0.8


def parse_count(value: object) -> int:
    """A whole number from a job or an option, which may be written as `1e9` or `1,000,000`."""
    try:
        number = float(value.replace(",", "")) if isinstance(value, str) else value
    except ValueError:
        number = None
    if isinstance(number, bool) or not isinstance(number, int | float) or not 1 <= number <= 1e15 or number % 1:
        raise ValueError("must be a whole number from 1 to 1e15, such as 5000000 or 1e9")
    return int(number)


LargeCount = Annotated[int, BeforeValidator(parse_count)]
ErrorRate = Annotated[float, Field(ge=1e-12, le=0.5)]


def bloom_shape(capacity: int, error_rate: float) -> tuple[int, int]:
    """The bits and hashes with which `capacity` keys bring a Bloom filter to `error_rate`."""
    hashes = min(MAX_HASHES, max(1, round(-math.log2(error_rate))))
    return math.ceil(-hashes * capacity / math.log1p(-(error_rate ** (1 / hashes)))), hashes


def predicted_error(bits: int, hashes: int, keys: float) -> float:
    return (-math.expm1(-hashes * keys / bits)) ** hashes


def layer_plan(capacity: int, error_rate: float, index: int) -> tuple[int, float]:
    """The capacity and error rate of a scalable filter's layer. All layers' rates sum to less than `error_rate`."""
    return capacity << index, error_rate * (1 - _LAYER_TIGHTENING) * _LAYER_TIGHTENING**index


def scalable_prediction(capacity: int, error_rate: float, keys: int) -> tuple[int, float]:
    """The bits and the error rate of a scalable filter that holds `keys`."""
    total, right, index = 0, 1.0, 0
    while keys > 0:
        room, rate = layer_plan(capacity, error_rate, index)
        bits, hashes = bloom_shape(room, rate)
        right *= 1 - predicted_error(bits, hashes, min(room, keys))
        total += bits
        keys -= room
        index += 1
    return total, 1 - right


def one_in(rate: float) -> str:
    """A rate in words, to two figures: `0.0101` is `1 in 99`."""
    return f"1 in {float(f'{1 / rate:.2g}'):,.15g}" if rate < 0.5 else f"{rate * 100:.0f} in 100"


def machine_memory() -> int:
    """The machine's memory in bytes, or its container's limit if that is less."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)


def require_memory(bits: int) -> None:
    """Refuse a filter too large for memory. Pages are allocated only when touched, so it would die hours later."""
    if bits / 8 > (memory := machine_memory()):
        raise ValueError(
            f"the filter needs {format_size(bits / 8)} of memory, and this machine has {format_size(memory)}; "
            "`toecrawl plan` shows what fits"
        )
