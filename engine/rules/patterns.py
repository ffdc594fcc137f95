"""Rules made of regular expressions."""

import re
from collections.abc import Sequence
from typing import Annotated, Any
from urllib.parse import unquote

from pydantic import AfterValidator

from toecrawl.engine.fields import Pattern
from toecrawl.engine.rules.rule import Decision, HopRule, MatchingRule


def _not_empty(patterns: list[str]) -> list[str]:
    if not patterns:
        raise ValueError("must hold at least one regular expression")
    return patterns


class PatternRule(MatchingRule):
    class Settings(MatchingRule.Settings):
        decision: Decision
        patterns: Annotated[list[Pattern], AfterValidator(_not_empty)]
        whole: bool = False
        all: bool = False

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
        if self.settings.all:
            return self.wanted if all(test(text) for test in self._tests) else None
        for test in self._tests:
            if match := test(text):
                return match.re.pattern
        return None


class Regex(PatternRule):
    """Patterns are also tried on the URL with its escapes decoded, so that they can be written in Chinese."""

    name = "regex"

    def matches(self, url: str, hops: str) -> bool:
        return self._match(url) is not None

    def explain(self, url: str, hops: str) -> str:
        if (pattern := self._match(url)) is None:
            return self.explain_for("it")
        return f"it matches {pattern or repr(pattern)}"

    def _match(self, url: str) -> str | None:
        pattern = self.found_in(url)
        return self.found_in(unquote(url)) if pattern is None and "%" in url else pattern


class Exclude(Regex):
    name = "exclude"

    def __init__(self, patterns: Sequence[str]) -> None:
        self.settings = self.Settings.model_construct(decision="reject", patterns=list(patterns))
        super().__init__()


class HopPath(PatternRule, HopRule):
    name = "hop_path"

    def matches(self, url: str, hops: str) -> bool:
        return self.found_in(hops) is not None

    def explain(self, url: str, hops: str) -> str:
        return self.explain_for(f"its hop path {hops}")
