"""The traps of which URLs were retired, as the processor stores them and the reports read them."""

from collections.abc import Iterator

import msgspec

from toecrawl.engine.storage.state import decode_state
from toecrawl.engine.storage.store import Store, Table

STATE_VERSION = 1
PREFIX = "trap "


class Trap(msgspec.Struct, array_like=True):
    kind: str = ""
    pattern: str = ""
    example: str = ""
    retired: int = 0


def retired_traps(store: Store, processor: str, pass_number: int) -> Iterator[Trap]:
    for _, value in store.scan(Table.PROCESSOR_STATE.key(f"{processor}\0{PREFIX}")):
        version, its_pass, trap = decode_state(value)
        if (version, its_pass) == (STATE_VERSION, pass_number):
            yield msgspec.convert(trap, Trap)
