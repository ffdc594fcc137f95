"""What the history stores for one URL."""

from typing import Literal, NamedTuple

import msgspec


class FullCapture(msgspec.Struct, array_like=True):
    """A response record in the archive."""

    url: str
    date: str
    record_id: str
    payload_digest: str
    size: int
    file: str = ""
    """The WARC file's path in the crawl folder, as it is named once closed. Empty if that is not known."""
    offset: int = 0
    is_chunked: bool = False


class UrlHistory(msgspec.Struct, array_like=True):
    version: int
    capture: FullCapture
    etag: str
    last_modified: str
    holds_links: bool
    changed_at: float
    """When the payload was last found to have changed."""


class Holding(UrlHistory, array_like=True):
    """In a crawl with a browser: the response of any status that a pass has for a URL."""

    pass_number: int = 0
    status: int = 0
    redirect: str = ""
    is_resource: bool = False
    """Whether a page in the browser asked for it."""
    is_hidden: bool = False
    """Whether most processors have yet to see it."""


class Revisit(NamedTuple):
    """Marks a response that is not stored again, since the earlier capture `of` has its payload."""

    kind: Literal["notModified", "digest"]
    of: FullCapture
