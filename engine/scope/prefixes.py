"""The URL prefixes that a crawl stays under."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from typing import Any

from toecrawl.engine.scope.seed_index import ListedSeeds
from toecrawl.engine.web.urls import host_of, is_address, parse_seed, split_origin, split_url, surt_host

_INDEX_PAGE = re.compile(r"/(?:(?:index|default|home)\.\w+)?", re.IGNORECASE)
_SURT = re.compile(r"(?:https?://)?(\((?:[a-z0-9_,.:\[\]-]*)(?:\)(?:/[!-~]*)?)?)", re.IGNORECASE)
_LOOKS_LIKE_A_SURT = re.compile(r"(?:\w+://)?\(")
_HAS_PATH = re.compile(r"(?:(?:\w+:)?//)?+[^/]+/")


def _authority(origin: str) -> str:
    return origin.partition("://")[2]


def _folder(target: str) -> str:
    return target.partition("?")[0].rpartition("/")[0] + "/"


def folder_prefix(url: str) -> str:
    origin, target = split_url(url)
    return origin + _folder(target)


def www_twin(url: str) -> str:
    """The URL with `www.` taken off its host, or put on."""
    scheme, mark, rest = url.partition("://")
    return scheme + mark + (rest[4:] if rest.startswith("www.") else "www." + rest)


def redirect_prefix(source: str, destination: str) -> str | None:
    """The prefix that a redirecting seed adds to the scope, if any. It is never a whole site for one page's sake."""
    old_origin, old_target = split_url(source)
    origin, target = split_url(destination)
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


def surt(url: str) -> str:
    """The URL in Heritrix's SURT form, without its scheme: `http://www.a.org:81/X` is `(org,a,www,:81)/x`."""
    origin, target = split_url(url)
    _, host, port = split_origin(origin)
    return f"({surt_host(host)}{':' if port else ''}{port}){target.lower()}"


def literal_surt(text: str) -> str:
    """A SURT prefix as Heritrix's users write it. Raises ValueError with the reason."""
    if not (match := _SURT.fullmatch(text)):
        raise ValueError("not a SURT prefix in ASCII, such as http://(org,example,")
    return match[1].lower()


def implied_surts(url: str, has_path: bool) -> list[str]:
    """The SURT prefixes that a URL implies, as in Heritrix: its folder, or without a path its host and subdomains."""
    if has_path:
        return [surt(folder_prefix(url))]
    _, host, port = split_origin(split_url(url)[0])
    if port:
        return [surt(url).partition(")")[0] + ")"]
    return [f"({host})", f"({host}:"] if is_address(host) else [f"({surt_host(host)}"]


def _plain_url(text: str) -> str:
    if not re.fullmatch(r"[\w.:\[\]][\w.:\[\]-]*", host_of(url := parse_seed(text))):
        raise ValueError("not a valid host name")
    return url


def written_surts(text: str, parse: Callable[[str], str] = _plain_url) -> list[str]:
    """The SURT prefixes that a prefix, host or URL stands for, as after the sign of a `+` line. Raises ValueError."""
    if _LOOKS_LIKE_A_SURT.match(text):
        return [literal_surt(text)]
    return implied_surts(parse(text), has_path=bool(_HAS_PATH.match(text)))


class SurtSet:
    """SURT prefixes. They are kept sorted and without those that another covers, so one search finds the match."""

    def __init__(self, prefixes: Iterable[str] = ()) -> None:
        self.prefixes: list[str] = []
        for prefix in sorted(prefixes):
            if not (self.prefixes and prefix.startswith(self.prefixes[-1])):
                self.prefixes.append(prefix)

    def __bool__(self) -> bool:
        return bool(self.prefixes)

    def match(self, url: str) -> str | None:
        form = surt(url)
        index = bisect_right(self.prefixes, form)
        return self.prefixes[index - 1] if index and form.startswith(self.prefixes[index - 1]) else None

    def reaches(self, origin: str) -> bool:
        site = surt(origin + "/")
        index = bisect_right(self.prefixes, site)
        return bool(self.match(origin + "/")) or any(each.startswith(site) for each in self.prefixes[index : index + 1])


class SeedRedirects:
    """The folders that seeds have redirected to. They are looked up in a durable map, since there may be a million."""

    def __init__(self, state: MutableMapping[str, Any]) -> None:
        self._state = state

    def add(self, prefix: str, seed: str) -> None:
        if _authority(prefix) != _authority(folder_prefix(seed)):
            self._state[_authority(prefix)] = seed
            self._state[_authority(split_url(prefix)[0])] = seed

    def seed_of_site(self, origin: str) -> str | None:
        seed: str | None = self._state.get(_authority(origin))
        return seed

    def seeds_covering(self, url: str) -> Iterator[str]:
        """The seeds that have redirected to a folder that holds this URL."""
        origin, target = split_url(url)
        if self.seed_of_site(origin):
            path, end = target.partition("?")[0], 0
            while end := path.find("/", end) + 1:
                if seed := self._state.get(_authority(origin) + path[:end]):
                    yield seed


class PrefixSet:
    """A set of URL prefixes, with http and https taken as the same. `url in prefixes` asks whether one covers it."""

    def __init__(self, surts: Iterable[str] = (), seeds: ListedSeeds | None = None) -> None:
        self.everything = False
        self.redirects: SeedRedirects | None = None
        """Where seeds have redirected. Such a folder counts for as long as its seed is under a prefix."""
        self._seeds = seeds if seeds and seeds.count else None
        self._surts = SurtSet(surts) or None
        self._paths: dict[str, set[str]] = {}
        self._lengths: dict[str, tuple[int, ...]] = {}

    def reaches(self, origin: str, by_surts: bool = True) -> bool:
        """Whether a prefix other than `*` covers any part of this site."""
        if _authority(origin) in self._paths or (self._seeds is not None and self._seeds.has_site(_authority(origin))):
            return True
        if self.redirects and (seed := self.redirects.seed_of_site(origin)) and self._covers(seed):
            return True
        return self._surts is not None and by_surts and self._surts.reaches(origin)

    def add(self, prefix: str) -> None:
        if prefix == "*":
            self.everything = True
            return
        origin, path = split_url(parse_seed(prefix))
        authority = _authority(origin)
        self._paths.setdefault(authority, set()).add(path)
        if len(path) not in (lengths := self._lengths.get(authority, ())):
            self._lengths[authority] = (*lengths, len(path))

    def __contains__(self, url: str) -> bool:
        return self._covers(url) or self._is_redirected_to(url)

    def has_in_a_folder(self, url: str) -> bool:
        """Like `in`, but SURT prefixes do not count, since they say exactly which hosts they mean."""
        return self._covers(url, by_surts=False) or self._is_redirected_to(url)

    def _is_redirected_to(self, url: str) -> bool:
        return bool(self.redirects and any(map(self._covers, self.redirects.seeds_covering(url))))

    def _covers(self, url: str, by_surts: bool = True) -> bool:
        if self.everything or (self._surts is not None and by_surts and self._surts.match(url)):
            return True
        if self._seeds is not None and self._seeds.covers(url):
            return True
        origin, target = split_url(url)
        authority = _authority(origin)
        for length in self._lengths.get(authority, ()):  # noqa: SIM110 - every link comes here, and any() costs more
            if target[:length] in self._paths[authority]:
                return True
        return False
