"""What a shard's store remembers of changes to the scope, so that its queues can follow them after any stop."""

import msgspec

from toecrawl.engine.scope.rules.catalogue import BUILT_IN
from toecrawl.engine.scope.scope import Scope
from toecrawl.engine.storage.store import Changes, Store, Table

SCOPE_CHANGED = Table.META.key("scope changed")
"""A key that is there from a change of the scope until the queues have been brought in line with it."""
_RULE_NAMES = Table.META.key("scope rules")
_BUILT_IN_NAMES = frozenset({*BUILT_IN, "prefixes", "exclude", "skip_suffixes", "minus_lines", "downloads"})


def rule_names(store: Store) -> frozenset[str]:
    """The names of all the scope rules that this crawl has had. Any other name in its logs is a processor's."""
    return _BUILT_IN_NAMES.union(msgspec.json.decode(store.get(_RULE_NAMES) or b"[]"))


def new_rule_names(scope: Scope, store: Store) -> Changes:
    """The row that records the names of the job's own rules, if any is new."""
    known = rule_names(store)
    names = known.union(rule.name for rule in scope.given_rules)
    return {} if names == known else {_RULE_NAMES: msgspec.json.encode(sorted(names - _BUILT_IN_NAMES))}
