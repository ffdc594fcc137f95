"""Every site's cookies: all of them in the crawl's state, and those in recent use in memory."""

from collections import OrderedDict
from collections.abc import MutableMapping
from typing import Any

from toecrawl.engine.web.urls import site_of
from toecrawl.processors.fetch.cookies.jar import SiteCookies

MAX_CACHED_BYTES = 8 << 20
_JAR_BYTES = 1000


class Jars:
    def __init__(self, state: MutableMapping[str, Any], prefix: str = "") -> None:
        self._state, self._prefix = state, prefix
        self._cached: OrderedDict[str, SiteCookies] = OrderedDict()
        self._weights: dict[str, int] = {}
        self._weight = 0
        self._unsaved: set[str] = set()

    def of(self, host: str) -> SiteCookies:
        """Do not keep it over an `await`: by then another may have taken its place."""
        site = self._key(host)
        if site in self._cached:
            self._cached.move_to_end(site)
        else:
            self._cached[site] = SiteCookies.load(self._state.get(site, []))
            self._weigh(site)
        return self._cached[site]

    def store(self, host: str, url: str, values: list[str], now: float) -> None:
        if self.of(host).store(url, [value.encode("latin-1") for value in values], now):
            self._unsaved.add(self._key(host))
            self._weigh(self._key(host))

    def save(self, host: str, *, may_be_dropped: bool) -> None:
        """Stage the site's changes. What a URI stages is dropped if it is tried again, so then the next does it too."""
        if self._unsaved and (site := self._key(host)) in self._unsaved:
            self._state[site] = self._cached[site].dump()
            if not may_be_dropped:
                self._unsaved.remove(site)

    def save_all(self) -> None:
        while self._unsaved:
            site = self._unsaved.pop()
            self._state[site] = self._cached[site].dump()

    def _key(self, host: str) -> str:
        return self._prefix + site_of(host)

    def _weigh(self, site: str) -> None:
        weight = _JAR_BYTES + self._cached[site].size
        self._weight += weight - self._weights.get(site, 0)
        self._weights[site] = weight
        while self._weight > MAX_CACHED_BYTES and len(self._cached) > 1:
            oldest, jar = self._cached.popitem(last=False)
            self._weight -= self._weights.pop(oldest)
            if oldest in self._unsaved:
                self._unsaved.remove(oldest)
                self._state[oldest] = jar.dump()
