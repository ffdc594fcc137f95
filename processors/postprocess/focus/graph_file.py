"""`graph/links.v1`: for each page its URL, and the ids of the pages and hosts that it links to.

A record is two little-endian 32-bit numbers (the URL's length and the number of links), the URL padded to a multiple
of eight bytes, and two little-endian 64-bit ids for each link.
"""

import struct
from collections.abc import Iterable, Iterator
from mmap import mmap

import xxhash

from toecrawl.engine.web.urls import canonical_key, host_of

GRAPH = "graph/links.v1"
LINK_BYTES = 16
_HEAD = struct.Struct("<II")


def page_id(url: str) -> int:
    return xxhash.xxh3_64_intdigest(canonical_key(url).encode())


def host_id(url: str) -> int:
    return xxhash.xxh3_64_intdigest(host_of(url).encode())


def graph_record(url: str, targets: Iterable[str]) -> bytes:
    links = {page_id(target): host_id(target) for target in targets}
    links.pop(page_id(url), None)
    name = url.encode()
    ids = [number for pair in links.items() for number in pair]
    return _HEAD.pack(len(name), len(links)) + name + bytes(-len(name) % 8) + struct.pack(f"<{len(ids)}Q", *ids)


def record_at(data: mmap, offset: int) -> tuple[str, int, int]:
    """The record at an offset: its URL, where its links begin, and how many they are."""
    length, count = _HEAD.unpack_from(data, offset)
    start = offset + _HEAD.size
    return data[start : start + length].decode("ascii", "replace"), start + length + -length % 8, count


def graph_records(data: mmap) -> Iterator[tuple[int, str, int, int]]:
    """Each record's offset, and what `record_at` gives. A crawl may be writing, so a torn last one is left out."""
    offset = 0
    while offset + _HEAD.size <= len(data):
        url, start, count = record_at(data, offset)
        if (end := start + count * LINK_BYTES) > len(data) or not url.startswith("http"):
            return
        yield offset, url, start, count
        offset = end
