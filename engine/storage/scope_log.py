"""scope.log: the links that were turned away, as `RULE URL HOPS VIA`."""

from collections.abc import Iterator

from toecrawl.engine.uri import CrawlURI

SCOPE_LOG = "logs/scope.log"
_REMEMBERED = 100_000


class ScopeLog:
    """Makes the lines of scope.log. A link logged lately is left out: one on every page would fill the disk."""

    def __init__(self) -> None:
        self._recent: set[tuple[str, str]] = set()

    def lines(self, curi: CrawlURI) -> Iterator[str]:
        if len(self._recent) > _REMEMBERED:
            self._recent.clear()
        for rule, link in curi.staged.rejected:
            if (rule, link.url) not in self._recent:
                self._recent.add((rule, link.url))
                yield f"{rule} {link.url} {curi.hops}{link.hop} {curi.url}\n"
