"""A job's scope, as one flat list of rules."""

from collections.abc import Iterator

from toecrawl.jobs.heritrix.beans import Bean, HeritrixJob
from toecrawl.jobs.heritrix.draft import Noted, Section
from toecrawl.jobs.heritrix.roles import Role
from toecrawl.jobs.heritrix.rules import ALL, hops, pattern_rules, place_rules, rules_for
from toecrawl.jobs.heritrix.seed_lists import Listing

_OLD_SCOPES = {"DomainScope": "domains", "HostScope": "hosts", "PathScope": "surts", "SurtPrefixScope": "surts"}
_STOCK = "SurtPrefixed TooManyHops Transclusion PathologicalPath TooManyPathSegments PrerequisiteAccept"
_DEEPEST = 30
_REJECT = {"use": "regex", "decision": "reject"}


def carry_scope(job: HeritrixJob, draft: Section, seeds: Listing) -> None:
    scope = _scope_bean(job)
    if scope.kind in (*_OLD_SCOPES, "BroadScope"):
        rules = [Noted(rule, f"{scope.name} ({scope.kind})") for rule in _old_scope(job, scope, seeds)]
    elif scope.peek("rules", "decide-rules") or scope.kind.endswith("DecideRule"):
        rules = list(_flattened(job, scope, seeds))
    else:
        if scope.kind:
            scope.remark("the rules of Heritrix's stock profile stand in for it")
        stock = (rules_for(job, Bean("", kind, ""), seeds) for kind in _STOCK.split())
        rules = [Noted(rule, "Heritrix's default") for each in stock for rule in each or ()]
    # Nothing before the last rule that judges every URL has any effect.
    starts = [index for index, rule in enumerate(rules) if rule.value["use"] in ALL.values()]
    rules = rules[starts[-1] :] if starts else [Noted({"use": "reject_all"}, ""), *rules]
    if seeds.minus:
        rules.append(Noted({"use": "surts", "decision": "reject", "surts": seeds.minus}, "the - lines among the seeds"))
    gate = job.one(Role.PRESELECTOR)
    for name, rule in (("blockByRegex", _REJECT), ("allowByRegex", _REJECT | {"negate": True})):
        rules += [Noted(each, f"{gate.name}.{name}") for each in pattern_rules(gate, rule, name)]
    listed = [Noted(rule.value["use"], rule.comment) if len(rule.value) == 1 else rule for rule in rules]
    draft["scope"] = {"rules": listed}


def _scope_bean(job: HeritrixJob) -> Bean:
    """Spring gives the scoper the one rule that stands alone, whatever its id."""
    named = next(job.one(Role.SCOPER).beans("scope"), None) or job.by_id.get("scope")
    sequences = [bean for bean in job.beans if bean.kind == "DecideRuleSequence" and not bean.owner]
    scope = named or (sequences[0] if len(sequences) == 1 else job.one(Role.SCOPE))
    scope.is_read = True
    return scope


def _flattened(job: HeritrixJob, bean: Bean, seeds: Listing, around: tuple[Bean, ...] = ()) -> Iterator[Noted]:
    job.spend(20)
    job.weigh(bean)
    if around and not bean.flag("enabled", default=True):
        bean.is_idle = True
    elif bean in around or len(around) > _DEEPEST:
        bean.remark("it holds itself, or is nested too deeply")
    elif bean.kind == "DecideRuleSequence" or (not around and not bean.kind.endswith("DecideRule")):
        bean.is_read = True
        for inner in bean.beans("rules", "decide-rules"):
            yield from _flattened(job, inner, seeds, (*around, bean))
    elif (rules := rules_for(job, bean, seeds)) is None:
        bean.is_read = False
    else:
        bean.is_read = True
        words = filter(None, (bean.kind if "[" in bean.name else bean.name, bean.text("comment")))
        said = ": ".join(words)
        yield from (Noted(rule, said) for rule in rules)


def _old_scope(job: HeritrixJob, scope: Bean, seeds: Listing) -> Iterator[Section]:
    """The scopes that came before decide rules."""
    embeds = hops(scope, "max-trans-hops", 5)
    if use := _OLD_SCOPES.get(scope.kind):
        yield from place_rules(job, scope, {"use": use, "decision": "accept"}, seeds)
        yield {"use": "transclusion", "max_hops": embeds}
    else:
        yield {"use": "accept_all"}
    if limit := hops(scope, "max-link-hops", 25):
        yield {"use": "max_hops", "limit": limit, "max_embed_hops": min(embeds, 20)}
    for group in scope.beans("exclude-filter"):
        if (
            group.kind == "OrFilter"
            and group.flag("if-matches-return", default=True)
            and group.flag("enabled", default=True)
        ):
            group.is_read = True
            for each in group.beans("filters"):
                if each.kind == "URIRegexFilter" and each.flag("enabled", default=True):
                    each.is_read = True
                    negate = {} if each.flag("if-match-return", default=True) else {"negate": True}
                    yield from pattern_rules(each, _REJECT | negate, "regex")
