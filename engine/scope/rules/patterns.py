"""Rules made of regular expressions."""

import re
from collections.abc import Sequence
from typing import Annotated, Any
from urllib.parse import unquote

from toecrawl.engine.order.types import Pattern, requiring
from toecrawl.engine.patterns.user_pattern import UserPattern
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
    _setting = "scope.rules"
    _outcome = "its rule has no opinion on such URLs"

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._patterns = [
            UserPattern(pattern, self._setting, self._outcome, flags=self.flags, whole=self.settings.whole)
            for pattern in self.settings.patterns
        ]
        # Read once, since a rule is asked about every new link.
        self._is_one_enough = not self.settings.all
        self._opinions = {True: self.opinion(True), False: self.opinion(False), None: None}

    @property
    def wanted(self) -> str:
        return (" and " if self.settings.all else " or ").join(self.settings.patterns)

    def explain_for(self, subject: str) -> str:
        return f"{subject} {'does not match' if self.settings.negate else 'matches'} {self.wanted}"

    def opinion_on(self, text: str) -> bool | None:
        return self._opinions[self._test(text)]

    def _test(self, text: str, url: str = "") -> bool | None:
        """Whether any pattern matches, or all if all must. None if that hangs on one that ran out of time.

        `text` may be `url` with its escapes decoded.
        """
        decisive = self._is_one_enough
        combined: bool | None = not decisive
        for pattern in self._patterns:
            result = pattern.test(text if text is url else self._form_for(pattern, text, url), url)
            if result is decisive:
                return decisive
            if result is None:
                combined = None
        return combined

    def _form_for(self, pattern: UserPattern, text: str, url: str) -> str:
        # As in Heritrix, a whole `.*=http://.*` must not match `?u=http%3A%2F%2F`.
        return url if url and self.settings.whole and pattern.pattern.isascii() else text


class Regex(PatternRule):
    """Matches the URL, as written or with its escapes decoded, so that patterns can be written in Chinese."""

    name = "regex"

    def decide(self, url: str, hops: str) -> bool | None:
        found = self._test(url, url)
        if not found and "%" in url:
            found_decoded = self._test(unquote(url), url)
            found = found if found_decoded is False else found_decoded
        return self._opinions[found]

    def explain(self, url: str, hops: str) -> str:
        if self.settings.negate or self.settings.all:
            return self.explain_for("it")
        for text in (url, unquote(url)):
            for pattern in self._patterns:
                if pattern.test(self._form_for(pattern, text, url), url):
                    return f"it matches {pattern.pattern or repr(pattern.pattern)}"
        return self.explain_for("it")


class Exclude(Regex):
    name = "exclude"
    _setting = "scope.exclude"
    _outcome = "it does not exclude such URLs"

    def __init__(self, patterns: Sequence[str]) -> None:
        self.settings = self.Settings.model_construct(decision="reject", patterns=list(patterns))
        super().__init__()


class HopPath(PatternRule, HopRule):
    """Matches the hop path from the seed, such as `LLE`."""

    name = "hop_path"

    def decide(self, url: str, hops: str) -> bool | None:
        return self.opinion_on(hops)

    def explain(self, url: str, hops: str) -> str:
        return self.explain_for(f"its hop path {hops}")
