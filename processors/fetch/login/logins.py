"""Fetching from the hosts that the job has secrets for."""

import asyncio
import hashlib
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from toecrawl.engine.api import CrawlURI, Hop, Processor, Secret
from toecrawl.engine.order.credentials import CredentialOrder
from toecrawl.engine.order.secrets import REFERENCE, secret_value
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.urls import host_of, site_of, split_url
from toecrawl.processors.fetch.cookies.jar import SiteCookies
from toecrawl.processors.fetch.cookies.store import Jars
from toecrawl.processors.fetch.login.file_session import FileSession
from toecrawl.processors.fetch.login.form_session import FormSession
from toecrawl.processors.fetch.login.hold import Hold
from toecrawl.processors.fetch.login.http_auth import HttpAuth
from toecrawl.processors.fetch.login.logout_rule import LogoutRule
from toecrawl.processors.fetch.login.masking import Secrets, cookie_pairs, without_masked_fields
from toecrawl.processors.fetch.login.session import Session
from toecrawl.processors.fetch.login.signs import UnmaskedPage
from toecrawl.processors.fetch.request import HttpRequest, JobHeaders, is_downgrade, is_other_site
from toecrawl.processors.fetch.transport.client import HttpClient

Login = TypeVar("Login", bound=HttpAuth | Session)
_FORMAT = 1


def _state_key(order: CredentialOrder) -> str:
    """A state key for each account, so that none takes over another's cookies. No site's name has a space."""
    user = REFERENCE.sub(lambda match: secret_value(match[1]), order.user or "")
    account = repr((order.form, user, bool(order.cookies_file)))
    return f"login {_FORMAT} {order.site} {hashlib.sha256(account.encode()).hexdigest()[:16]}"


def _is_forged(curi: CrawlURI) -> bool:
    """Whether a script of another site sends the request, or may read its answer. It is not to act as the user."""
    if curi.resource is None or curi.custom_request is None:
        return False
    return is_other_site(curi.resource.headers.get("Origin", split_url(curi.via)[0]), curi.host)


class Logins:
    def __init__(self, http: Processor, client: HttpClient, headers: JobHeaders, jars: Jars) -> None:
        crawl = http.crawl
        self.offload = http.offload
        self.crawl, self.client, self.headers, self.jars = crawl, client, headers, jars
        self.authenticated_jars = Jars(http.state, "earned ")
        """Cookies that were set in answer to a password or a secret header. They go only where that goes."""
        self.secrets = Secrets()
        self.logout = LogoutRule.within(crawl.scope, crawl.order)
        self._state = http.state
        self._saved: dict[str, Any] = {}
        self._logins: dict[str, HttpAuth | Session] = {}
        for order in crawl.order.credentials:
            key = _state_key(order)
            hold = Hold(crawl, key)
            saved = self._saved.setdefault(key, http.state.get(key, {}))
            if order.form:
                self._logins[key] = FormSession(order, crawl, hold, saved)
            elif order.cookies_file:
                self._logins[key] = FileSession(order, crawl, hold, saved)
            else:
                self._logins[key] = HttpAuth(order, hold, self.secrets, saved)
            for text in (order.user, order.password, *order.fields.values()):
                self.add_secrets(text or "")

    def add_secrets(self, text: str) -> None:
        for name in REFERENCE.findall(text):
            self.secrets.add(secret_value(name))

    def covers_host(self, host: str) -> bool:
        return any(login.order.covers_host(host) for login in self._logins.values())

    def login_for(self, kind: type[Login], url: str) -> Login | None:
        found = [each for each in self._logins.values() if isinstance(each, kind) and each.order.covers(url)]
        return found[-1] if found else None

    async def fetch(self, curi: CrawlURI) -> Capture:
        """Fetch the URI and mask the exchange. Raises FetchFailed, with status UNTRIED if the crawl has to pause."""
        return await _AuthenticatedFetch(self, curi).run()

    def save(self, host: str | None = None, *, may_be_dropped: bool = False) -> None:
        if host is None:
            self.authenticated_jars.save_all()
        else:
            self.authenticated_jars.save(host, may_be_dropped=may_be_dropped)
        for key, login in self._logins.items():
            if (host is None or login.order.covers_host(host)) and (dumped := login.dump()) != self._saved[key]:
                self._state[key] = dumped
                if not may_be_dropped:
                    self._saved[key] = dumped

    def close(self) -> None:
        self.save()
        for login in self._logins.values():
            login.hold.close()


class _AuthenticatedFetch:
    """All the requests that it takes to fetch one URI."""

    def __init__(self, logins: Logins, curi: CrawlURI) -> None:
        self._logins, self._crawl, self._curi = logins, logins.crawl, curi
        self._is_first = True
        self._is_trusted = not (curi.hops.endswith(Hop.REDIRECT) and is_downgrade(curi.via, curi.url))
        self._is_trusted &= not _is_forged(curi)
        self._session = logins.login_for(Session, curi.url) if self._is_trusted else None

    async def run(self) -> Capture:
        logins, curi, session = self._logins, self._curi, self._session
        request = replace(HttpRequest.of(curi), url=without_masked_fields(curi.url))
        for value in request.secrets.values():
            logins.add_secrets(value if isinstance(value, Secret) else "")
        if session and not curi.is_prerequisite:
            page = await session.fetch(curi, request, self._visit)
        else:
            page = await self._visit(request, session.jar if session else None)
        if not (session or request.secrets or self._carries_secrets(curi.url)):
            curi.annotate("credentialsWithheld")
        masker = logins.secrets.masker()
        logins.logout.learn(masker.scrub(url.encode()).decode() for url in page.signs.logout_links)
        secret_headers = [*logins.headers.for_host(curi.host).secret, *request.secrets]
        capture = await logins.offload(page.curi, masker.mask, page.capture, secret_headers, self._crawl.scratch)
        if "response-body" in capture.masked:
            curi.annotate("bodyMasked")
        return capture

    async def _visit(self, request: HttpRequest, jar: SiteCookies | None) -> UnmaskedPage:
        send = partial(self._send, jar=jar)
        if self._is_trusted and (auth := self._logins.login_for(HttpAuth, request.url)):
            capture = await auth.fetch(request, send, may_pause=not self._curi.is_prerequisite)
        else:
            capture = await send(request, "")
        answer = CrawlURI(request.url)
        answer.receive(capture)
        order = self._session.order if self._session else None
        return await self._logins.offload(answer, UnmaskedPage.read, answer, capture, order)

    async def _send(self, request: HttpRequest, authorization: str, jar: SiteCookies | None) -> Capture:
        logins, crawl = self._logins, self._crawl
        host = host_of(request.url)
        if not self._is_first:
            await asyncio.sleep(crawl.order.for_host(host).politeness.min_delay)
        self._is_first = False
        headers, secret = logins.headers.for_host(host)
        if self._may_send_headers(request.url):
            headers = headers | secret
        self._add_header_secrets(host)
        if authorization:
            headers = headers | {"authorization": ("Authorization", authorization)}
        jars = logins.authenticated_jars if self._carries_secrets(request.url) else logins.jars
        cookies = (jars.of(host) if jar is None else jar).header_for(request.url, crawl.clock())
        is_own_url = request.url == without_masked_fields(self._curi.url)  # and no step of a login
        watch = crawl.scope.watch(self._curi.url, self._curi.hops) if is_own_url else None
        resource = self._curi.resource if is_own_url else None
        sent = request.as_bytes(headers, cookies)
        capture = await logins.client.fetch(split_url(request.url)[0], sent, watch, resource)
        values = capture.headers.getall("Set-Cookie", [])
        if jar is None:
            jars.store(host, request.url, values, crawl.clock())
        else:
            jar.store(request.url, [value.encode("latin-1") for value in values], crawl.clock())
        pairs = cookie_pairs(cookies) + [cookie_pairs(value)[0] for value in values]
        logins.secrets.add_cookies(pairs, self._session.cookie_names if self._session else ())
        return capture

    def _carries_secrets(self, url: str) -> bool:
        return bool(self._is_trusted and self._logins.login_for(HttpAuth, url)) or self._may_send_headers(url)

    def _add_header_secrets(self, host: str) -> None:
        secrets = self._logins.secrets
        if secret := self._logins.headers.for_host(host).secret:
            for text in self._crawl.order.for_host(host).fetch.headers.values():
                self._logins.add_secrets(text)
        for key, (_, value) in secret.items():
            if key == "cookie":
                pairs = cookie_pairs(value)
                secrets.add_cookies(pairs, [name for name, _ in pairs])
            elif key.endswith("authorization"):
                secrets.add(value.rpartition(" ")[2])

    def _may_send_headers(self, url: str) -> bool:
        """Whether secret headers go to this URL. Over plain HTTP, only if the crawl did not reach the site by https."""
        host = host_of(url)
        downgraded_from = [earlier for earlier in (self._curi.seed, self._curi.via) if is_downgrade(earlier, url)]
        came_by_https = any(site_of(host_of(earlier)) == site_of(host) for earlier in downgraded_from)
        return self._is_trusted and not came_by_https and bool(self._logins.headers.for_host(host).secret)
