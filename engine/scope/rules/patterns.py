"""Rules made of regular expressions."""

import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Any
from urllib.parse import unquote

from toecrawl.engine.order.types import Pattern, requiring
from toecrawl.engine.scope.rules.base import Decision, HopRule, MatchingRule


class PatternRule(MatchingRule):
    class Settings(MatchingRule.Settings):
        decision: Decision
        """The rule's opinion on what it matches."""
        patterns: Annotated[list[Pattern], requiring(len, "must hold at least one regular expression")]
        """The rule matches if one of these is found."""
        whole: bool = False
        """`true` makes a pattern match only from start to end."""
        all: bool = False
        """`true` needs every pattern to match."""

    flags = re.NOFLAG

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        compiled = [re.compile(pattern, self.flags) for pattern in self.settings.patterns]
        self._tests = [each.fullmatch if self.settings.whole else each.search for each in compiled]

    @property
    def wanted(self) -> str:
        return (" and " if self.settings.all else " or ").join(self.settings.patterns)

    def explain_for(self, subject: str) -> str:
        return f"{subject} {'does not match' if self.settings.negate else 'matches'} {self.wanted}"

    def found_in(self, text: str) -> str | None:
        """The pattern that matches, or all of them if all must."""
        return self._found(test(text) for test in self._tests)

    def _found(self, matches: Iterable[re.Match[str] | None]) -> str | None:
        if self.settings.all:
            return self.wanted if all(matches) else None
        first = next(filter(None, matches), None)
        return first.re.pattern if first else None


class Regex(PatternRule):
    """Matches the URL, as written or with its escapes decoded, so that patterns can be written in Chinese."""

    name = "regex"

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        # As in Heritrix, a whole `.*=http://.*` must not match `?u=http%3A%2F%2F`.
        self._decodes = [not (self.settings.whole and pattern.isascii()) for pattern in self.settings.patterns]

    def matches(self, url: str, hops: str) -> bool:
        return self._match(url) is not None

    def explain(self, url: str, hops: str) -> str:
        if (pattern := self._match(url)) is None:
            return self.explain_for("it")
        return f"it matches {pattern or repr(pattern)}"

    def _match(self, url: str) -> str | None:
        if (pattern := self.found_in(url)) is not None or "%" not in url:
            return pattern
        decoded = unquote(url)
        return self._found(
            test(decoded if decodes else url) for test, decodes in zip(self._tests, self._decodes, strict=True)
        )


class Exclude(Regex):
    name = "exclude"

    def __init__(self, patterns: Sequence[str]) -> None:
        self.settings = self.Settings.model_construct(decision="reject", patterns=list(patterns))
        super().__init__()


class HopPath(PatternRule, HopRule):
    """Matches the hop path from the seed, such as `LLE`."""

    name = "hop_path"

    def matches(self, url: str, hops: str) -> bool:
        return self.found_in(hops) is not None

    def explain(self, url: str, hops: str) -> str:
        return self.explain_for(f"its hop path {hops}")
