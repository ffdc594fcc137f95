"""A login that lives in cookies: keeping it, noticing when it is lost, and getting it back."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from toecrawl.engine.api import CrawlContext, CrawlURI, Status
from toecrawl.engine.order.credentials import CredentialOrder
from toecrawl.engine.status import is_transient
from toecrawl.processors.fetch.cookies.jar import SiteCookies
from toecrawl.processors.fetch.failure import FetchFailed
from toecrawl.processors.fetch.login.hold import Hold
from toecrawl.processors.fetch.login.signs import UnmaskedPage
from toecrawl.processors.fetch.request import HttpRequest

Visit = Callable[[HttpRequest, SiteCookies], Awaitable[UnmaskedPage]]

_MAX_FETCHES = 4
log = logging.getLogger(__name__)


class Session:
    """A login's cookies, kept apart from the site's others so that they reach only the URLs its credential covers.

    Each login has a new jar, so that a late answer to a request of the old login cannot spoil it.
    """

    def __init__(self, order: CredentialOrder, crawl: CrawlContext, hold: Hold, saved: dict[str, Any]) -> None:
        self.order, self.hold, self._crawl = order, hold, crawl
        self.jar = SiteCookies.load(saved.get("cookies", []))
        self.cookie_names: list[str] = saved.get("names", [])
        """The names of the cookies that came with the login."""
        self._probe_url: str = saved.get("witness", "")
        """The latest URL that has shown proof of the login."""
        self._lock = asyncio.Lock()

    def dump(self) -> dict[str, Any]:
        return {"cookies": self.jar.dump(), "names": self.cookie_names, "witness": self._probe_url}

    async def fetch(self, curi: CrawlURI, request: HttpRequest, visit: Visit) -> UnmaskedPage:
        renewed = False
        for _ in range(_MAX_FETCHES):
            async with self._lock:
                self.hold.check()
                await self._ensure_login(curi, visit)
            jar = self.jar
            page = await visit(request, jar)
            why = self._why_logged_out(page)
            if not why:
                if page.is_logged_in and page.is_content:
                    self._probe_url = request.url
                self._note_success(page, renewed)
                return page
            async with self._lock:
                self.hold.check()
                if jar is not self.jar:
                    continue
                log.debug("the login to %s may be lost: %s %s", self.order.site, curi.url, why)
                probe = await self._probe(request, visit)
                is_lost = probe is not None and bool(self._why_logged_out(probe))
                is_proven = probe is not None and probe.is_logged_in
                if is_proven or not self._handle_lost_login(f"{curi.url} {why}", renewed and not is_lost):
                    curi.annotate("loginDoubted")
                    return page
                renewed = True
        raise FetchFailed(Status.PREREQUISITE_FAILED, "the login was lost again and again")

    def _why_logged_out(self, page: UnmaskedPage) -> str:
        return page.why_logged_out(self.order, site_shows_proof=bool(self._probe_url))

    async def _probe(self, request: HttpRequest, visit: Visit) -> UnmaskedPage | None:
        """Fetch the probe URL, to tell a page that is closed to this user from a login that is lost."""
        if self._probe_url in ("", request.url):
            return None
        probe = await visit(HttpRequest(self._probe_url), self.jar)
        if is_transient(probe.curi.status):
            raise FetchFailed(Status.PREREQUISITE_FAILED, "the login could not be checked")
        return probe

    def _has_login_cookie(self) -> bool:
        now = self._crawl.clock()
        return any(cookie.name in self.cookie_names and not cookie.is_expired(now) for cookie in self.jar)

    def _use_jar(self, jar: SiteCookies) -> None:
        self.jar, self.cookie_names = jar, sorted({cookie.name for cookie in jar})

    async def _ensure_login(self, curi: CrawlURI, visit: Visit) -> None:
        """Get a login if there is none, or raise what `hold.begin` returns."""
        raise NotImplementedError

    def _handle_lost_login(self, why: str, renewed: bool) -> bool:
        """React to a login that seems lost. True fetches the page again, and False takes it as it is."""
        raise NotImplementedError

    def _note_success(self, page: UnmaskedPage, renewed: bool) -> None:
        """Called for a page that shows no sign of a lost login."""
