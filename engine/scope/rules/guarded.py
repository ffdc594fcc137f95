"""A wrapper for a user's scope rule, so that a rule that fails lets no URL in."""

import logging

from toecrawl.engine.scope.rules.base import ScopeRule
from toecrawl.engine.util.text import printable

_SHOWN_ERRORS = 3
log = logging.getLogger(__name__)


def _described(error: BaseException) -> str:
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_filename == __file__:
        trace = trace.tb_next
    place = f" ({trace.tb_frame.f_code.co_filename}:{trace.tb_lineno})" if trace else ""
    return printable(f"{type(error).__name__}: {error}{place}")


class Guarded(ScopeRule):
    """Rejects the URL if the rule raises, or gives an answer such as "reject", which would count as true."""

    def __init__(self, rule: ScopeRule, name: str) -> None:
        self._rule, self.name, self.settings = rule, name, rule.settings
        self._errors = 0

    def decide(self, url: str, hops: str) -> bool | None:
        try:
            return self._ask(url, hops)
        except (Exception, SystemExit) as error:
            self._errors += 1
            if self._errors <= _SHOWN_ERRORS:
                log.error("the scope rule %s failed on %s, and so rejects it: %s", self.name, url, _described(error))
            return False

    def explain(self, url: str, hops: str) -> str:
        try:
            self._ask(url, hops)
            return printable(str(self._rule.explain(url, hops)))
        except (Exception, SystemExit) as error:
            return f"the rule failed with {_described(error)}"

    def _ask(self, url: str, hops: str) -> bool | None:
        opinion: object = self._rule.decide(url, hops)
        if opinion is None or isinstance(opinion, bool):
            return opinion
        raise TypeError(f"decide must return True, False or None, not a {type(opinion).__name__}")
