"""What a scope rule is."""

from typing import Literal

from toecrawl.engine.order.plugin import Configurable

Decision = Literal["accept", "reject"]


class ScopeRule(Configurable):
    """One of the rules under `scope.rules`, of which the last with an opinion wins."""

    name = ""
    """The rule's name in scope.log and `toecrawl why`."""
    _explanation = "the rule says so"

    def decide(self, url: str, hops: str) -> bool | None:
        """True accepts, False rejects, and None has no opinion. It runs for every new link, at times in a thread."""
        raise NotImplementedError

    def explain(self, url: str, hops: str) -> str:
        """The rule's opinion on this URL, in words."""
        return self._explanation


class HopRule(ScopeRule):
    """A rule that looks only at the hop path, so it is asked once for each distinct path."""


class MatchingRule(ScopeRule):
    """A rule that gives its `decision` on what matches or, if negated, on what does not."""

    class Settings(ScopeRule.Settings):
        decision: Decision = "accept"
        """The rule's opinion on what it matches."""
        negate: bool = False
        """`true` gives the decision on all that it does not match."""

    def matches(self, url: str, hops: str) -> bool:
        raise NotImplementedError

    def decide(self, url: str, hops: str) -> bool | None:
        return self.opinion(self.matches(url, hops))

    def opinion(self, matches: bool) -> bool | None:
        return self.settings.decision == "accept" if matches != self.settings.negate else None
