"""Which URLs belong to the crawl: an ordered list of named rules, of which the last with an opinion wins."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, partial

from toecrawl.engine.dropped import MAX_URL_LENGTH
from toecrawl.engine.link import Hop
from toecrawl.engine.order.order import ScopeOrder
from toecrawl.engine.scope.prefixes import PrefixSet, SeedRedirects, SurtSet, www_twin
from toecrawl.engine.scope.rules.base import HopRule, ScopeRule
from toecrawl.engine.scope.rules.defaults import is_default_scope, replaces_defaults, rule_sequence
from toecrawl.engine.scope.rules.hops import AcceptAll
from toecrawl.engine.scope.rules.paths import MaxLength
from toecrawl.engine.scope.rules.places import PlaceRule
from toecrawl.engine.scope.rules.responses import ResponseRule, ResponseWatch
from toecrawl.engine.scope.rules.widening import Downloads
from toecrawl.engine.scope.seed_index import ListedSeeds
from toecrawl.engine.scope.seed_scope import SeedPlaces

_PLANS = 1024


class _Seed(HopRule):
    name = "seed"
    _explanation = "a seed is always in scope"


def _plan(rules: Sequence[ScopeRule], hops: str) -> tuple[list[ScopeRule], tuple[bool, ScopeRule]]:
    """The rules that need to see a URL with these hops, last first, and the verdict if none of them has an opinion.

    A page's links share a few spellings of hops, so most rules are never asked about a link.
    """
    to_ask = []
    for rule in reversed(rules):
        if isinstance(rule, Downloads) and not rule.concerns(hops):
            continue
        if not isinstance(rule, HopRule | ResponseRule | MaxLength):
            to_ask.append(rule)
        elif (accepted := rule.decide("", hops)) is not None:
            return to_ask, (accepted, rule)
    return to_ask, (False, rules[0])


class Scope:
    """Decides whether a URL belongs to the crawl. Seeds always do, and so do prerequisites unless they are too long.

    `plus` and `minus` are the SURT prefixes of a seeds file's `+` and `-` lines, and `listed` its seeds.
    `given` are the rules of `order.rules`, ready built.
    """

    def __init__(
        self,
        order: ScopeOrder,
        plus: Iterable[str] = (),
        minus: Iterable[str] = (),
        listed: ListedSeeds | None = None,
        given: Sequence[ScopeRule] = (),
    ) -> None:
        self._seeds = seeds = SeedPlaces(listed or ListedSeeds(), plus)
        self.given_rules = given
        self._has_twins = is_default_scope(order)
        self.minus = SurtSet(minus)
        ignores_seeds = order.prefixes or replaces_defaults(given)
        self._prefixes = PrefixSet(seeds.plus) if ignores_seeds else seeds.folders_with(seeds.plus)
        for prefix in order.prefixes:
            self._prefixes.add(prefix)
        for rule in given:
            if isinstance(rule, PlaceRule):
                rule.bind_seeds(seeds)
        self.seed_hosts = seeds.hosts
        self.follows_seeds = seeds.are_followed
        self.is_open = self._prefixes.everything or any(isinstance(rule, AcceptAll) for rule in given)
        """Whether links may lead to any site."""
        self.rules = rule_sequence(order, given, self._prefixes, self.minus)
        self.added_rules: list[ScopeRule] = []
        """The rules that processors add, which only reject. They outlast a change of the job."""
        self._watches = any(isinstance(rule, ResponseRule) for rule in given)
        self._plan = lru_cache(_PLANS)(partial(_plan, self.rules))

    def add_seed(self, url: str) -> None:
        self._seeds.add(url)

    def use_seed_redirects(self, redirects: SeedRedirects | None) -> None:
        self._seeds.use_redirects(redirects)

    def hand_down(self, other: "Scope") -> None:
        """Give a changed job's scope what the crawl has added to this one."""
        other.added_rules = self.added_rules
        other.use_seed_redirects(self._seeds.redirects)

    def replace_with(self, other: "Scope") -> None:
        """Take over the rules of a changed job."""
        self.hand_down(other)
        vars(self).update(vars(other))

    def reaches(self, origin: str) -> bool:
        """Whether links are followed to any part of this site, other than because the scope is open."""
        if self._prefixes.reaches(origin) or (self._has_twins and self._prefixes.reaches(www_twin(origin), False)):
            return True
        if any(
            isinstance(rule, PlaceRule) and rule.accepts_matches and rule.reaches(origin) for rule in self.given_rules
        ):
            return True
        return bool(self.given_rules) and not self.is_open and self.decide(origin + "/", Hop.LINK)[0]

    def decide(self, url: str, hops: str) -> tuple[bool, str]:
        """Whether the URL is accepted, and the name of the rule that says so."""
        accepted, rule = self._verdict(url, hops)
        return accepted, rule.name

    def explain(self, url: str, hops: str) -> str:
        return self._verdict(url, hops)[1].explain(url, hops)

    def wants_only_a_file(self, url: str, hops: str) -> bool:
        """Whether the URL is accepted only because it may be a download."""
        return Downloads.concerns(hops) and isinstance(self._verdict(url, hops)[1], Downloads)

    def watch(self, url: str, hops: str) -> ResponseWatch | None:
        """A watch on the URL's response, made of the response rules after the rule that accepted it; None if none."""
        if not (self._watches and hops):
            return None
        deciding = self._verdict(url, hops)[1]
        later = self.rules[self.rules.index(deciding) :] if deciding in self.rules else []
        rules = [rule for rule in reversed(later) if isinstance(rule, ResponseRule)]
        return ResponseWatch(rules) if rules else None

    def _verdict(self, url: str, hops: str) -> tuple[bool, ScopeRule]:
        if not hops:
            return True, _Seed()
        if len(url) > MAX_URL_LENGTH:
            return False, self.rules[-1]
        to_ask, otherwise = self._plan(hops)
        if self.added_rules and not hops.endswith(Hop.PREREQUISITE):
            to_ask = self.added_rules + to_ask
        for rule in to_ask:
            if (accepted := rule.decide(url, hops)) is not None:
                return accepted, rule
        return otherwise
