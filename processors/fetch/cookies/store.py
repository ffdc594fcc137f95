"""Every site's cookies: all of them in the crawl's state, and those in recent use in memory."""

from collections.abc import MutableMapping
from typing import Any

from toecrawl.engine.util.lru import LruCache
from toecrawl.engine.web.urls import site_of
from toecrawl.processors.fetch.cookies.jar import SiteCookies

MAX_CACHED_BYTES = 8 << 20
_JAR_BYTES = 1000


class Jars:
    """A cookie jar for each site. A changed jar is staged by `save`, or else when the cache evicts it."""

    def __init__(self, state: MutableMapping[str, Any], prefix: str = "") -> None:
        self._state = state
        self._prefix = prefix
        self._cache: LruCache[SiteCookies] = LruCache(MAX_CACHED_BYTES, on_evict=self._flush)
        self._unsaved: dict[str, SiteCookies] = {}

    def of(self, host: str) -> SiteCookies:
        """The jar of the host's site. Do not keep it over an `await`: it may be evicted and loaded anew meanwhile."""
        site = self._key(host)
        jar = self._cache.get(site)
        if jar is None:
            jar = SiteCookies.load(self._state.get(site, []))
            self._cache.put(site, jar, _JAR_BYTES + jar.size)
        return jar

    def store(self, host: str, url: str, values: list[str], now: float) -> None:
        """Take in the values of a response's Set-Cookie headers."""
        jar = self.of(host)
        if jar.store(url, [value.encode("latin-1") for value in values], now):
            self.changed(host, jar)

    def changed(self, host: str, jar: SiteCookies) -> None:
        site = self._key(host)
        self._unsaved[site] = jar
        self._cache.put(site, jar, _JAR_BYTES + jar.size)

    def save(self, host: str, *, may_be_dropped: bool) -> None:
        """Stage the site's changes. A retry drops what its URI staged, so with `may_be_dropped` they stay unsaved."""
        if self._unsaved and (site := self._key(host)) in self._unsaved:
            self._state[site] = self._unsaved[site].dump()
            if not may_be_dropped:
                del self._unsaved[site]

    def save_all(self) -> None:
        for site in list(self._unsaved):
            self._flush(site)

    def _key(self, host: str) -> str:
        return self._prefix + site_of(host)

    def _flush(self, site: str) -> None:
        if site in self._unsaved:
            self._state[site] = self._unsaved.pop(site).dump()
