"""Remembers the origins that pages embed and that do not answer, so that only the first few pages wait for them."""

from dataclasses import dataclass

from toecrawl.engine.status import GIVEN_UP, Status, is_transient
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.util.clock import Clock
from toecrawl.engine.util.lru import LruCache
from toecrawl.engine.web.urls import split_url

MAX_SECONDS = 600.0
_REMEMBERED = 10_000
_LONG_SILENCE = 1.0
_SECONDS_FOR_EACH_LOST = 30


@dataclass
class _Origin:
    has_answered: bool = False
    seconds: float = 1.0
    refused_until: float = 0.0
    status: int = 0
    reason: str = ""


class SilentOrigins:
    """An origin that has never answered is left alone after a failure: for longer each time, and the more it cost."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._origins: LruCache[_Origin] = LruCache(_REMEMBERED)

    def _origin_of(self, url: str) -> _Origin:
        name = split_url(url)[0]
        return self._origins.get(name) or self._origins.put(name, _Origin(), size=1)

    def refuse(self, curi: CrawlURI) -> None:
        """Finish the URI without a try, if its origin is being left alone."""
        origin = self._origin_of(curi.url)
        if not origin.has_answered and origin.refused_until > self._clock():
            curi.finish(origin.status, origin.reason)
            curi.annotate(GIVEN_UP)

    def note(self, curi: CrawlURI, seconds: float, was_abandoned: bool) -> None:
        """Learn from a URI's last try, for which it has waited so long."""
        origin = self._origin_of(curi.url)
        if curi.capture:
            origin.has_answered = True
            return
        has_failed = is_transient(curi.status) or curi.status == Status.PREREQUISITE_FAILED
        if has_failed and GIVEN_UP not in curi.annotations and (seconds > _LONG_SILENCE or not was_abandoned):
            origin.seconds = min(max(4 * origin.seconds, _SECONDS_FOR_EACH_LOST * seconds), MAX_SECONDS)
            origin.refused_until = self._clock() + origin.seconds
            origin.status, origin.reason = curi.status, curi.reason
