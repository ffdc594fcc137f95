"""A job's scope, as one flat list of rules."""

from collections.abc import Iterator

from toecrawl.jobs.heritrix.beans import Bean, HeritrixJob
from toecrawl.jobs.heritrix.draft import Commented, Section
from toecrawl.jobs.heritrix.old_scopes import OLD_SCOPES, old_scope_rules
from toecrawl.jobs.heritrix.roles import Role
from toecrawl.jobs.heritrix.rules import ALL, REJECT_MATCHES, pattern_rules, rules_for
from toecrawl.jobs.heritrix.seed_lists import SeedList

_STOCK = "SurtPrefixed TooManyHops Transclusion PathologicalPath TooManyPathSegments PrerequisiteAccept"
_MAX_DEPTH = 30


def carry_scope(job: HeritrixJob, draft: Section, seeds: SeedList) -> None:
    scope = _scope_bean(job)
    if scope.kind in OLD_SCOPES:
        rules = [Commented(rule, f"{scope.name} ({scope.kind})") for rule in old_scope_rules(job, scope, seeds)]
    elif scope.peek("rules", "decide-rules") or scope.kind.endswith("DecideRule"):
        rules = list(_flattened(job, scope, seeds))
    else:
        if scope.kind:
            scope.remark("the rules of Heritrix's stock profile stand in for it")
        stock = (rules_for(job, Bean("", kind, ""), seeds) for kind in _STOCK.split())
        rules = [Commented(rule, "Heritrix's default") for each in stock for rule in each or ()]
    # Nothing before the last rule that judges every URL has any effect.
    starts = [index for index, rule in enumerate(rules) if rule.value["use"] in ALL.values()]
    rules = rules[starts[-1] :] if starts else [Commented({"use": "reject_all"}, ""), *rules]
    if seeds.minus:
        rejecting = {"use": "surts", "decision": "reject", "surts": seeds.minus}
        rules.append(Commented(rejecting, "the - lines among the seeds"))
    preselector = job.one(Role.PRESELECTOR)
    for name, rule in (("blockByRegex", REJECT_MATCHES), ("allowByRegex", REJECT_MATCHES | {"negate": True})):
        rules += [Commented(each, f"{preselector.name}.{name}") for each in pattern_rules(preselector, rule, name)]
    listed = [Commented(rule.value["use"], rule.comment) if len(rule.value) == 1 else rule for rule in rules]
    draft["scope"] = {"rules": listed}


def _scope_bean(job: HeritrixJob) -> Bean:
    """The bean that is the scope. If none is named, Spring takes the one rule that stands alone, whatever its id."""
    named = next(job.one(Role.SCOPER).beans("scope"), None) or job.by_id.get("scope")
    sequences = [bean for bean in job.beans if bean.kind == "DecideRuleSequence" and not bean.owner]
    scope = named or (sequences[0] if len(sequences) == 1 else job.one(Role.SCOPE))
    scope.is_read = True
    return scope


def _flattened(job: HeritrixJob, bean: Bean, seeds: SeedList, around: tuple[Bean, ...] = ()) -> Iterator[Commented]:
    job.spend(20)
    job.spend_on(bean)
    if around and not bean.flag("enabled", default=True):
        bean.is_idle = True
    elif bean in around or len(around) > _MAX_DEPTH:
        bean.remark("it holds itself, or is nested too deeply")
    elif bean.kind == "DecideRuleSequence" or (not around and not bean.kind.endswith("DecideRule")):
        bean.is_read = True
        for inner in bean.beans("rules", "decide-rules"):
            yield from _flattened(job, inner, seeds, (*around, bean))
    elif (rules := rules_for(job, bean, seeds)) is None:
        bean.is_read = False
    else:
        bean.is_read = True
        if any(rule["use"] in ("content_type", "max_size") for rule in rules):
            bean.remark("here it judges each response, whereas Heritrix's scope saw only the link")
        words = filter(None, (bean.kind if "[" in bean.name else bean.name, bean.text("comment")))
        comment = ": ".join(words)
        yield from (Commented(rule, comment) for rule in rules)
