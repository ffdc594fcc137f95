"""The scopes and filters of Heritrix 1 that came before decide rules."""

from collections.abc import Iterable, Iterator

from toecrawl.jobs.heritrix.beans import Bean, HeritrixJob
from toecrawl.jobs.heritrix.draft import Section
from toecrawl.jobs.heritrix.rules import REJECT_MATCHES, depth_rule, hops, pattern_rules, prefix_rules, repeat_rules
from toecrawl.jobs.heritrix.seed_lists import SeedList

OLD_SCOPES = {
    "BroadScope": None,
    "DomainScope": "domains",
    "HostScope": "hosts",
    "PathScope": "surts",
    "SurtPrefixScope": "surts",
}


def old_scope_rules(job: HeritrixJob, scope: Bean, seeds: SeedList) -> Iterator[Section]:
    embeds = hops(scope, "max-trans-hops", 5)
    if use := OLD_SCOPES[scope.kind]:
        yield from prefix_rules(job, scope, {"use": use, "decision": "accept"}, seeds)
        yield {"use": "transclusion", "max_hops": embeds}
    else:
        yield {"use": "accept_all"}
    if limit := hops(scope, "max-link-hops", 25):
        yield {"use": "max_hops", "limit": limit, "max_embed_hops": min(embeds, 20)}
    yield from _exclusions(scope.beans("exclude-filter"))


def _exclusions(filters: Iterable[Bean]) -> Iterator[Section]:
    for each in filters:
        if each.flag("enabled", default=True) and (rules := _excluding(each)) is not None:
            each.is_read = True
            yield from rules


def _excluding(bean: Bean) -> list[Section] | None:
    """The rules that do what an exclude filter did, or None if there are no such rules."""
    match bean.kind:
        case "OrFilter" if bean.flag("if-matches-return", default=True):
            return list(_exclusions(bean.beans("filters")))
        case "URIRegexFilter" | "URIListRegexFilter":
            negate = {} if bean.flag("if-match-return", default=True) else {"negate": True}
            needs_all = {"all": True} if (bean.text("list-logic") or "").upper() == "AND" else {}
            return pattern_rules(bean, REJECT_MATCHES | negate | needs_all, "regex", "regexList")
        case "PathDepthFilter" if not bean.flag("path-less-or-equal-return", default=True):
            return [] if bean.number("max-path-depth", default=-1) < 0 else [depth_rule(bean)]
        case "PathologicalPathFilter":  # it names the first count that is too many
            return repeat_rules(hops(bean, "repetitions", 3) - 1)
    return None
