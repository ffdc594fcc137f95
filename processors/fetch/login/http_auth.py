"""Basic and Digest for one site."""

import asyncio
import logging
import os
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any

from toecrawl.engine.order.credentials import CredentialOrder
from toecrawl.engine.order.secrets import reveal
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.urls import split_url
from toecrawl.processors.fetch.login.challenges import Challenge, basic_token, best_challenge
from toecrawl.processors.fetch.login.hold import Hold
from toecrawl.processors.fetch.login.masking import Secrets
from toecrawl.processors.fetch.request import HttpRequest

Send = Callable[[HttpRequest, str], Awaitable[Capture]]
"""A function that sends a request with this Authorization, if it is not empty."""

MAX_REFUSALS = 3
_MAX_FOLDERS = 1000
_MAX_STALE = 2
log = logging.getLogger(__name__)


def _folder(url: str) -> str:
    return url.partition("?")[0].rpartition("/")[0]


def _challenge(capture: Capture) -> Challenge | None:
    return best_challenge(capture.headers.getall("WWW-Authenticate", ())) if capture.status == 401 else None


class HttpAuth:
    """Sends the password once it is asked for, and from then on unasked within that folder, as browsers do."""

    def __init__(self, order: CredentialOrder, hold: Hold, secrets: Secrets, saved: dict[str, Any]) -> None:
        self.order, self.hold = order, hold
        self._user, self._password = reveal(order.user or ""), reveal(order.password or "")
        secrets.add(basic_token(self._user, self._password))
        self._folders: dict[str, Challenge] = {}
        self._accepted_realms: set[str] = set()
        self._refusals: Counter[str] = Counter()
        self._probe_url: str = saved.get("witness", "")
        """A URL that asked for the password and took it."""
        self._lock = asyncio.Lock()

    def dump(self) -> dict[str, Any]:
        return {"witness": self._probe_url}

    async def fetch(self, request: HttpRequest, send: Send, *, may_pause: bool) -> Capture:
        self.hold.check()
        known = self._known_challenge(request.url)
        capture = await send(request, self._answer(known, request) if known else "")
        challenge = _challenge(capture)
        if challenge is None:
            return capture
        async with self._lock:  # so that many toes do not all try a wrong password
            self.hold.check()
            realm = challenge.realm
            if self._refusals[realm] >= MAX_REFUSALS or self._refusals.total() >= MAX_REFUSALS**2:
                return capture
            if not (known and known.scheme == challenge.scheme == "basic"):
                capture = await self._authenticate(challenge, request, send)
            if capture.status == 401 and may_pause:
                if not await self._still_works(send):
                    raise self.hold.begin(
                        f"{request.url.partition('?')[0]} refused the user and password for {self.order.site}. "
                        "Correct them and start the crawl again; if that page is closed to this user, exclude it"
                    )
                if realm not in self._accepted_realms:
                    self._refusals[realm] += 1
            return capture

    async def _authenticate(self, challenge: Challenge, request: HttpRequest, send: Send) -> Capture:
        for _ in range(1 + _MAX_STALE):
            capture = await send(request, self._answer(challenge, request))
            renewed = _challenge(capture)
            if not (renewed and renewed.is_stale):
                break
            challenge = renewed
        log.debug("%s login to %s: status %d", challenge.scheme, self.order.site, capture.status)
        if capture.status != 401:
            self._remember(request, challenge, is_proof=capture.status < 400)
        return capture

    async def _still_works(self, send: Send) -> bool:
        """Try the probe URL, to tell a page that is closed to this user from a password that is wrong."""
        if not self._probe_url:
            return False
        request = HttpRequest(self._probe_url)
        challenge = _challenge(await send(request, ""))
        return challenge is None or (await self._authenticate(challenge, request, send)).status != 401

    def _remember(self, request: HttpRequest, challenge: Challenge, is_proof: bool) -> None:
        if len(self._folders) >= _MAX_FOLDERS:
            self._folders.clear()
            self._accepted_realms.clear()
        self._folders[_folder(request.url)] = challenge
        self._accepted_realms.add(challenge.realm)
        if is_proof and request.method == "GET":
            self._probe_url = request.url.partition("?")[0]  # a form may have put a password in the query

    def _known_challenge(self, url: str) -> Challenge | None:
        folder = _folder(url)
        while folder not in self._folders and folder.count("/") > 2:
            folder = folder.rpartition("/")[0]
        return self._folders.get(folder)

    def _answer(self, challenge: Challenge, request: HttpRequest) -> str:
        target = split_url(request.url)[1]
        return challenge.answer(self._user, self._password, request.method, target, request.body, os.urandom(16).hex())
