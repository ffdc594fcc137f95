"""The scope rule that keeps a crawl from logging itself out."""

from collections.abc import Iterable

from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.order.secrets import is_secret_header
from toecrawl.engine.scope.rules.base import ScopeRule
from toecrawl.engine.scope.scope import Scope
from toecrawl.engine.util.lru import LruCache
from toecrawl.engine.web.urls import canonical_key, host_of
from toecrawl.processors.fetch.login.signs import is_logout_url

_REMEMBERED = 2000


def has_secret(headers: dict[str, str]) -> bool:
    return any(is_secret_header(name, value) for name, value in headers.items())


class LogoutRule(ScopeRule):
    name = "logout"

    def __init__(self, order: CrawlOrder, scope: Scope) -> None:
        self._order, self._scope = order, scope
        self._seeds_are_private = has_secret(order.fetch.headers)
        self._labelled: LruCache[bool] = LruCache(_REMEMBERED)

    @classmethod
    def within(cls, scope: Scope, order: CrawlOrder) -> "LogoutRule":
        """The scope's logout rule, which is added if it has none."""
        for rule in scope.added_rules:
            if isinstance(rule, cls):
                return rule
        added = cls(order, scope)
        scope.added_rules.append(added)
        return added

    def learn(self, urls: Iterable[str]) -> None:
        """Remember logout links that only their text gives away."""
        for url in urls:
            self._labelled.put(canonical_key(url), True, size=1)

    def decide(self, url: str, hops: str) -> bool | None:
        if self._is_private(host_of(url)) and (is_logout_url(url) or self._labelled.peek(canonical_key(url))):
            return False
        return None

    def explain(self, url: str, hops: str) -> str:
        return "it would log the crawl out"

    def _is_private(self, host: str) -> bool:
        return (
            any(credential.covers_host(host) for credential in self._order.credentials)
            or (self._seeds_are_private and host in self._scope.seed_hosts)
            or any(each.covers(host) and has_secret(each.fetch.headers) for each in self._order.overrides)
        )
