"""Rules about what only the response can tell."""

import re
from collections.abc import Mapping, Sequence
from contextvars import Context, copy_context
from dataclasses import dataclass, field

from toecrawl.engine.order.units import Size
from toecrawl.engine.scope.rules.base import ScopeRule
from toecrawl.engine.scope.rules.patterns import PatternRule


class ResponseRule(ScopeRule):
    """A rule that judges a response, and has no opinion on a link."""

    def decide(self, url: str, hops: str) -> bool | None:
        return None

    def judge(self, headers: Mapping[str, str], size: int) -> bool | None:
        """The rule's opinion on a response, as in `decide`. `size` is the least that the body will have."""
        raise NotImplementedError


class ContentType(ResponseRule, PatternRule):
    """Matches a 2xx response's Content-Type header, in any letter case. A rejected download is broken off."""

    name = "content_type"
    flags = re.IGNORECASE

    def judge(self, headers: Mapping[str, str], size: int) -> bool | None:
        return self.opinion_on(headers.get("Content-Type", ""))

    def explain(self, url: str, hops: str) -> str:
        return self.explain_for("the type of its response")


class MaxSize(ResponseRule):
    """Rejects a 2xx response that is too large, and breaks off its download."""

    name = "max_size"

    class Settings(ResponseRule.Settings):
        limit: Size
        """The largest body, as it is sent."""

    def judge(self, headers: Mapping[str, str], size: int) -> bool | None:
        return False if size > self.settings.limit else None

    def explain(self, url: str, hops: str) -> str:
        return f"its response was larger than {self.settings.limit:,} bytes"


@dataclass
class RuledOut(Exception):
    rule: str


@dataclass
class ResponseWatch:
    """A callback for each part of a response that arrives. It raises RuledOut to break off the download."""

    last_first: Sequence[ResponseRule]
    _context: Context = field(default_factory=copy_context)
    """The fetch's own, so that a warning is staged with its URI. A connection calls in that of its first fetch."""

    def __call__(self, status: int, headers: Mapping[str, str], size: int) -> None:
        if not 200 <= status < 300:  # the type and size of a redirect or an error say nothing of the document
            return
        for rule in self.last_first:
            if (accepted := self._context.run(rule.judge, headers, size)) is not None:
                if not accepted:
                    raise RuledOut(rule.name)
                return
