"""A login that lives in cookies: keeping it, noticing when it is lost, and getting it back."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.order.credentials import CredentialOrder
from toecrawl.engine.status import Status, is_transient
from toecrawl.engine.uri import CrawlURI
from toecrawl.processors.fetch.cookies.jar import SiteCookies
from toecrawl.processors.fetch.failure import FetchFailed
from toecrawl.processors.fetch.login.hold import Hold
from toecrawl.processors.fetch.login.page import Page
from toecrawl.processors.fetch.request import Request

Visit = Callable[[Request, SiteCookies], Awaitable[Page]]

_MAX_FETCHES = 4


class Session:
    """Its cookies are kept apart from the site's others, so they reach only the URLs that the credential covers.

    Each login has a new jar. So a late answer to a request of the old one cannot spoil it.
    """

    def __init__(self, order: CredentialOrder, crawl: CrawlContext, hold: Hold, saved: dict[str, Any]) -> None:
        self.order, self.hold, self._crawl = order, hold, crawl
        self.jar = SiteCookies.load(saved.get("cookies", []))
        self.names: list[str] = saved.get("names", [])
        """Of the cookies that came with the login."""
        self._witness: str = saved.get("witness", "")
        """The latest URL that has shown proof of the login."""
        self._lock = asyncio.Lock()

    def dump(self) -> dict[str, Any]:
        return {"cookies": self.jar.dump(), "names": self.names, "witness": self._witness}

    async def fetch(self, curi: CrawlURI, request: Request, visit: Visit) -> Page:
        renewed = False
        for _ in range(_MAX_FETCHES):
            async with self._lock:
                self.hold.check()
                await self._prepare(curi, visit)
            jar = self.jar
            page = await visit(request, jar)
            if not (doubt := self._doubt(page)):
                if page.is_logged_in and page.is_content:
                    self._witness = request.url
                self._went_well(page, renewed)
                return page
            async with self._lock:
                self.hold.check()
                if jar is not self.jar:
                    continue
                witness = await self._ask_witness(request, visit)
                is_lost = witness is not None and bool(self._doubt(witness))
                if (witness and witness.is_logged_in) or not self._try_again(
                    f"{curi.url} {doubt}", renewed and not is_lost
                ):
                    curi.annotate("loginDoubted")
                    return page
                renewed = True
        raise FetchFailed(Status.PREREQUISITE_FAILED, "the login was lost again and again")

    def _doubt(self, page: Page) -> str:
        return page.doubt(self.order, site_shows_proof=bool(self._witness))

    async def _ask_witness(self, request: Request, visit: Visit) -> Page | None:
        """Tells a page that is closed to this user from a login that is lost."""
        if self._witness in ("", request.url):
            return None
        witness = await visit(Request(self._witness), self.jar)
        if is_transient(witness.curi.status):
            raise FetchFailed(Status.PREREQUISITE_FAILED, "the login could not be checked")
        return witness

    def _is_alive(self) -> bool:
        now = self._crawl.clock()
        return any(cookie.name in self.names and not cookie.is_expired(now) for cookie in self.jar)

    def _take(self, jar: SiteCookies) -> None:
        self.jar, self.names = jar, sorted({cookie.name for cookie in jar})

    async def _prepare(self, curi: CrawlURI, visit: Visit) -> None:
        """Get a login if there is none, or raise what `hold.begin` returns."""
        raise NotImplementedError

    def _try_again(self, why: str, renewed: bool) -> bool:
        """The login seems lost. True fetches the page again after `_prepare`, and False takes it as it is."""
        raise NotImplementedError

    def _went_well(self, page: Page, renewed: bool) -> None:
        """A page gave no cause for doubt."""
