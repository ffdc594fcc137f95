"""What the browser has of the `http` processor: its cookies as scripts may read and write them, and its logins."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from toecrawl.engine.api import CrawlURI
from toecrawl.engine.util.clock import Clock
from toecrawl.engine.web.urls import host_of
from toecrawl.processors.fetch.cookies.jar import SiteCookies
from toecrawl.processors.fetch.cookies.set_cookie import Cookie
from toecrawl.processors.fetch.cookies.store import Jars
from toecrawl.processors.fetch.login.session import Session
from toecrawl.processors.fetch.login.signs import read_signs
from toecrawl.processors.fetch.request import JobHeaders

if TYPE_CHECKING:
    from toecrawl.processors.fetch.login.logins import Logins


class ScriptCookies:
    """Reaches whichever jars the `http` processor uses for a URL. HttpOnly cookies never enter the browser."""

    def __init__(self, jars: Jars, headers: JobHeaders, logins: Callable[[], "Logins | None"], clock: Clock) -> None:
        self._jars, self._headers, self._logins, self._clock = jars, headers, logins, clock

    def _jars_for(self, url: str) -> Iterator[tuple[SiteCookies, Jars | None]]:
        """Each jar with its store. Where two have the same cookie, the later counts."""
        host, logins = host_of(url), self._logins()
        yield self._jars.of(host), self._jars
        if logins:
            yield logins.authenticated_jars.of(host), logins.authenticated_jars
            if session := logins.login_for(Session, url):
                yield session.jar, None

    def is_private(self, host: str) -> bool:
        """Whether the crawl has a login or a secret header for the host."""
        logins = self._logins()
        return bool(self._headers.for_host(host).secret or (logins and logins.covers_host(host)))

    def readable(self, url: str) -> list[Cookie]:
        """The cookies of the URL's site."""
        now = self._clock()
        return [each for jar, _ in self._jars_for(url) for each in jar if not (each.http_only or each.is_expired(now))]

    def write(self, url: str, cookie: Cookie) -> None:
        """Keep a cookie that a script has set for the URL's site. `save` stages it."""
        for jar, store in self._jars_for(url):
            jar.add_from_script(cookie, self._clock())
            if store:
                store.changed(host_of(url), jar)

    def save(self, url: str) -> None:
        self._jars.save(host_of(url), may_be_dropped=False)
        if logins := self._logins():
            logins.save(host_of(url))

    def note_logout_links(self, page: CrawlURI) -> None:
        """Keep the crawl from the page's links that only their text gives away as logouts."""
        if logins := self._logins():
            logins.logout.learn(read_signs(page, None).logout_links)

    def masked(self, text: str) -> str:
        """The text without the job's secrets and session tokens, which a script may have copied into it."""
        logins = self._logins()
        return logins.secrets.masker().scrub(text.encode(errors="replace")).decode(errors="replace") if logins else text
