"""Errors that are shown to the user as a message, without a traceback."""

Key = tuple[str | int, ...]


class JobError(Exception):
    """The job, or the way it was started, is wrong. `key` locates the setting, as in `("scope", "exclude", 0)`."""

    def __init__(self, message: str, key: Key = ()) -> None:
        super().__init__(message)
        self.key = key


class CrawlError(Exception):
    """The crawl cannot go on: its folder is in use or damaged, or a write failed."""


class WrongState(Exception):
    """The action is impossible in the crawl's present state."""


class Unavailable(Exception):
    """A server that the crawl needs cannot be reached. The crawl pauses with this as its reason, and tries again."""
