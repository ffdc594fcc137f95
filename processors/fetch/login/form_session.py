"""A login by a form."""

import logging

from toecrawl.engine.api import CrawlURI, Status
from toecrawl.engine.order.secrets import reveal
from toecrawl.engine.run.retry import back_off
from toecrawl.engine.status import describe, is_transient
from toecrawl.engine.web.urls import split_url
from toecrawl.processors.extract.parsers.headers import refresh_target
from toecrawl.processors.fetch.cookies.jar import SiteCookies
from toecrawl.processors.fetch.failure import FetchFailed
from toecrawl.processors.fetch.login.form import FormError, fill_in, resolver_for
from toecrawl.processors.fetch.login.session import Session, Visit
from toecrawl.processors.fetch.login.signs import UnmaskedPage, is_logout_url
from toecrawl.processors.fetch.request import HttpRequest, is_downgrade

MAX_REDIRECTS = 10
MAX_UNPROVEN_LOGINS = 3
log = logging.getLogger(__name__)


def _refresh_url(page: UnmaskedPage) -> str:
    """Where a page such as "Welcome, please wait" sends the browser. The login's cookie may be set only there."""
    curi = page.curi
    if page.is_logged_in or page.signs.asks_for_password or not page.is_content:
        return ""
    metas = [each for each in curi.dom.iter("meta") if each.get("http-equiv", "").strip().lower() == "refresh"]
    for value in [*curi.headers.getall("Refresh", ()), *(each.get("content", "") for each in metas)]:
        if (target := refresh_target(value)) and (url := resolver_for(curi)(target)) and url != curi.url:
            return url
    return ""


class FormSession(Session):
    _outages = 0
    _unproven = 0
    """Logins since the last sign that one had worked. This bounds the tries of a wrong password."""
    _has_seen_content = False

    async def _ensure_login(self, curi: CrawlURI, visit: Visit) -> None:
        if self._has_login_cookie():
            return
        if self._unproven >= MAX_UNPROVEN_LOGINS:
            raise self._refusal(f"{MAX_UNPROVEN_LOGINS} logins in a row made no difference to {curi.url}")
        self.jar, self.cookie_names = SiteCookies(), []
        try:
            self._use_jar(await self._log_in(visit))
        except FormError as error:
            raise self._refusal(f"{self.order.form}: {error}") from None
        except FetchFailed as failure:
            if failure.status == Status.UNTRIED:
                raise
            raise self._outage(curi.host, failure) from None
        self._outages = 0
        self._unproven += 1
        curi.annotate("loggedIn")
        log.info("sent the login form of %s", self.order.site)

    def _handle_lost_login(self, why: str, renewed: bool) -> bool:
        if not self._has_seen_content and self._unproven:
            self.cookie_names = []
            raise self._refusal(f"after the form was sent, {why}")
        if not renewed:
            self.cookie_names = []
        return not renewed

    def _note_success(self, page: UnmaskedPage, renewed: bool) -> None:
        self._has_seen_content |= page.is_content
        if page.is_logged_in or (renewed and page.curi.status < 300):
            self._unproven = 0

    async def _log_in(self, visit: Visit) -> SiteCookies:
        order = self.order
        jar = SiteCookies()
        log.debug("logging in to %s", order.site)
        page = await self._follow(HttpRequest(str(order.form)), jar, visit)
        if page.curi.redirect:
            raise FormError(f"it redirects to {split_url(page.curi.redirect)[0]}, where the password may not go")
        if page.curi.status >= 400 and not page.signs.asks_for_password:
            raise FormError(f"it answers {describe(page.curi.status)}")
        fields = {name: reveal(value) for name, value in order.fields.items()}
        request = fill_in(page.curi, order.user and reveal(order.user), reveal(order.password or ""), fields)
        if not self._may_send_credentials(page.curi.url, request.url):
            raise FormError(f"its form is sent to {split_url(request.url)[0]}, where the password may not go")
        page = await self._follow(request, jar, visit)
        if not page.is_logged_in:
            if page.signs.asks_for_password and not page.signs.offers_logout:
                raise FormError("it asks for the password again")
            if page.curi.status >= 400 and page.curi.url == request.url:
                raise FormError(f"its form was answered with {describe(page.curi.status)}")
        if not list(jar):
            raise FormError("it set no cookie")
        return jar

    async def _follow(self, request: HttpRequest, jar: SiteCookies, visit: Visit) -> UnmaskedPage:
        """Follow redirects to their end, or to the first that leads where the credentials may not go."""
        for _ in range(MAX_REDIRECTS):
            page = await visit(request, jar)
            status = page.curi.status
            target = page.curi.redirect or _refresh_url(page)
            if is_transient(status):
                raise FetchFailed(Status.PREREQUISITE_FAILED, describe(status))
            if not target or not self._may_send_credentials(request.url, target) or is_logout_url(target):
                return page
            again = (request.content_type, request.body) if status in (307, 308) else ("", b"")
            request = HttpRequest(target, request.via, *again)
        raise FormError(f"it redirects more than {MAX_REDIRECTS} times")

    def _may_send_credentials(self, earlier: str, later: str) -> bool:
        return self.order.covers(later) and not is_downgrade(earlier, later)

    def _refusal(self, why: str) -> FetchFailed:
        self._unproven = self._outages = 0
        return self.hold.begin(
            f"cannot log in to {self.order.site}: {why}. Correct the credentials and start the crawl again, "
            "or resume it to try once more"
        )

    def _outage(self, host: str, failure: FetchFailed) -> FetchFailed:
        order = self._crawl.order.for_host(host)
        is_described = failure.status == Status.PREREQUISITE_FAILED
        why = failure.reason if is_described else describe(failure.status, failure.reason)
        self._outages += 1
        if self._outages > order.fetch.max_retries:
            return self._refusal(why)
        seconds = back_off(self._outages, order, site_answers=True)
        return self.hold.begin(f"cannot log in to {self.order.site}: {why}. Trying again in {seconds:g} s", seconds)
