"""URLs: parsing as browsers do, and the keys derived from them.

Apart from `parse_url`, `parse_seed` and `Base`, everything here takes a URL that one of those three returned.
"""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING
from urllib.parse import quote_from_bytes

import can_ada
import xxhash

from toecrawl.engine.web.charset import encode_query

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

PARTITIONS = 4096
CANONICALISER_VERSION = 1

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:(?!\d+(?:[/?#]|$))")
_ORIGIN_AND_FOLDER = re.compile(r"(https?://[^/]++)[^?#]*/")
# A path, and perhaps a query, that parsing would leave as it is: it has no dot segment, and nothing to escape.
_SIMPLE_REFERENCE = re.compile(
    r"/?+[\w-][\w.~,+=-]*+(?:/(?!\.)[\w.~,+=-]*+)*+(?:\?[\w.~,+=&%/:;-]*+)?+(?![^#])", re.ASCII
).match
_PRINTABLE = bytes(range(0x20, 0x7F))
_SESSION_ID = (
    r"(?:(?:jsessionid|phpsessid|cgisessid|aspsessionid[a-z]{8}|asp\.net_sessionid)=[^&;?/]*"
    r"|(?:sid|s?sess(?:ion)?(?:[-_]?id)?|oscsid|zenid)=[0-9a-z]{26,}"
    r"|sess(?:ion)?[-_]?id=[0-9a-f]{8}(?:-[0-9a-f]{4}){4}[0-9a-f]{8}"
    r"|cfid=\d+|cftoken=[0-9a-z-]+)"
)
_PATH_ID = re.compile(
    rf";{_SESSION_ID}(?=[;/]|$)|/\((?:[a-z]\([0-9a-z]{{24}}\))+\)(?=(?:;{_SESSION_ID})*/)", re.IGNORECASE
)
_QUERY_ID = re.compile(_SESSION_ID, re.IGNORECASE)
# vBulletin and Invision call theirs `s`. Elsewhere, or as the only parameter of another script, that may name a page.
_FORUM_ID = re.compile(r"s=[0-9a-f]{32}")
_FORUM_SCRIPTS = ("/index.php", "/forum.php")
_MAY_HOLD_ID = re.compile(r"id\w*=|cftoken=|session=|s=\w{26}|/\(", re.IGNORECASE)


def _parse(reference: str, base: str = "") -> str:
    import ada_url  # slow to import, and seldom needed

    try:
        return str(ada_url.join_url(base, reference) if base else ada_url.normalize_url(reference))
    except ValueError:
        raise ValueError("not a valid URL") from None


def _is_plain(text: str) -> bool:
    """Whether can-ada may parse this. It is four times as fast as ada-url, but lags on international hosts and `^`."""
    return text.isascii() and "^" not in text


class Base:
    """The URL that a page's references are resolved against. Queries are encoded in `charset`, as browsers do."""

    __slots__ = ("_charset", "_folder", "_origin", "_parsed", "_url")

    def __init__(self, url: str, charset: str = "utf-8") -> None:
        self._charset = charset
        try:
            self._url, self._parsed = url, can_ada.parse(url) if _is_plain(url) else None
        except ValueError:
            self._parsed = None
        if self._parsed is None:
            self._url = _parse(url)
        parts = _ORIGIN_AND_FOLDER.match(str(self._parsed or self._url))
        self._folder, self._origin = (parts[0], parts[1]) if parts else ("", "")

    def resolve(self, reference: str) -> str | None:
        """The absolute URL without its fragment; None if it is not http(s). Raises ValueError if it is no URL."""
        if self._origin and (simple := _SIMPLE_REFERENCE(reference)):
            return (self._origin if reference[0] == "/" else self._folder) + simple[0]
        if self._charset != "utf-8" and not reference.isascii():
            head, mark, query = reference.partition("#")[0].partition("?")
            reference = head + mark + escape_bytes(encode_query(re.sub("[\t\r\n]", "", query), self._charset))
        try:
            url = str(self._parsed + reference) if self._parsed and _is_plain(reference) else ""
        except ValueError:
            url = ""
        url = url or _parse(reference, self._url)
        if not url.startswith(("http://", "https://")):
            return None
        return url.partition("#")[0] if "#" in url else url


def parse_url(text: str) -> str:
    """An absolute http(s) URL in normal form. Raises ValueError with the reason."""
    try:
        url = str(can_ada.parse(text)) if _is_plain(text) else _parse(text)
    except ValueError:
        url = _parse(text)
    if not url.startswith(("http://", "https://")):
        raise ValueError("not an http or https URL")
    return url.partition("#")[0]


def parse_route(text: str) -> str:
    """Like `parse_url`, but a fragment that names a page, such as `#/guide`, is kept."""
    fragment = text.partition("#")[2]
    is_route = (fragment.startswith("!") or "/" in fragment) and fragment.strip("!/")
    return parse_url(text) + (
        "#" + quote_from_bytes(fragment.encode(errors="replace"), _PRINTABLE[1:]) if is_route else ""
    )


def parse_seed(text: str) -> str:
    """Like `parse_url`, for what a person typed: `example.org/x` gains `http://`."""
    text = text.strip()
    if text.startswith(("/", ".")) and not text.startswith("//"):
        raise ValueError("not a valid URL")
    return parse_url(text if _SCHEME.match(text) else "http://" + text.removeprefix("//"))


def escape_bytes(raw: bytes) -> str:
    """Percent-encode control and non-ASCII bytes, and leave the rest alone."""
    return quote_from_bytes(raw, _PRINTABLE)


def split_url(url: str) -> tuple[str, str]:
    """The origin (`https://a.org:81`, without userinfo) and the request target (`/p?q`)."""
    slash = url.index("/", 8)
    origin = url[:slash]
    if "@" in origin:
        origin = origin[: origin.index("//") + 2] + origin.rpartition("@")[2]
    return origin, url[slash:]


@lru_cache(4096)
def split_origin(origin: str) -> tuple[str, str, str]:
    """The scheme, the host (an IPv6 address keeps its brackets) and the port, which is empty if it is the default."""
    scheme, _, authority = origin.partition("://")
    if authority.endswith("]") or ":" not in authority:
        return scheme, authority, ""
    host, _, port = authority.rpartition(":")
    return scheme, host, port


def host_of(url: str) -> str:
    return _host_in(url[: url.index("/", 8)])


@lru_cache(4096)
def _host_in(start: str) -> str:
    return split_origin(split_url(start + "/")[0])[1]


def is_address(host: str) -> bool:
    """Whether a host is an IP address. URL parsing makes any host that ends in a number one, or refuses it."""
    return host.startswith("[") or host.rpartition(".")[2].isdigit()


@cache
def _public_suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


@lru_cache(4096)
def site_of(host: str) -> str:
    """The registered domain (`bbs.a.com.cn` gives `a.com.cn`), or the host itself if it has none."""
    if is_address(host) or "." not in host:
        return host
    return _public_suffixes().privatesuffix(host) or host


@lru_cache(4096)
def partition_of(host: str) -> int:
    """A stable hash of the site, so that one site is always stored together."""
    return xxhash.xxh3_64_intdigest(site_of(host).encode()) % PARTITIONS


def surt_host(host: str) -> str:
    """A host in SURT order: `www.a.org` is `org,a,www,`. Addresses stay as they are."""
    return host if is_address(host) else ",".join(reversed(host.split("."))) + ","


def without_userinfo(url: str) -> str:
    return "".join(split_url(url)) if "@" in url else url


def _without_session_ids(query: str, path: str) -> list[str]:
    """The query's fields without session ids. Some sites part them with `;`."""
    is_forum = path.endswith(_FORUM_SCRIPTS) or (path.endswith(".php") and "&" in query)
    kept = []
    for field in query.split("&"):
        parts = [part for part in field.split(";") if not _QUERY_ID.fullmatch(part)]
        if parts and not (is_forum and _FORUM_ID.fullmatch(field)):
            kept.append(";".join(parts))
    return kept


def canonical_key(url: str) -> str:
    """The key by which two URLs are the same page: the URL without userinfo and session ids. It is never fetched."""
    if "@" in url:
        url = without_userinfo(url)
    if ("=" not in url and "(" not in url) or not _MAY_HOLD_ID.search(url):
        return url
    path, mark, query = url.partition("?")
    kept = _without_session_ids(query, path)
    slash = path.index("/", 8)  # a host may hold `;` and `=` too
    return path[:slash] + _PATH_ID.sub("", path[slash:]) + (mark + "&".join(kept) if kept else "")
