from collections import OrderedDict
from functools import lru_cache

from toecrawl.engine.codings import ACCEPT_ENCODING
from toecrawl.engine.processor import Processor, Stage
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.urls import site_of, split_url
from toecrawl.processors.fetch.client import FetchFailed, HttpClient
from toecrawl.processors.fetch.cookies import SiteCookies

_CACHED_SITES = 5000
_TRUNCATION_NOTES = {"length": "lenTrunc", "time": "timeTrunc", "disconnect": "lostTrunc", "unspecified": "badChunk"}


def _referer(curi: CrawlURI) -> str:
    """As a browser sends it by default: other origins learn only the origin, and http nothing from https."""
    if not curi.via or curi.is_prerequisite or (curi.via.startswith("https:") and curi.url.startswith("http:")):
        return ""
    origin, target = split_url(curi.via)
    return origin + (target if origin == split_url(curi.url)[0] else "/")


@lru_cache(256)
def _headers(user_agent: str, *configured: tuple[str, str]) -> dict[str, tuple[str, str]]:
    given = {
        "User-Agent": user_agent,
        "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
        "Accept-Encoding": ACCEPT_ENCODING,
    }
    # Latin-1 stands for raw bytes here, as it does in the cookies.
    return {name.lower(): (name, value.encode().decode("latin-1")) for name, value in [*given.items(), *configured]}


class Http(Processor):
    """Fetches the URL, with the site's cookies. A redirect is not followed here, but queued like any link."""

    stage = Stage.FETCH

    async def open(self) -> None:
        self._client = HttpClient(self.crawl)
        self._jars: OrderedDict[str, SiteCookies] = OrderedDict()

    async def close(self) -> None:
        await self._client.close()

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.capture is None

    async def process(self, curi: CrawlURI) -> None:
        origin, target = split_url(curi.url)
        try:
            capture = await self._client.fetch(origin, self._request(curi, origin, target))
        except FetchFailed as failure:
            curi.finish(failure.status, failure.reason, retry=failure.retry)
            return
        curi.receive(capture)
        if capture.truncated:
            curi.annotate(_TRUNCATION_NOTES[capture.truncated])
        if values := capture.headers.getall("Set-Cookie", None):
            jar = self._jar(curi.host)
            if jar.store(curi.url, [value.encode("latin-1") for value in values], self.crawl.clock()):
                self.state[site_of(curi.host)] = jar.dump()

    def _request(self, curi: CrawlURI, origin: str, target: str) -> bytes:
        order = self.crawl.order.for_host(curi.host)
        headers = {"host": ("Host", origin.partition("://")[2])}
        headers |= _headers(order.user_agent, *order.fetch.headers.items())
        if referer := _referer(curi):
            headers.setdefault("referer", ("Referer", referer))
        if cookies := self._jar(curi.host).header_for(curi.url, self.crawl.clock()):
            headers["cookie"] = "Cookie", f"{headers['cookie'][1]}; {cookies}" if "cookie" in headers else cookies
        lines = "".join([f"{name}: {value}\r\n" for name, value in headers.values()])
        return f"GET {target} HTTP/1.1\r\n{lines}\r\n".encode("latin-1")

    def _jar(self, host: str) -> SiteCookies:
        site = site_of(host)
        if site in self._jars:
            self._jars.move_to_end(site)
        else:
            self._jars[site] = SiteCookies.load(self.state.get(site, []))
            if len(self._jars) > _CACHED_SITES:
                self._jars.popitem(last=False)
        return self._jars[site]
