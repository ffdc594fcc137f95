"""What the scope needs to know of a seeds file, in at most 32 bytes a seed."""

import os
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from hashlib import blake2b

from toecrawl.engine.web.urls import host_of, split_url

_BUCKET_SHIFT = 56
_KNOWN_FOLDERS = 10_000


class ListedSeeds:
    """A sorted array of 64-bit fingerprints: of each seed, and of its host, its site and its folder.

    The hash has a random key, so that no page can forge a host that passes for a seed's.
    """

    def __init__(self, key: bytes = b"", fingerprints: Sequence[int] = (), count: int = 0) -> None:
        self.key, self.fingerprints, self.count = key, fingerprints, count
        self._keyed = blake2b(digest_size=8, key=key)
        self._known_folders: set[str] = set()

    @classmethod
    def of(cls, urls: Iterable[str]) -> "ListedSeeds":
        listed = cls(os.urandom(16))
        # In buckets, since Python sorts only lists, which take five times the room.
        buckets = [(array("Q"), array("Q")) for _ in range(1 << 64 - _BUCKET_SHIFT)]
        last_folder = ""
        for url in urls:
            fingerprint = listed._fingerprint("url", url)
            buckets[fingerprint >> _BUCKET_SHIFT][0].append(fingerprint)
            site, path = _site_and_path(url)
            if (folder := site + path[: path.rfind("/") + 1]) != last_folder:
                last_folder = folder
                for kind, name in (("host", host_of(url)), ("site", site), ("folder", folder)):
                    fingerprint = listed._fingerprint(kind, name)
                    buckets[fingerprint >> _BUCKET_SHIFT][1].append(fingerprint)
        listed.fingerprints = fingerprints = array("Q")
        while buckets:
            seeds, places = buckets.pop(0)
            distinct = set(seeds)
            listed.count += len(distinct)
            fingerprints.extend(sorted(distinct.union(places)))
        return listed

    def _fingerprint(self, kind: str, name: str) -> int:
        hasher = self._keyed.copy()
        hasher.update(f"{kind} {name}".encode(errors="surrogatepass"))
        return int.from_bytes(hasher.digest())

    def _has(self, kind: str, name: str) -> bool:
        if not self.count:
            return False
        index = bisect_left(self.fingerprints, fingerprint := self._fingerprint(kind, name))
        return index < len(self.fingerprints) and self.fingerprints[index] == fingerprint

    def has_url(self, url: str) -> bool:
        return self._has("url", url)

    def has_host(self, host: str) -> bool:
        return self._has("host", host)

    def has_site(self, site: str) -> bool:
        """Whether a seed is on this site: a host, with its port if that is not the usual one."""
        return self._has("site", site)

    def covers(self, url: str) -> bool:
        """Whether the URL lies under a seed's folder."""
        site, path = _site_and_path(url)
        if (own_folder := site + path[: path.rfind("/") + 1]) in self._known_folders:
            return True
        end = 0 if self.has_site(site) else len(path)
        while end := path.find("/", end) + 1:
            if self._has("folder", site + path[:end]):
                if len(self._known_folders) >= _KNOWN_FOLDERS:
                    self._known_folders.clear()
                if len(own_folder) < 200:
                    self._known_folders.add(own_folder)
                return True
        return False


def _site_and_path(url: str) -> tuple[str, str]:
    origin, target = split_url(url)
    return origin.partition("://")[2], target.partition("?")[0]


class SeedHosts(set[str]):
    """The hosts of the seeds: those added to the set, and those of a seeds file."""

    def __init__(self, listed: ListedSeeds) -> None:
        super().__init__()
        self._listed = listed

    def __contains__(self, host: object) -> bool:
        return super().__contains__(host) or self._listed.has_host(str(host))
