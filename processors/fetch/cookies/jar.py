"""The cookies of one site: a registered domain or an IP address (RFC 6265)."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Self

from toecrawl.engine.web.urls import split_origin, split_url
from toecrawl.processors.fetch.cookies.set_cookie import Cookie, parse_set_cookie

MAX_COOKIES = 180
# Common servers refuse a header line of more than 8 KiB.
MAX_HEADER_BYTES = 8000
_OBJECT_BYTES = 400


class SiteCookies:
    """A jar of at most `MAX_COOKIES` cookies. Cookies without an expiry last as long as the store does."""

    __slots__ = ("_cookies",)

    def __init__(self, cookies: Iterable[Cookie] = ()) -> None:
        # Oldest first: a replaced cookie keeps its place, as it keeps its creation time in the RFC.
        self._cookies: dict[tuple[str, str, str], Cookie] = {}
        for cookie in cookies:
            self.add(cookie)

    def __iter__(self) -> Iterator[Cookie]:
        return iter(self._cookies.values())

    @property
    def size(self) -> int:
        """Roughly the memory that the cookies take."""
        return sum(_OBJECT_BYTES + len(c.name) + len(c.value) + len(c.domain) + len(c.path) for c in self)

    def store(self, url: str, set_cookie_values: Iterable[bytes], now: float) -> bool:
        """Apply a response's Set-Cookie headers. Returns whether `dump` would now give something else."""
        headers = list(set_cookie_values)
        if not headers:
            return False
        _, host, path = _split(url)
        before = list(self._cookies.values())
        self._cookies = {key: cookie for key, cookie in self._cookies.items() if not cookie.is_expired(now)}
        for header in headers:
            if cookie := parse_set_cookie(header, host, path, now):
                if cookie.is_expired(now):
                    self._cookies.pop(_key(cookie), None)
                else:
                    self.add(cookie)
        return list(self._cookies.values()) != before

    def header_for(self, url: str, now: float) -> str:
        """The Cookie header's value, to be sent as latin-1. Cookies that exceed `MAX_HEADER_BYTES` are left out."""
        if not self._cookies:
            return ""
        scheme, host, path = _split(url)
        cookies = [
            cookie
            for cookie in self._cookies.values()
            if (host == cookie.domain or (not cookie.host_only and host.endswith("." + cookie.domain)))
            and _path_matches(path, cookie.path)
            and (scheme == "https" or not cookie.secure)
            and not cookie.is_expired(now)
        ]
        header = ""
        for cookie in sorted(cookies, key=lambda cookie: -len(cookie.path)):
            pair = f"{'; ' if header else ''}{cookie.name}={cookie.value}"
            if len(header) + len(pair) <= MAX_HEADER_BYTES:
                header += pair
        return header

    def add(self, cookie: Cookie) -> None:
        """Keep a cookie, in place of any with the same domain, path and name."""
        key = _key(cookie)
        if key not in self._cookies and len(self._cookies) >= MAX_COOKIES:
            self._evict()
        self._cookies[key] = cookie

    def add_from_script(self, cookie: Cookie, now: float) -> None:
        """Keep a cookie that a page has set, or drop one that it has expired. It cannot touch an HttpOnly one."""
        old = self._cookies.get(_key(cookie))
        if old and old.http_only:
            return
        if cookie.is_expired(now):
            self._cookies.pop(_key(cookie), None)
        else:
            self.add(cookie)

    def dump(self) -> list[list[Any]]:
        """JSON-able rows for `load`."""
        return [[c.name, c.value, c.domain, c.path, c.host_only, c.secure, c.expires, c.http_only] for c in self]

    @classmethod
    def load(cls, dumped: Iterable[list[Any]]) -> Self:
        return cls(Cookie(*row) for row in dumped)

    def _evict(self) -> None:
        """Drop the oldest cookie of the most repeated kind, such as `seen_123`: the oldest of all is often a login."""
        kinds = {key: key[2].rstrip("0123456789") for key in self._cookies}
        commonest = Counter(kinds.values()).most_common(1)[0][0]
        del self._cookies[next(key for key, kind in kinds.items() if kind == commonest)]


def _key(cookie: Cookie) -> tuple[str, str, str]:
    return cookie.domain, cookie.path, cookie.name


def _split(url: str) -> tuple[str, str, str]:
    """The scheme, host and path. Cookies take no notice of the port."""
    origin, target = split_url(url)
    scheme, host, _ = split_origin(origin)
    return scheme, host, target.partition("?")[0]


def _path_matches(path: str, cookie_path: str) -> bool:
    return path == cookie_path or path.startswith(cookie_path if cookie_path.endswith("/") else cookie_path + "/")
