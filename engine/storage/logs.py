"""The lines of a crawl's two logs.

crawl.log has one for each finished URI, in Heritrix's twelve columns. scope.log has the links that were turned away, as
`RULE URL HOPS VIA`.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from toecrawl.engine.link import Link
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.util.text import printable

CRAWL_LOG = "logs/crawl.log"
_SHOWN_HOPS = 50
SCOPE_LOG = "logs/scope.log"
_REMEMBERED = 100_000


@lru_cache(64)
def utc(second: int, layout: str = "%Y-%m-%dT%H:%M:%S") -> str:
    return time.strftime(layout, time.gmtime(second))


def log_line(curi: CrawlURI, now: float) -> bytes:
    capture, hops, fetch = curi.capture, curi.hops, "-"
    if len(hops) > _SHOWN_HOPS:
        hops = f"{len(hops) - _SHOWN_HOPS}+{hops[-_SHOWN_HOPS:]}"
    if (started := curi.fetch_started) is not None:
        fetch = f"{utc(int(started), '%Y%m%d%H%M%S')}{int(started % 1 * 1000):03}+{curi.fetch_seconds * 1000:.0f}"
    notes = [f"{curi.attempt}t", *curi.annotations] if curi.attempt > 1 else curi.annotations
    return (
        f"{utc(int(now))}.{int(now % 1 * 1000):03}Z {curi.status:5} {capture.payload.size if capture else '-':>10} "
        f"{curi.url} {hops or '-'} {curi.via or '-'} {curi.content_type or 'no-type'} #{curi.toe:03} {fetch} "
        f"{capture.payload_digest if capture else '-'} {curi.seed} {printable(','.join(notes)) or '-'}\n"
    ).encode()


class ScopeLog:
    """Chooses the lines of scope.log. A link logged lately is left out: one on every page would fill the disk."""

    def __init__(self) -> None:
        self._recent: defaultdict[str, set[str]] = defaultdict(set)
        """The URLs by rule."""

    def unlogged(self, rejected: Sequence[tuple[str, Link]]) -> list[tuple[str, Link]]:
        """Those that need a line. Each request of a link counts, since many may go to one URL."""
        if sum(map(len, self._recent.values())) > _REMEMBERED:
            self._recent.clear()
        new = []
        for rule, link in rejected:
            recent = self._recent[rule]
            name = f"{link.url} {link.method} {hash(str(link.body))}" if link.body or link.method != "GET" else link.url
            if name not in recent:
                recent.add(name)
                new.append((rule, link))
        return new


def scope_lines(curi: CrawlURI, rejected: Sequence[tuple[str, Link]]) -> bytes:
    return "".join([f"{rule} {link.url} {curi.hops + link.hop} {curi.url}\n" for rule, link in rejected]).encode()
