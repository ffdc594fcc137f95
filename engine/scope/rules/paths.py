"""Rules about the shape of a URL."""

import re
from typing import Annotated, Any
from urllib.parse import unquote

from pydantic import Field

from toecrawl.engine.dropped import MAX_URL_LENGTH, REASONS, TOO_LONG
from toecrawl.engine.order.types import NOT_BOOLEAN, Count
from toecrawl.engine.scope.rules.base import ScopeRule
from toecrawl.engine.web.urls import split_url

MAX_NESTED_QUERIES = 4
_FOLDERS_LOOKED_AT = 100
_MORE_FOR_NUMBERS = 3
_QUERY_START = re.compile(r"(?:\?|%(?:25)*+3F)[\w.-]++(?:=|%(?:25)*+3D)", re.IGNORECASE)


def _path(url: str) -> str:
    return split_url(url)[1].partition("?")[0]


def _nests_queries(url: str) -> bool:
    """Whether URLs nest in the query. A list of URLs has as many queries, but escaped alike and parted by `&`."""
    if "%2525" in url:
        return len({start.count("25") for start in _QUERY_START.findall(url)}) >= MAX_NESTED_QUERIES
    return url.count("?") > MAX_NESTED_QUERIES and any(
        len(_QUERY_START.findall(field)) > MAX_NESTED_QUERIES for field in url.split("&")
    )


class SkipSuffixes(ScopeRule):
    name = "skip_suffixes"

    class Settings(ScopeRule.Settings):
        suffixes: tuple[str, ...]

    def decide(self, url: str, hops: str) -> bool | None:
        return False if unquote(_path(url).partition(";")[0]).lower().endswith(self.settings.suffixes) else None

    def explain(self, url: str, hops: str) -> str:
        return f"its path ends in one of {', '.join(self.settings.suffixes)}"


class PathDepth(ScopeRule):
    """Rejects a path that is too deep."""

    name = "path_depth"

    class Settings(ScopeRule.Settings):
        limit: Count = 20
        """How many slashes a path may have."""

    def decide(self, url: str, hops: str) -> bool | None:
        return False if _path(url).count("/") > self.settings.limit else None

    def explain(self, url: str, hops: str) -> str:
        return f"its path has more than {self.settings.limit} slashes"


class RepeatedSegments(ScopeRule):
    """Rejects `/x/x/x/` and `/a/b/a/b/a/b/`, the marks of a relative link that leads ever deeper.

    Also a return address that wraps itself again and again: `/login?next=/join?next=/login?next=...`.
    """

    name = "repeated_segments"

    class Settings(ScopeRule.Settings):
        limit: Annotated[int, Field(ge=1, lt=_FOLDERS_LOOKED_AT), NOT_BOOLEAN] = 2
        """How many times in a row the same folders may come."""
        as_heritrix: bool = False
        """`true` counts numbers like words, and ignores the query."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._limit: int = self.settings.limit
        self._is_plain: bool = self.settings.as_heritrix
        # Numbers repeat in honest paths: /11/11/11/ is a date, and /00/00/00/ an avatar's folder.
        self._number_limit = self._limit + (0 if self._is_plain else _MORE_FOR_NUMBERS)

    def decide(self, url: str, hops: str) -> bool | None:
        if "?" in url and not self._is_plain and _nests_queries(url):
            return False
        limit = self._limit
        if url.count("/") <= 3 + limit:
            return None
        folders = url.partition("?")[0].split("/")[3:-1][-_FOLDERS_LOOKED_AT:]
        if len(folders) - len(set(folders)) < limit:
            return None
        for width in range(1, len(folders) // (limit + 1) + 1):
            run = 0
            for folder, earlier in zip(folders[width:], folders, strict=False):
                run = run + 1 if folder == earlier else 0
                if run >= width * (self._number_limit if folder.isdigit() else limit):
                    return False
        return None

    def explain(self, url: str, hops: str) -> str:
        if not self._is_plain and _nests_queries(url):
            return "its query wraps one URL in another again and again"
        return "its path repeats the same folders"


class MaxLength(ScopeRule):
    name = TOO_LONG
    _explanation = REASONS[TOO_LONG].meaning

    def decide(self, url: str, hops: str) -> bool | None:
        return False if len(url) > MAX_URL_LENGTH else None
