"""The `trie` seen filter."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from toecrawl.frontier.seen.filters.in_memory import InMemoryFilter, packed, unpacked

# No UTF-8 text has this byte. It ends every key, so that none is a prefix of another.
_END = b"\xff"
_BUCKET_BYTES = 2000

# A node is the bytes that all keys below it share, and a child for each byte that comes next.
# A bucket is _END, and then what is left of each of its keys.
Children: TypeAlias = dict[int, "Node | bytes"]
Node: TypeAlias = tuple[bytes, Children]


def _shared_start(one: bytes, other: bytes) -> bytes:
    length = min(len(one), len(other))
    difference = int.from_bytes(one[:length]) ^ int.from_bytes(other[:length])
    return one[: length - (difference.bit_length() + 7) // 8]


def _burst(bucket: bytes) -> Node | bytes:
    tails = [tail + _END for tail in bucket[1:-1].split(_END)]
    if len(tails) == 1:
        return bucket
    shared = _shared_start(min(tails), max(tails))
    groups: dict[int, list[bytes]] = {}
    for tail in tails:
        groups.setdefault(tail[len(shared)], [_END]).append(tail[len(shared) + 1 :])
    return shared, {byte: b"".join(group) for byte, group in groups.items()}


def _forked(node: Node, tail: bytes) -> Node:
    """The node, with a branch for a key that leaves it within its shared bytes."""
    shared, children = node
    at = len(_shared_start(shared, tail))
    return shared[:at], {shared[at]: (shared[at + 1 :], children), tail[at]: _END + tail[at + 1 :]}


class TrieSeen(InMemoryFilter):
    """Exact: a burst trie. A prefix is stored once, and the ends of keys lie packed in small buckets.

    A bucket that outgrows its limit bursts into a node and smaller buckets.
    """

    kind = "trie"

    def clear(self) -> None:
        self._root: Children = {}

    def _descend(self, key: bytes) -> tuple[Children, int, Node | bytes, bytes]:
        """Follow a key as far as it leads. Returns the parent, the byte followed, the child, and the key's tail."""
        children, at = self._root, 0
        while True:
            byte = key[at]
            child = children.get(byte, b"")
            at += 1
            if isinstance(child, bytes):
                return children, byte, child, key[at:]
            if shared := child[0]:
                if not key.startswith(shared, at):
                    return children, byte, child, key[at:]
                at += len(shared)
            children = child[1]

    def contains(self, keys: Sequence[str]) -> list[bool]:
        ends = (self._descend(key.encode() + _END) for key in keys)
        return [isinstance(child, bytes) and _END + tail in child for _, _, child, tail in ends]

    def insert(self, keys: Sequence[str]) -> None:
        for key in keys:
            children, byte, child, tail = self._descend(key.encode() + _END)
            if not isinstance(child, bytes):
                children[byte] = _forked(child, tail)
            elif _END + tail not in child:
                bucket = (child or _END) + tail
                children[byte] = _burst(bucket) if len(bucket) > _BUCKET_BYTES else bucket

    def _walk(self) -> Iterator[tuple[int, int, bool, bytes]]:
        """Yield each child, depth first: its depth, its byte, whether it is a node, and its shared bytes or bucket."""
        path = [iter(self._root.items())]
        while path:
            for byte, child in path[-1]:
                if isinstance(child, bytes):
                    yield len(path), byte, False, child
                else:
                    yield len(path), byte, True, child[0]
                    path.append(iter(child[1].items()))
                    break
            else:
                path.pop()

    def dump(self) -> Iterator[bytes]:
        return packed(self._walk())

    def load(self, chunks: Iterator[bytes]) -> None:
        path = [self._root]
        for depth, byte, is_node, content in unpacked(chunks):
            if is_node:
                path[depth:] = [{}]
            path[depth - 1][byte] = (content, path[depth]) if is_node else content
