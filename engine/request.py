"""What a link or a further exchange sends, where that is more than a plain GET."""

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
REQUEST_NOTE = "request:"
"""Begins the annotation, such as `request:POST`, of an exchange that is no plain GET."""
IDENTITY_MARK = "toecrawl-request="
_IDENTITY = re.compile(rf"[?&]{IDENTITY_MARK}([A-Z]+)-[0-9a-f]{{24}}$")
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CRAWLS_HEADERS = {"connection", "content-length", "expect", "host", "te", "transfer-encoding", "upgrade", "user-agent"}


@dataclass(frozen=True)
class Request:
    """Raises ValueError for what cannot be sent. A header's value may be a Secret."""

    method: str
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"the method {self.method!r} is not one of {', '.join(METHODS)}")
        if not isinstance(self.body, bytes):
            raise TypeError(f"a request's body must be bytes, not {type(self.body).__name__}")
        for name, value in self.headers.items():
            if not (_TOKEN.fullmatch(name) and isinstance(value, str) and value.isprintable()):
                raise ValueError(f"the header {name!r} must have a plain name, and one line of text for a value")
            if name.lower() in _CRAWLS_HEADERS or name.lower().startswith("proxy-"):
                raise ValueError(f"the header {name} is set by the crawl")

    def identity(self, url: str) -> str:
        """The URL with a digest of the request, so that neither stands in for the other in the history or as seen."""
        headers = sorted((name.lower(), str(value)) for name, value in self.headers.items())
        digest = hashlib.sha256(repr(headers).encode() + self.body).hexdigest()[:24]
        return f"{url}{'&' if '?' in url else '?'}{IDENTITY_MARK}{self.method}-{digest}"


def split_identity(url: str) -> tuple[str, str]:
    """The URL and the method that an identity stands for. Any other URL comes back with no method."""
    found = _IDENTITY.search(url) if IDENTITY_MARK in url else None
    return (url[: found.start()], found[1]) if found else (url, "")


class Progress(Protocol):
    @property
    def is_held_up(self) -> bool:
        """Whether the fetch is waiting for politeness."""


@dataclass(eq=False)
class Resource:
    """A request that a page makes in the browser."""

    url: str
    request: Request | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The browser's own headers, such as Origin. Unlike the script's, they do not make it another request."""
    hop: str = "E"
    max_seconds: float | None = None
    """When its response is cut, if that is one that never ends."""
    is_fresh: bool = False
    """Whether it is fetched even if the pass has it."""
    progress: Progress | None = None
    """Set once it is being fetched."""
    bandwidth_wait: Callable[[], float] = float
    """The seconds for which a bandwidth cap is holding its download."""

    @property
    def history_url(self) -> str:
        return self.request.identity(self.url) if self.request else self.url

    @property
    def is_shared(self) -> bool:
        """Whether one answer serves every page that asks."""
        return self.request is None or self.request.method in ("GET", "OPTIONS")
