"""The `robots` processor: has each origin's robots.txt fetched, caches its rules, and applies them."""

import logging
import secrets
from dataclasses import dataclass

from toecrawl.engine.api import CrawlContext, CrawlURI, Processor, Stage, Status
from toecrawl.engine.status import describe, is_transient
from toecrawl.engine.storage.state import ProcessorState
from toecrawl.engine.util.lru import LruCache
from toecrawl.engine.web.codings import read_at_most
from toecrawl.engine.web.urls import host_of, split_url
from toecrawl.processors.prefetch.robots_rules import MAX_ROBOTS_BYTES, RobotsRules, parse_robots, product_token

PATH = "/robots.txt"
VALID_SECONDS = 24 * 3600
UNREACHABLE_SECONDS = 600
MAX_REDIRECTS = 5
CACHE_BYTES = 48 << 20
_QUICK_BYTES = 32 << 10
log = logging.getLogger(__name__)


@dataclass(slots=True)
class _CachedRobots:
    expires: float
    rules: RobotsRules | None
    pass_number: int
    failure: str = ""
    awaited: bool = False
    """Whether the URL that asked has yet to learn of the failure. Among many hosts, its turn can come late."""


def _start_of_body(curi: CrawlURI) -> bytes:
    return read_at_most(curi.stream(), MAX_ROBOTS_BYTES + 1)[0]


class Robots(Processor):
    """Obeys robots.txt as RFC 9309 says. Logs -9998 for a refused URL, and -61 if the file cannot be had.

    It is read once a day, and in each pass.
    A 4xx allows everything. After a 5xx, a 429 or a network error nothing is fetched, unless older rules are known.
    """

    stage = Stage.PREFETCH
    warns_on_reshard = False

    class Settings(Processor.Settings):
        as_heritrix: bool = False
        """Fetch robots.txt even where it is ignored, and obey its first group that any part of the User-Agent names."""

    settings: Settings

    def _join_shard(self, crawl: CrawlContext, state: ProcessorState) -> None:
        super()._join_shard(crawl, state)
        self._cache: LruCache[_CachedRobots] = LruCache(CACHE_BYTES)
        self._run_id = secrets.token_hex(8)

    async def open(self) -> None:
        self.crawl.hosts.set_refusals(self._is_known_to_refuse)

    def _is_known_to_refuse(self, url: str) -> bool:
        origin, target = split_url(url.partition("#")[0])
        known = self._cache.get(origin)
        if known is None or self._is_stale(known) or target == PATH:
            return False
        return self._is_obeyed(host_of(url)) and (known.rules is None or not known.rules.allows(target))

    def _is_obeyed(self, host: str) -> bool:
        return self.crawl.order.for_host(host).politeness.robots != "ignore"

    def _is_stale(self, known: _CachedRobots) -> bool:
        return known.expires <= self.crawl.clock() or known.pass_number != self.crawl.pass_number

    def should_process(self, curi: CrawlURI) -> bool:
        return (self.settings.as_heritrix or self._is_obeyed(curi.host)) and curi.asked_by != self.name

    async def process(self, curi: CrawlURI) -> None:
        origin, target = split_url(curi.url.partition("#")[0])
        known = self._cache.get(origin) or self._look_up(origin, await self._stored_rules(curi, origin))
        if known and known.awaited:
            known.awaited = False
            known.expires = self.crawl.clock() + UNREACHABLE_SECONDS
            self._store_failure(origin, known)
        if known is None or self._is_stale(known):
            curi.require(origin + PATH, {"origins": [origin], "redirects": 0})
        elif self.settings.as_heritrix and not self._is_obeyed(curi.host):
            return
        elif known.rules is None:
            curi.finish(Status.ROBOTS_UNREACHABLE, known.failure)
        elif not known.rules.allows(target):
            curi.finish(Status.ROBOTS_DISALLOWED, known.rules.deciding_rule(target) or "")

    def forget_failure(self, url: str) -> None:
        """Have the next URL of this origin ask again for a robots.txt that could not be fetched."""
        known = self._look_up(split_url(url)[0])
        if known and known.rules is None:
            known.expires, known.awaited = 0, False

    def explain_url(self, url: str) -> str:
        """The verdict of robots.txt, from what is known, without fetching."""
        origin, target = split_url(url)
        if not self._is_obeyed(host_of(url)):
            return "ignored, as the job says"
        if (known := self._look_up(origin)) is None:
            return "not known: this site's has not been read"
        if known.rules is None:
            return f"could not be fetched: {known.failure}"
        rule = known.rules.deciding_rule(target)
        return ("allowed" if known.rules.allows(target) else "refused") + (f" by {rule}" if rule else "")

    async def prerequisite_fetched(self, curi: CrawlURI) -> None:
        origins, redirects = curi.data["origins"], curi.data["redirects"]
        own_origin, target = split_url(curi.url)
        if target == PATH and own_origin not in origins:
            origins = [*origins, own_origin]
        if curi.redirect and redirects < MAX_REDIRECTS:
            curi.require(curi.redirect, {"origins": origins, "redirects": redirects + 1})
            return
        cut_short = curi.capture is not None and curi.capture.truncated not in ("", "length")
        for origin in origins:
            if curi.status <= 0 or is_transient(curi.status):
                self._unreachable(origin, describe(curi.status, curi.reason), awaited=origin == origins[0])
            elif cut_short and curi.status < 300:
                self._unreachable(origin, "it was cut short", awaited=origin == origins[0])
            else:
                body = await self.offload(curi, _start_of_body, curi) if 200 <= curi.status < 300 else b""
                self._store_rules(origin, body, await self._rules_of(curi, origin, body))

    async def _stored_rules(self, curi: CrawlURI, origin: str) -> RobotsRules | None:
        stored = self.state.get(origin)
        return await self._rules_of(curi, origin, stored[1]) if stored else None

    async def _rules_of(self, curi: CrawlURI, origin: str, body: bytes) -> RobotsRules:
        if len(body) > _QUICK_BYTES:
            return await self.offload(curi, self._parse, origin, body, heavy=True)
        return self._parse(origin, body)

    def _look_up(self, origin: str, rules: RobotsRules | None = None) -> _CachedRobots | None:
        if known := self._cache.get(origin):
            return known
        if stored := self.state.get(origin):
            fetched, body, pass_number = stored
            known = _CachedRobots(fetched + VALID_SECONDS, rules or self._parse(origin, body), pass_number)
        run, expires, *failed = self.state.get(f"failed {origin}", (None, None))
        if run == self._run_id:
            known = _CachedRobots(expires, known.rules if known else None, *failed)
        return self._put_in_cache(origin, known) if known else None

    def _parse(self, origin: str, body: bytes) -> RobotsRules:
        user_agent = self.crawl.order.for_host(host_of(origin + "/")).user_agent
        if self.settings.as_heritrix:
            return parse_robots(body, user_agent, any_part=True)
        return parse_robots(body, product_token(user_agent))

    def _store_rules(self, origin: str, body: bytes, rules: RobotsRules) -> None:
        log.debug("read the robots.txt of %s: %d bytes", origin, len(body))
        now = self.crawl.clock()
        self.state[origin] = [now, body, self.crawl.pass_number]
        self.state.pop(f"failed {origin}", None)
        self._put_in_cache(origin, _CachedRobots(now + VALID_SECONDS, rules, self.crawl.pass_number))

    def _unreachable(self, origin: str, failure: str, awaited: bool) -> None:
        log.debug("the robots.txt of %s could not be fetched: %s", origin, failure)
        old = self._look_up(origin)
        expires = self.crawl.clock() + UNREACHABLE_SECONDS
        known = _CachedRobots(expires, old.rules if old else None, self.crawl.pass_number, failure, awaited)
        self._store_failure(origin, self._put_in_cache(origin, known))

    def _store_failure(self, origin: str, known: _CachedRobots) -> None:
        """Store a failure so that it outlasts the cache. It holds for this run only: the next one asks again."""
        self.state[f"failed {origin}"] = [self._run_id, known.expires, known.pass_number, known.failure, known.awaited]

    def _put_in_cache(self, origin: str, known: _CachedRobots) -> _CachedRobots:
        size = 700 + len(origin) + len(known.failure) + (known.rules.size if known.rules else 0)
        self._cache.put(origin, known, size)
        if known.rules:
            self.crawl.hosts.set_crawl_delay(origin, known.rules.crawl_delay or 0, self.crawl.clock())
        return known
