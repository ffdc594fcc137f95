"""Tells which matches were there before monitoring began, and so are only counted."""

from datetime import UTC, datetime
from typing import Any

import msgspec

WEEK = 7 * 86400
_ANY_TIME_ZONE = 2 * 86400  # a post's date may have neither a time nor a zone


def is_older(date: Any, moment: float) -> bool | None:
    """Whether a post's date is surely before that moment. None if it is no date."""
    try:
        written = datetime.fromisoformat(date)
    except (TypeError, ValueError):
        return None
    return written.replace(tzinfo=written.tzinfo or UTC).timestamp() < moment - _ANY_TIME_ZONE


class Baseline(msgspec.Struct):
    began: float
    quiet_pass: int = 1
    """The first pass that read a page."""
    complete_pass: int = 0
    """The first pass that read all pages. Until then, a match that is new to the crawl may be an old post."""

    def covers(self, match: dict[str, Any]) -> bool:
        if match["pass"] <= self.quiet_pass or match.get("baseline"):
            return True
        if 0 < self.complete_pass < match["pass"] or match.get("change") == "edited":
            return False
        return bool(is_older(match.get("date"), self.began))

    def pass_ended(self, number: int, complete: bool, pages_read: int) -> None:
        if not pages_read and number == self.quiet_pass:
            self.quiet_pass += 1
        elif pages_read and complete:
            self.complete_pass = self.complete_pass or number
