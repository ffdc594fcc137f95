"""The UserPattern: a regular expression of the job's, which runs in linear time or under a deadline."""

import contextlib
import logging
import re
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cached_property

from toecrawl.engine.patterns.cost import cheap_length
from toecrawl.engine.patterns.deadline import LOOP_SECONDS, within
from toecrawl.engine.patterns.syntax import parse
from toecrawl.engine.patterns.translation import translate
from toecrawl.engine.storage.staging import current_staged
from toecrawl.engine.util.text import printable
from toecrawl.engine.warnings import StandingWarning, stage_warning

_SHORT_SECONDS = 0.0003
_SECONDS_A_CHARACTER = 1e-7
_RATIONED_FOR = 1.0
_LONG_TEXT = 50_000
_SHOWN_CHARACTERS = 200
_noted: ContextVar[dict[str, StandingWarning]] = ContextVar("noted")
log = logging.getLogger(__name__)


@contextlib.contextmanager
def noting_timeouts() -> Iterator[dict[str, StandingWarning]]:
    """Collect the warnings of patterns that run out of time, one for each, in place of raising them."""
    noted: dict[str, StandingWarning] = {}
    token = _noted.set(noted)
    try:
        yield noted
    finally:
        _noted.reset(token)


class UserPattern:
    """A pattern in the syntax of `re`, for use in any thread.

    `re` cannot be interrupted, so it gets only the texts on which it is sure to be quick. The others go to the `regex`
    package, under a deadline. `setting` and `outcome` are for the warning: where the job has the pattern, and what
    happens to a URL on which it runs out of time. `extended` reads it in the `regex` package's own, wider syntax.
    """

    _rationed_until = 0.0
    """Until then, the patterns that have run out of time get very little, so that many such URLs cannot add up."""

    def __init__(
        self, pattern: str, setting: str, outcome: str, *, flags: int = 0, whole: bool = False, extended: bool = False
    ) -> None:
        self.pattern, self.setting, self._outcome = pattern, setting, outcome
        self._flags, self._whole, self._extended = flags, whole, extended
        compiled = re.compile(pattern, flags)
        self._plain_match = compiled.fullmatch if whole else compiled.search
        self._cheap_length = -1
        if not extended:
            with contextlib.suppress(RecursionError):
                self._cheap_length = cheap_length(parse(pattern, flags), len(pattern), whole)
        self._has_timed_out = self._has_logged = False
        if len(pattern) > _SHOWN_CHARACTERS and self._cheap_length < _LONG_TEXT:
            _ = self._timed_match  # a long one takes too long to compile for it to be done in mid-crawl

    def test(self, text: str, url: str = "") -> bool | None:
        """Whether the pattern matches. If it runs out of time, warn of that with `url` as example, and return None."""
        if len(text) <= self._cheap_length:
            return self._plain_match(text) is not None
        try:
            return self._test_in_time(text)
        except TimeoutError:
            self._warn(url)
            return None

    @cached_property
    def _timed_match(self) -> Callable[..., object] | None:
        """None for a pattern that is too large or too deeply nested to be compiled."""
        import regex  # most crawls never need it

        try:
            if self._extended:
                compiled = regex.compile(self.pattern, self._flags)
            else:
                compiled = regex.compile(translate(parse(self.pattern, self._flags)), regex.VERSION1)
        except (ValueError, RecursionError, regex.error):
            return None
        return compiled.fullmatch if self._whole else compiled.search

    def _test_in_time(self, text: str) -> bool:
        match = self._timed_match
        if match is None:
            raise TimeoutError
        is_rationed = self._has_timed_out and time.monotonic() < UserPattern._rationed_until
        seconds = (_SHORT_SECONDS if is_rationed else LOOP_SECONDS) + _SECONDS_A_CHARACTER * len(text)
        lets_threads_run = len(text) > _LONG_TEXT
        try:
            found = within(seconds, lambda timeout: match(text, concurrent=lets_threads_run, timeout=timeout))
        except TimeoutError:
            if not is_rationed:
                self._has_timed_out = True
                UserPattern._rationed_until = time.monotonic() + _RATIONED_FOR
            raise
        return found is not None

    def _warn(self, url: str) -> None:
        shown = self.pattern if len(self.pattern) <= _SHOWN_CHARACTERS else self.pattern[:_SHOWN_CHARACTERS] + "..."
        message = f"the pattern '{shown}' ran out of time, so {self._outcome}. Simplify it"
        warning = StandingWarning(self.setting, printable(message), printable(url))
        if (noted := _noted.get(None)) is not None:
            noted.setdefault(f"{self.setting} {shown}", warning)
        elif current_staged.get(None):
            stage_warning(self.setting, printable(shown), message, url)
        elif not self._has_logged:
            self._has_logged = True
            log.warning("%s", warning)
