"""Rules about the hop path: the kinds of link that led from the seed to a URL."""

from toecrawl.engine.link import Hop
from toecrawl.engine.order.order import EmbedHops, Hops
from toecrawl.engine.scope.rules.base import HopRule

MAX_REDIRECTS = 20
MAX_SITEMAP_LEVELS = 5


def _distance(hops: str) -> int:
    """The hops that max_hops counts: not redirects, next pages or the way to a sitemap, even from an embed's host."""
    distance = len(hops) - hops.count(Hop.REDIRECT) - hops.count(Hop.PAGE)
    if Hop.MANIFEST in hops:
        distance -= hops.count(Hop.MANIFEST) + hops.count(Hop.PREREQUISITE) + hops.count(Hop.EMBED + Hop.PREREQUISITE)
    return distance


def embeds_in_a_row(hops: str) -> int:
    return hops.count(Hop.EMBED, len(hops.rstrip(Hop.EMBED + Hop.REDIRECT)))


def is_a_seeds_page(hops: str) -> bool:
    return not hops.strip(Hop.REDIRECT)


def leads_to_a_sitemap(hops: str) -> bool:
    return hops.rstrip(Hop.REDIRECT).endswith(Hop.MANIFEST)


class AcceptAll(HopRule):
    """Accepts everything. First in the list, it replaces the default rules."""

    name = "accept_all"
    _explanation = "no later rule rejects it"

    def decide(self, url: str, hops: str) -> bool | None:
        return True


class RejectAll(HopRule):
    """Rejects everything. First in the list, it replaces the default rules."""

    name = "reject_all"
    _explanation = "no later rule accepts it"

    def decide(self, url: str, hops: str) -> bool | None:
        return False


class MaxHops(HopRule):
    """Rejects a URL that is too far from its seed."""

    name = "max_hops"

    class Settings(HopRule.Settings):
        limit: Hops = 20
        """How many links away from its seed a URL may be."""
        max_embed_hops: EmbedHops = 0
        """How many embeds in a row may lead past the limit."""
        as_heritrix: bool = False
        """`true` counts hops of every kind, redirects included."""

    def decide(self, url: str, hops: str) -> bool | None:
        distance = len(hops) if self.settings.as_heritrix else _distance(hops)
        is_spared = 0 < embeds_in_a_row(hops) <= self.settings.max_embed_hops
        return False if distance > self.settings.limit and not is_spared else None

    def explain(self, url: str, hops: str) -> str:
        return f"it is more than {self.settings.limit} hops from its seed"


class Embeds(HopRule):
    """Accepts what a page needs to be shown, from any host, and wherever a seed redirects."""

    name = "embeds"

    class Settings(HopRule.Settings):
        limit: EmbedHops = 3
        """How many embeds in a row it accepts."""

    def decide(self, url: str, hops: str) -> bool | None:
        return True if 0 < embeds_in_a_row(hops) <= self.settings.limit or is_a_seeds_page(hops) else None

    def explain(self, url: str, hops: str) -> str:
        return "a page in scope embeds it" if Hop.EMBED in hops else "a seed redirects to it"


class Transclusion(HopRule):
    """Heritrix's wider `embeds`: it also accepts guesses, and wherever any link redirects."""

    name = "transclusion"
    _explanation = "only embeds, guesses or redirects lead to it from a page in scope"

    class Settings(HopRule.Settings):
        max_hops: Hops = 2
        """How many embeds and guesses it accepts after the last link."""
        max_speculative_hops: Hops = 1
        """How many of those may be guesses."""

    def decide(self, url: str, hops: str) -> bool | None:
        tail = hops[max(map(hops.rfind, (Hop.LINK, Hop.PAGE, Hop.MANIFEST))) + 1 :]
        is_near = len(tail) - tail.count(Hop.REDIRECT) <= self.settings.max_hops
        return True if tail and is_near and tail.count(Hop.SPECULATIVE) <= self.settings.max_speculative_hops else None


class Sitemaps(HopRule):
    """Accepts a sitemap on any host, if the pages that it lists would be within `max_hops`."""

    name = "sitemaps"

    class Settings(HopRule.Settings):
        max_hops: Hops = 20
        """How many links away from a seed those pages may be."""

    def decide(self, url: str, hops: str) -> bool | None:
        return not self._objection(hops) if leads_to_a_sitemap(hops) else None

    def explain(self, url: str, hops: str) -> str:
        return self._objection(hops) or "robots.txt or an index names it as a sitemap"

    def _objection(self, hops: str) -> str:
        before, limit = hops.rstrip(Hop.MANIFEST + Hop.REDIRECT), self.settings.max_hops
        if before.endswith(Hop.EMBED):
            return "the index that names it is only embedded"
        if hops.count(Hop.MANIFEST, len(before)) > MAX_SITEMAP_LEVELS:
            return f"it lies more than {MAX_SITEMAP_LEVELS} sitemaps deep"
        return f"its pages would be more than {limit} hops away" if _distance(hops) >= limit else ""


class MaxRedirects(HopRule):
    name = "max_redirects"
    _explanation = f"more than {MAX_REDIRECTS} redirects in a row lead to it"

    def decide(self, url: str, hops: str) -> bool | None:
        return False if len(hops) - len(hops.rstrip(Hop.REDIRECT)) > MAX_REDIRECTS else None


class Prerequisites(HopRule):
    """Accepts what is needed first, such as robots.txt. That is in scope without this rule too."""

    name = "prerequisite"
    _explanation = "a prerequisite is always in scope"

    def decide(self, url: str, hops: str) -> bool | None:
        return True if hops.endswith(Hop.PREREQUISITE) else None
