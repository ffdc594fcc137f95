"""A request, and the headers that the job gives it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from toecrawl.engine.api import CrawlContext, CrawlURI, Secret
from toecrawl.engine.order.secrets import is_secret_header, reveal
from toecrawl.engine.web.codings import ACCEPT_ENCODING
from toecrawl.engine.web.urls import host_of, site_of, split_url

Headers = dict[str, tuple[str, str]]
"""Each header's name and value, by its name in lower case. A value is raw bytes as Latin-1, like a cookie's."""

_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"


def referer_for(url: str, via: str) -> str:
    """The Referer as a browser sends it by default: only the origin to other origins, and none from https to http."""
    if not via or is_downgrade(via, url):
        return ""
    origin, target = split_url(via.partition("#")[0])
    return origin + (target if origin == split_url(url)[0] else "/")


def is_downgrade(earlier: str, later: str) -> bool:
    return earlier.startswith("https:") and later.startswith("http:")


def is_other_site(origin: str, host: str) -> bool:
    """Whether the value of an Origin header, which may be `null`, names another site than the host's."""
    return not origin.startswith(("http://", "https://")) or site_of(host_of(origin + "/")) != site_of(host)


@dataclass(slots=True)
class HttpRequest:
    url: str
    via: str = ""
    content_type: str = ""
    body: bytes = field(default=b"", repr=False)
    own_method: str = ""
    own_headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The headers that a processor gave. They win over the job's."""

    @classmethod
    def of(cls, curi: CrawlURI) -> "HttpRequest":
        custom = curi.custom_request
        if curi.resource and not curi.is_prerequisite:
            headers = {**curi.resource.headers, **(custom.headers if custom else {})}
            return cls(curi.url, curi.via, "", custom.body if custom else b"", custom.method if custom else "", headers)
        if custom:
            return cls(curi.url, curi.via, "", custom.body, custom.method, custom.headers)
        return cls(curi.url, "" if curi.is_prerequisite else curi.via)

    @property
    def method(self) -> str:
        """The method that a processor chose; otherwise POST with a `content_type`, and GET without."""
        return self.own_method or ("POST" if self.content_type else "GET")

    @property
    def secrets(self) -> dict[str, str]:
        """The processor's headers that must be masked, by their names in lower case."""
        return {
            name.lower(): value
            for name, value in self.own_headers.items()
            if isinstance(value, Secret) or is_secret_header(name, "")
        }

    def as_bytes(self, given: Headers, cookies: str) -> bytes:
        origin, target = split_url(self.url)
        headers = {"host": ("Host", origin.partition("://")[2])} | given
        for name, value in self.own_headers.items():
            headers[name.lower()] = name, _as_sent(value.reveal() if isinstance(value, Secret) else value)
        if referer := referer_for(self.url, self.via):
            headers.setdefault("referer", ("Referer", referer))
        if cookies:
            headers["cookie"] = "Cookie", f"{headers['cookie'][1]}; {cookies}" if "cookie" in headers else cookies
        method = self.method
        if method != "GET":
            headers.setdefault("origin", ("Origin", split_url(self.via or self.url)[0]))
        if self.content_type:
            headers["content-type"] = "Content-Type", self.content_type
        if self.body or method in ("POST", "PUT", "PATCH"):
            headers["content-length"] = "Content-Length", str(len(self.body))
        lines = "".join([f"{name}: {value}\r\n" for name, value in headers.values()])
        return f"{method} {target} HTTP/1.1\r\n{lines}\r\n".encode("latin-1") + self.body


class HostHeaders(NamedTuple):
    plain: Headers
    secret: Headers


class JobHeaders:
    """The job's headers for each host. Secret ones are only for the seeds' hosts, or for their override's site."""

    def __init__(self, crawl: CrawlContext) -> None:
        self._order, self._scope = crawl.order, crawl.scope
        self._overrides = crawl.order.overrides
        self._has_secrets = any(is_secret_header(*header) for header in crawl.order.fetch.headers.items())
        self._cache: dict[tuple[bool, ...], HostHeaders] = {}

    def for_host(self, host: str) -> HostHeaders:
        if self._overrides is not self._order.overrides:  # the job was changed while it runs
            self._overrides, self._cache = self._order.overrides, {}
        is_seed_host = self._has_secrets and host in self._scope.seed_hosts
        key = (is_seed_host, *[each.covers(host) for each in self._overrides]) if self._overrides else (is_seed_host,)
        if key not in self._cache:
            self._cache[key] = self._make(host, is_seed_host)
        return self._cache[key]

    def _make(self, host: str, is_seed_host: bool) -> HostHeaders:
        agent = self._order.for_host(host).user_agent
        given = [("User-Agent", agent), ("Accept", _ACCEPT), ("Accept-Encoding", ACCEPT_ENCODING)]
        made = HostHeaders({name.lower(): (name, _as_sent(value)) for name, value in given}, {})
        own = [header for header in self._order.fetch.headers.items() if is_seed_host or not is_secret_header(*header)]
        overriding = [header for each in self._overrides if each.covers(host) for header in each.fetch.headers.items()]
        for name, value in own + overriding:
            if is_secret_header(name, value):
                made.secret[name.lower()] = name, _as_sent(reveal(value))
            else:
                made.plain[name.lower()] = name, _as_sent(value)
                made.secret.pop(name.lower(), None)
        return made


def _as_sent(text: str) -> str:
    return text.encode().decode("latin-1")
