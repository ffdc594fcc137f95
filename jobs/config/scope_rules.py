"""Builds the rules that `scope.rules` names, and warns of a scope that may match nothing."""

import inspect
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import islice

from toecrawl.engine.dropped import REASONS
from toecrawl.engine.errors import Key
from toecrawl.engine.order.order import RuleOrder, ScopeOrder
from toecrawl.engine.scope.rules.base import ScopeRule
from toecrawl.engine.scope.rules.catalogue import BUILT_IN
from toecrawl.engine.scope.rules.defaults import displaced_keys, replaces_defaults
from toecrawl.engine.scope.rules.guarded import Guarded
from toecrawl.engine.scope.rules.places import Surts
from toecrawl.engine.web.urls import parse_seed
from toecrawl.jobs.config.chain import default_name
from toecrawl.jobs.config.job import Job
from toecrawl.jobs.config.plugins import PluginKind, PluginLoader
from toecrawl.jobs.config.problems import Problem, ProblemsFound, noting, shown
from toecrawl.jobs.config.seed_files import file_surts

RULES = PluginKind(ScopeRule, BUILT_IN, "toecrawl.scope_rules")
_MOST_SEEDS = 10_000
"""A longer seeds file is not read through at each start for the sake of a warning."""
_MOST_WARNINGS = 5


def build_rules(loader: PluginLoader) -> list[ScopeRule]:
    job, order = loader.job, loader.job.order.scope
    rules: list[ScopeRule] = []
    problems: list[Problem] = []
    for index, entry in enumerate(order.rules):
        with noting(problems):
            rules.append(_rule(loader, entry, ("scope", "rules", index)))
    if problems:
        raise ProblemsFound(problems)
    for key, rule in displaced_keys(rules).items():
        if getattr(order, key) != ScopeOrder.model_fields[key].default:
            cause = f"begins with {order.rules[0].use}" if replaces_defaults(rules) else f"names {rule}"
            problems.append(job.problem(("scope", key), f"has no effect, as scope.rules {cause}; use the rule {rule}"))
    if problems:
        raise ProblemsFound(problems)
    return rules


def rule_warnings(job: Job, rules: list[ScopeRule]) -> Iterator[Problem]:
    for index, rule in enumerate(rules):
        if isinstance(rule, Surts) and rule.settings.file and not rule.from_file:
            yield job.problem(("scope", "rules", index, "file"), f"{rule.settings.file.name} lists no prefix")


def prefix_warnings(job: Job, seeds: Iterable[str]) -> Iterator[Problem]:
    """Warn of a prefix with a wildcard, and of one that covers no seed while some seed lacks a prefix.

    If every seed has one, a further prefix is most likely meant, as for a site's file store.
    """
    prefixes = job.order.scope.prefixes
    if not prefixes or "*" in prefixes:
        return
    starts = {prefix: _address(parse_seed(prefix)) for prefix in prefixes if "*" not in prefix}
    idle = _idle_starts(set(starts.values()), sorted(map(_address, islice(seeds, _MOST_SEEDS))))
    faulty = ((index, prefix) for index, prefix in enumerate(prefixes) if "*" in prefix or starts[prefix] in idle)
    for index, prefix in islice(faulty, _MOST_WARNINGS):
        yield job.problem(("scope", "prefixes", index), f"{shown(prefix)} {_fault_of(prefix)}")


def _address(url: str) -> str:
    return url.partition("://")[2]  # http and https are the same to a prefix


def _idle_starts(starts: set[str], addresses: list[str]) -> set[str]:
    """The starts that none of the sorted addresses has. None, if every address has one."""
    idle, covered = set(), set[str]()
    for start in starts:
        own = addresses[bisect_left(addresses, start) : bisect_left(addresses, start + "\U0010ffff")]
        covered.update(own)
        if not own:
            idle.add(start)
    return set() if len(addresses) == _MOST_SEEDS or covered.issuperset(addresses) else idle


def _fault_of(prefix: str) -> str:
    if prefix.endswith("*"):
        return f"ends in *, which is no wildcard here; write {shown(prefix.rstrip('*'))} for all that begins so"
    if "*" in prefix:
        return "has a *, which is no wildcard here; end the prefix before it"
    return "covers no seed, so it matches nothing unless a crawled page links there; correct it, or add it as a seed"


def _rule(loader: PluginLoader, order: RuleOrder, key: Key) -> ScopeRule:
    rule = loader.build(RULES, order, key)
    name = order.name or rule.name or default_name(order.use)
    if not (isinstance(name, str) and re.fullmatch(r"\w+", name)) or name in REASONS:
        message = f"{shown(name)} cannot name a rule: it must be one word, and none of scope.log's other reasons"
        raise loader.job.error((*key, "name" if order.name else "use"), message)
    if not (isinstance(order.use, str) and order.use in BUILT_IN):
        if fault := _fault(rule):
            raise loader.job.error((*key, "use"), f"{type(rule).__name__} {fault}")
        return Guarded(rule, name)
    if isinstance(rule, Surts) and rule.settings.file:
        rule.from_file = file_surts(rule.settings.file, "+" if rule.keeps else "+-")
    rule.name = name
    return rule


def _fault(rule: ScopeRule) -> str:
    if type(rule).decide is ScopeRule.decide or inspect.iscoroutinefunction(rule.decide):
        return "needs a method `def decide(self, url, hops)`, without async"
    taken = sorted(RuleOrder.model_fields.keys() & rule.Settings.model_fields.keys())
    return f"may not have a setting called {taken[0]}: the key is reserved" if taken else ""
