"""Errors that are shown to the user as a message, without a traceback."""

import shlex
from pathlib import Path

Key = tuple[str | int, ...]
_ADVICE = "; to make the folder usable, run: toecrawl repair "


class JobError(Exception):
    """The job, or the way it was started, is wrong. `key` locates the setting, as in `("scope", "exclude", 0)`."""

    def __init__(self, message: str, key: Key = ()) -> None:
        super().__init__(message)
        self.key = key


class CrawlError(Exception):
    """The crawl cannot go on: its folder is in use or damaged, or a write failed."""


class Damaged(CrawlError):
    """A crawl folder has lost or spoiled files, and needs `toecrawl repair`."""

    @classmethod
    def at(cls, folder: Path, cause: str) -> "Damaged":
        return cls(f"{cause}{_ADVICE}{shlex.quote(str(folder))}")

    @classmethod
    def within(cls, path: Path, cause: str) -> "Damaged":
        """Like `at`, for a path under a crawl folder's `state/`."""
        return cls.at(next((each.parent for each in path.parents if each.name == "state"), Path("DIR")), cause)

    @property
    def cause(self) -> str:
        return str(self).partition(_ADVICE)[0]


class WrongState(Exception):
    """The action is impossible in the crawl's present state."""


class Unavailable(Exception):
    """A server that the crawl needs cannot be reached. The crawl pauses with this as its reason, and tries again."""
