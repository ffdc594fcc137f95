"""Which URLs belong to the crawl: an ordered list of named rules, of which the last with an opinion wins."""

import re
from collections.abc import Iterable, Sequence
from typing import ClassVar
from urllib.parse import unquote

from toecrawl.engine.dropped import MAX_URL_LENGTH, REASONS, TOO_LONG
from toecrawl.engine.link import Hop
from toecrawl.engine.listed_seeds import ListedSeeds, SeedHosts
from toecrawl.engine.order import ScopeOrder
from toecrawl.engine.prefixes import NewHomes, PrefixSet, SurtSet, folder_prefix
from toecrawl.engine.urls import host_of, split_url

MAX_REDIRECTS = 20
MAX_REPEATS = 2
MAX_SITEMAP_LEVELS = 5
MAX_NESTED_QUERIES = 4

_QUERY_START = re.compile(r"(?:\?|%(?:25)*+3F)[\w.-]++(?:=|%(?:25)*+3D)", re.IGNORECASE)


def _path(url: str) -> str:
    return split_url(url)[1].partition("?")[0]


def _distance(hops: str) -> int:
    """What max_hops counts: not redirects, page numbers or the way to a sitemap, even from an embed's robots.txt."""
    distance = len(hops) - hops.count(Hop.REDIRECT) - hops.count(Hop.PAGE)
    if Hop.MANIFEST in hops:
        distance -= hops.count(Hop.MANIFEST) + hops.count(Hop.PREREQUISITE) + hops.count(Hop.EMBED + Hop.PREREQUISITE)
    return distance


def _nests_queries(url: str) -> bool:
    """A list of URLs side by side has as many queries, but they are all escaped alike, and parted by `&`."""
    if "%2525" in url:
        return len({start.count("25") for start in _QUERY_START.findall(url)}) >= MAX_NESTED_QUERIES
    return url.count("?") > MAX_NESTED_QUERIES and any(
        len(_QUERY_START.findall(field)) > MAX_NESTED_QUERIES for field in url.split("&")
    )


def leads_to_a_sitemap(hops: str) -> bool:
    return hops.rstrip(Hop.REDIRECT).endswith(Hop.MANIFEST)


class ScopeRule:
    name: ClassVar[str]

    def decide(self, url: str, hops: str) -> bool | None:
        """True accepts, False rejects, and None has no opinion."""
        raise NotImplementedError

    def explain(self, url: str, hops: str) -> str:
        """Its opinion in words."""
        raise NotImplementedError


class Prefixes(ScopeRule):
    name = "prefixes"

    def __init__(self, prefixes: PrefixSet) -> None:
        self._prefixes = prefixes

    def decide(self, url: str, hops: str) -> bool | None:
        return url in self._prefixes

    def explain(self, url: str, hops: str) -> str:
        return f"it is under {'one' if url in self._prefixes else 'none'} of the prefixes"


class MaxHops(ScopeRule):
    name = "max_hops"

    def __init__(self, limit: int) -> None:
        self._limit = limit

    def decide(self, url: str, hops: str) -> bool | None:
        return False if len(hops) > self._limit and _distance(hops) > self._limit else None

    def explain(self, url: str, hops: str) -> str:
        return f"it is more than {self._limit} hops from its seed"


class Embeds(ScopeRule):
    """Accepts what a page needs to be shown, from any host, and wherever a seed redirects."""

    name = "embeds"

    def __init__(self, limit: int) -> None:
        self._limit = limit

    def decide(self, url: str, hops: str) -> bool | None:
        before = hops.rstrip(Hop.EMBED + Hop.REDIRECT)
        embeds = hops.count(Hop.EMBED, len(before))
        return True if 0 < embeds <= self._limit or not (before or embeds) else None

    def explain(self, url: str, hops: str) -> str:
        return "a page in scope embeds it" if Hop.EMBED in hops else "a seed redirects to it"


class Sitemaps(ScopeRule):
    """Accepts a sitemap on any host, if the pages that it lists would be within max_hops."""

    name = "sitemaps"

    def __init__(self, max_hops: int) -> None:
        self._max_hops = max_hops

    def decide(self, url: str, hops: str) -> bool | None:
        return not self._objection(hops) if Hop.MANIFEST in hops and leads_to_a_sitemap(hops) else None

    def explain(self, url: str, hops: str) -> str:
        return self._objection(hops) or "robots.txt or an index names it as a sitemap"

    def _objection(self, hops: str) -> str:
        before = hops.rstrip(Hop.MANIFEST + Hop.REDIRECT)
        if before.endswith(Hop.EMBED):
            return "the index that names it is only embedded"
        if hops.count(Hop.MANIFEST, len(before)) > MAX_SITEMAP_LEVELS:
            return f"it lies more than {MAX_SITEMAP_LEVELS} sitemaps deep"
        return f"its pages would be more than {self._max_hops} hops away" if _distance(hops) >= self._max_hops else ""


class MinusLines(ScopeRule):
    name = "minus_lines"

    def __init__(self, surts: SurtSet) -> None:
        self._surts = surts

    def decide(self, url: str, hops: str) -> bool | None:
        return False if self._surts.match(url) else None

    def explain(self, url: str, hops: str) -> str:
        return f"a - line of the seeds file covers http://{self._surts.match(url)}"


class SkipSuffixes(ScopeRule):
    name = "skip_suffixes"

    def __init__(self, suffixes: Sequence[str]) -> None:
        self._suffixes = tuple(suffixes)

    def decide(self, url: str, hops: str) -> bool | None:
        return False if unquote(_path(url).partition(";")[0]).lower().endswith(self._suffixes) else None

    def explain(self, url: str, hops: str) -> str:
        return f"its path ends in one of {', '.join(self._suffixes)}"


class Exclude(ScopeRule):
    """Patterns are also tried on the URL with its escapes decoded, so that they can be written in Chinese."""

    name = "exclude"

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = [re.compile(pattern) for pattern in patterns]

    def decide(self, url: str, hops: str) -> bool | None:
        return False if self._match(url) else None

    def explain(self, url: str, hops: str) -> str:
        return f"it matches {self._match(url)}"

    def _match(self, url: str) -> str | None:
        forms = (url, unquote(url)) if "%" in url else (url,)
        return next((each.pattern or "''" for each in self._patterns for form in forms if each.search(form)), None)


class RepeatedSegments(ScopeRule):
    """Rejects `/x/x/x/` and `/a/b/a/b/a/b/`, the marks of a relative link that leads ever deeper.

    Also a return address that wraps itself again and again: `/login?next=/join?next=/login?next=...`.
    """

    name = "repeated_segments"

    def decide(self, url: str, hops: str) -> bool | None:
        if "?" in url and _nests_queries(url):
            return False
        if url.count("/") <= 3 + MAX_REPEATS:
            return None
        folders = _path(url).split("/")[1:-1][-100:]
        if len(folders) - len(set(folders)) < MAX_REPEATS:
            return None
        for width in range(1, len(folders) // (MAX_REPEATS + 1) + 1):
            run = 0
            for folder, earlier in zip(folders[width:], folders, strict=False):
                # Numbers repeat in honest paths: /11/11/11/ is a date, and /00/00/00/ an avatar's folder.
                run = run + 1 if folder == earlier else 0
                if run >= width * (MAX_REPEATS + 3 if folder.isdigit() else MAX_REPEATS):
                    return False
        return None

    def explain(self, url: str, hops: str) -> str:
        return (
            "its query wraps one URL in another again and again"
            if _nests_queries(url)
            else "its path repeats the same folders"
        )


class MaxRedirects(ScopeRule):
    name = "max_redirects"

    def decide(self, url: str, hops: str) -> bool | None:
        return False if len(hops) - len(hops.rstrip(Hop.REDIRECT)) > MAX_REDIRECTS else None

    def explain(self, url: str, hops: str) -> str:
        return f"more than {MAX_REDIRECTS} redirects in a row lead to it"


class MaxLength(ScopeRule):
    name = TOO_LONG

    def decide(self, url: str, hops: str) -> bool | None:
        return False if len(url) > MAX_URL_LENGTH else None

    def explain(self, url: str, hops: str) -> str:
        return REASONS[TOO_LONG].meaning


class Scope:
    """Seeds are always in scope, and so are prerequisites unless they are too long.

    `plus` and `minus` are the SURT prefixes of a seeds file's `+` and `-` lines, and `listed` its seeds.
    """

    def __init__(
        self, order: ScopeOrder, plus: Iterable[str] = (), minus: Iterable[str] = (), listed: ListedSeeds | None = None
    ) -> None:
        self.prefixes, self.minus = PrefixSet(plus, None if order.prefixes else listed), SurtSet(minus)
        self.seed_hosts = SeedHosts(listed or ListedSeeds())
        self.added_rules: list[ScopeRule] = []
        """Those that processors bring. They are asked first, and outlast a change of the job."""
        self._new_homes: NewHomes | None = None
        self.follows_seeds = not order.prefixes
        for prefix in order.prefixes:
            self.prefixes.add(prefix)
        self.rules: list[ScopeRule] = [
            Prefixes(self.prefixes),
            MaxHops(order.max_hops),
            Embeds(order.max_embed_hops),
            Sitemaps(order.max_hops),
            *([MinusLines(self.minus)] if self.minus else []),
            *([SkipSuffixes(order.skip_suffixes)] if order.skip_suffixes else []),
            *([Exclude(order.exclude)] if order.exclude else []),
            RepeatedSegments(),
            MaxRedirects(),
            MaxLength(),
        ]

    def add_seed(self, url: str) -> None:
        self.seed_hosts.add(host_of(url))
        if self.follows_seeds:
            self.prefixes.add(folder_prefix(url))

    def follow_seeds_to(self, new_homes: NewHomes | None) -> None:
        self._new_homes = new_homes
        self.prefixes.new_homes = new_homes if self.follows_seeds else None

    def become(self, other: "Scope") -> None:
        """Take over the rules of a changed job."""
        self.prefixes, self.follows_seeds, self.rules = other.prefixes, other.follows_seeds, other.rules
        self.seed_hosts, self.minus = other.seed_hosts, other.minus
        self.follow_seeds_to(self._new_homes)

    def explain(self, url: str, hops: str) -> str:
        name = self.decide(url, hops)[1]
        rule = next((rule for rule in self.rules + self.added_rules if rule.name == name), None)
        return rule.explain(url, hops) if rule else f"a {name} is always in scope"

    def decide(self, url: str, hops: str) -> tuple[bool, str]:
        """Whether the URL is accepted, and the name of the rule that says so."""
        if not hops:
            return True, "seed"
        if hops.endswith(Hop.PREREQUISITE) and len(url) <= MAX_URL_LENGTH:
            return True, "prerequisite"
        for rule in reversed(self.rules + self.added_rules):
            if (accepted := rule.decide(url, hops)) is not None:
                return accepted, rule.name
        return False, "no rule"
