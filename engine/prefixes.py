"""The URL prefixes that a crawl stays under."""

import re

from toecrawl.engine.urls import parse_seed, split_origin, split_url

_INDEX_PAGE = re.compile(r"/(?:(?:index|default|home)\.\w+)?", re.IGNORECASE)


def _authority(origin: str) -> str:
    return origin.partition("://")[2]


def _folder(target: str) -> str:
    return target.partition("?")[0].rpartition("/")[0] + "/"


def folder_prefix(url: str) -> str:
    origin, target = split_url(url)
    return origin + _folder(target)


def redirect_prefix(source: str, destination: str) -> str | None:
    """What a seed that redirects adds to the scope: its new home, but never all of a site for the sake of one page."""
    (old_origin, old_target), (origin, target) = split_url(source), split_url(destination)
    old_host, host = (split_origin(each)[1].removeprefix("www.") for each in (old_origin, origin))
    path = target.partition("?")[0]
    if old_host == host and path.startswith(_folder(old_target)):
        return origin + _folder(old_target)
    if _folder(path) != "/":
        return origin + _folder(path)
    if not _INDEX_PAGE.fullmatch(path):
        return origin + path + "/"
    # A deep page that is sent to its own site's front page has only gone missing.
    return None if old_host == host else origin + "/"


class PrefixSet:
    """Prefixes, with http and https taken as the same."""

    def __init__(self) -> None:
        self._everything = False
        self._paths: dict[str, set[str]] = {}
        self._lengths: dict[str, tuple[int, ...]] = {}

    def add(self, prefix: str) -> None:
        if prefix == "*":
            self._everything = True
            return
        origin, path = split_url(parse_seed(prefix))
        authority = _authority(origin)
        self._paths.setdefault(authority, set()).add(path)
        if len(path) not in (lengths := self._lengths.get(authority, ())):
            self._lengths[authority] = (*lengths, len(path))

    def __contains__(self, url: str) -> bool:
        if self._everything:
            return True
        origin, target = split_url(url)
        authority = _authority(origin)
        return any(target[:length] in self._paths[authority] for length in self._lengths.get(authority, ()))
