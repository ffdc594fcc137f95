"""Prints the PDF on standard input as JSON lines: its title, author, date and language, and then each page's text.

It runs as a process of its own, so that a hostile file can use up only what this allows, and can be killed.
"""

import contextlib
import json
import logging
import resource
import sys
from typing import Any

MAX_MEMORY = 1 << 30
MAX_SECONDS = 60
MAX_CHARACTERS = 16 << 20
TOO_LONG, LOCKED, DAMAGED = 3, 4, 5
"""Exit statuses."""


def _say(value: object) -> None:
    print(json.dumps(value), flush=True)


def _about(reader: Any) -> dict[str, str]:
    about = {}
    with contextlib.suppress(Exception):  # pypdf raises anything on a damaged file
        about["language"] = reader.root_object["/Lang"]
    with contextlib.suppress(Exception):
        about.update(title=reader.metadata.title, author=reader.metadata.author)
        about["date"] = reader.metadata.creation_date.date().isoformat()
    return {name: str(value)[:300] for name, value in about.items() if isinstance(value, str)}


def main() -> int:
    logging.disable()
    limits = {resource.RLIMIT_AS: MAX_MEMORY, resource.RLIMIT_CORE: 0, resource.RLIMIT_CPU: MAX_SECONDS}
    for limit, amount in limits.items():
        with contextlib.suppress(ValueError, OSError):  # it is lower already, or the system does not have it
            resource.setrlimit(limit, (amount, amount))
    from pypdf import PdfReader

    reader = PdfReader(sys.stdin.buffer)
    if reader.is_encrypted and not reader.decrypt(""):
        return LOCKED
    _say(_about(reader))
    left, status = MAX_CHARACTERS, 0
    for page in reader.pages:
        try:
            text = page.extract_text()
        except Exception:  # the other pages may be sound
            status = DAMAGED
            continue
        _say(text[:left])
        left -= len(text)
        if left < 0:
            return TOO_LONG
    return status


if __name__ == "__main__":
    sys.exit(main())
