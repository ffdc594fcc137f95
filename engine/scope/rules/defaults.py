"""The rules that the short scope keys stand for, and where those of `scope.rules` go among them."""

from collections.abc import Sequence

from toecrawl.engine.order.order import ScopeOrder
from toecrawl.engine.scope.prefixes import PrefixSet, SurtSet
from toecrawl.engine.scope.rules import hops
from toecrawl.engine.scope.rules.base import ScopeRule
from toecrawl.engine.scope.rules.paths import MaxLength, RepeatedSegments, SkipSuffixes
from toecrawl.engine.scope.rules.patterns import Exclude
from toecrawl.engine.scope.rules.places import MinusLines, Prefixes
from toecrawl.engine.scope.rules.widening import Downloads, PrefixesAndTwins


def replaces_defaults(given: Sequence[ScopeRule]) -> bool:
    """Whether the job's rules replace all the default ones, as a sequence of Heritrix's does."""
    return bool(given) and isinstance(given[0], hops.AcceptAll | hops.RejectAll)


def is_default_scope(order: ScopeOrder) -> bool:
    """Whether the job leaves it to us what its sites are, and how far to go. If not, it gets exactly what it states."""
    return not (order.prefixes or order.rules or "max_hops" in order.model_fields_set)


def limits_embeds(order: ScopeOrder) -> bool:
    """Whether the job has its own say on how deep embeds may lie."""
    own_rules = ("embeds", "accept_all", "reject_all")
    return "max_embed_hops" in order.model_fields_set or any(rule.use in own_rules for rule in order.rules)


def displaced_keys(given: Sequence[ScopeRule]) -> dict[str, str]:
    """The short keys that these rules leave without effect, each with the rule that stands for it."""
    if replaces_defaults(given):
        return {"prefixes": "surts", "max_hops": "max_hops", "max_embed_hops": "embeds"}
    kinds = {"max_hops": hops.MaxHops, "max_embed_hops": hops.Embeds}
    return {key: kind.name for key, kind in kinds.items() if any(isinstance(rule, kind) for rule in given)}


def rule_sequence(
    order: ScopeOrder, given: Sequence[ScopeRule], prefixes: PrefixSet, minus: SurtSet
) -> list[ScopeRule]:
    exclusions: list[ScopeRule] = [
        *([MinusLines(minus)] if minus else []),
        *([SkipSuffixes(suffixes=order.skip_suffixes)] if order.skip_suffixes else []),
        *([Exclude(order.exclude)] if order.exclude else []),
    ]
    places: list[ScopeRule] = [Prefixes(prefixes)]
    if is_default_scope(order):
        sites = PrefixesAndTwins(prefixes, exclusions)
        places = [sites, Downloads(sites)]
    return [
        *(given if replaces_defaults(given) else _among_the_defaults(order, given, places)),
        *exclusions,
        hops.MaxRedirects(),
        hops.Prerequisites(),
        MaxLength(),
    ]


def _among_the_defaults(order: ScopeOrder, given: Sequence[ScopeRule], places: list[ScopeRule]) -> list[ScopeRule]:
    """The job's rules among the defaults. The limits follow them, or an accepted domain would be crawled endlessly."""
    named = {type(rule): rule for rule in given}
    embeds = named.get(hops.Embeds) or hops.Embeds(limit=order.max_embed_hops)
    limit = named.get(hops.MaxHops) or hops.MaxHops(limit=order.max_hops, max_embed_hops=embeds.settings.limit)
    before = [*places, embeds, hops.Sitemaps(max_hops=limit.settings.limit)]
    return [
        *(rule for rule in before if type(rule) not in named),
        *given,
        *(rule for rule in (limit, RepeatedSegments()) if type(rule) not in named),
    ]
