"""MD5 digests of keys, for the filters that store those in place of URLs."""

from collections.abc import Iterable
from hashlib import md5

DIGEST_BYTES = 16


def md5_digests(keys: Iterable[str]) -> list[bytes]:
    return [md5(key.encode(), usedforsecurity=False).digest() for key in keys]
