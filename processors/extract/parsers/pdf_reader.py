"""Prints the links of the PDF on standard input, one JSON string to a line.

It runs as a process of its own, so that a hostile file can use up only what this allows, and can be killed.
"""

import contextlib
import json
import logging
import resource
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO

MAX_MEMORY = 1 << 30
MAX_SECONDS = 30
MAX_OUTPUT = 32 << 20
TOO_MANY = 3
"""The exit status when the output is cut."""


def pdf_references(file: BinaryIO) -> Iterator[str]:
    """The targets of link annotations, and then of bookmarks."""
    from pypdf import PdfReader

    reader = PdfReader(file)
    for page in reader.pages:
        for annotation in _entry(page, "/Annots") or ():
            yield from _target(annotation)
    pending, met = [_entry(_entry(reader.root_object, "/Outlines"), "/First")], set()
    while pending:
        if (bookmark := pending.pop()) is not None and id(bookmark) not in met:
            met.add(id(bookmark))
            yield from _target(bookmark)
            pending += [_entry(bookmark, "/Next"), _entry(bookmark, "/First")]


def _entry(owner: Any, key: str) -> Any:
    owner = owner.get_object() if hasattr(owner, "get_object") else owner
    value = owner.get(key) if isinstance(owner, dict) else None
    value = value.get_object() if value is not None else None
    return value if isinstance(value, dict | list | str | bytes) else None


def _target(owner: Any) -> Iterator[str]:
    uri = _entry(_entry(owner, "/A"), "/URI")
    if isinstance(uri, str | bytes):
        # A URI is bytes, by now often UTF-8, but pypdf reads it as text in the PDF's own charset.
        raw = uri if isinstance(uri, bytes) else getattr(uri, "original_bytes", b"")
        text = raw.decode("utf-16" if raw.startswith((b"\xfe\xff", b"\xff\xfe")) else "utf-8", "replace")
        # Viewers take it for a host, where a browser would see a relative path.
        yield f"http://{text}" if text.startswith("www.") else text


def main() -> int:
    logging.disable()
    limits = {resource.RLIMIT_AS: MAX_MEMORY, resource.RLIMIT_CPU: MAX_SECONDS, resource.RLIMIT_CORE: 0}
    for limit, amount in limits.items():
        with contextlib.suppress(ValueError, OSError):  # it is lower already, or the system does not have it
            resource.setrlimit(limit, (amount, amount))
    left = MAX_OUTPUT
    for reference in pdf_references(sys.stdin.buffer):
        line = json.dumps(reference)
        if (left := left - len(line) - 100) < 0:
            return TOO_MANY
        print(line, flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
