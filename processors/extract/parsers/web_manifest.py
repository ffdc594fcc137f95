"""The images that a web app manifest names."""

import json
from collections.abc import Iterator

from toecrawl.engine.link import Hop
from toecrawl.processors.extract.parsers.collector import PageLinks, collect

MAX_BYTES = 1 << 20


def find_manifest_links(utf8: bytes, url: str, seconds: float | None = None) -> PageLinks:
    if len(utf8) > MAX_BYTES:
        return PageLinks(cut="size")
    try:
        manifest = json.loads(utf8)
    except (ValueError, RecursionError):
        return PageLinks(cut="malformed")
    return collect(((image, (Hop.EMBED, "manifest")) for image in _images(manifest)), url, seconds)


def _images(manifest: object) -> Iterator[str]:
    for owner in (manifest, *_listed(manifest, "shortcuts")):
        for image in (*_listed(owner, "icons"), *_listed(owner, "screenshots")):
            if isinstance(image, dict) and isinstance(source := image.get("src"), str):
                yield source.encode(errors="replace").decode()


def _listed(owner: object, key: str) -> list[object]:
    value = owner.get(key) if isinstance(owner, dict) else None
    return value if isinstance(value, list) else []
