"""Fetches the intermediate certificates that a server left out, from where its own certificate says they are (AIA)."""

import asyncio
import contextlib
import logging
import ssl
import warnings
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, NamedTuple

from toecrawl.engine.util.clock import Clock
from toecrawl.engine.util.lru import LruCache
from toecrawl.engine.waiting import Wait, waiting_for
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.codings import read_at_most
from toecrawl.engine.web.urls import Base, parse_url, without_userinfo
from toecrawl.processors.fetch.failure import FetchFailed

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

MAX_BYTES = 64 << 10
MAX_SECONDS = 10
"""For one request."""
MAX_LEVELS = 3
"""How many certificates may be missing from one chain."""
MAX_FOR_A_SITE = 30
_MAX_URLS, _MAX_REDIRECTS, _MAX_IN_A_FILE = 2, 3, 10
_CACHE_BYTES, _ENTRY_BYTES = 4 << 20, 1000
_FAILURE_SECONDS = 20
log = logging.getLogger(__name__)


class _Download(NamedTuple):
    body: bytes = b""
    failure: str = ""
    may_retry: bool = False
    ended: float = 0


class Issuers:
    """Finds issuers, with one request for all the sites that share one. `get` must go through the address guard."""

    def __init__(self, get: Callable[[str], Awaitable[Capture]], clock: Clock) -> None:
        self._get, self._clock = get, clock
        self._downloads: LruCache[_Download] = LruCache(_CACHE_BYTES)
        self._pending: dict[str, asyncio.Event] = {}

    async def next_above(self, chain: list[bytes], failure: FetchFailed) -> list[bytes]:
        """The certificates that continue a chain, in DER. If there are none, raises `failure` with the cause."""
        try:
            top = _top_of(chain)
            urls = _issuer_urls(top)
        except Exception:  # the library has many kinds of error for a malformed certificate
            raise failure from None
        cause, may_retry = "", False
        for url in urls[:_MAX_URLS]:
            download = await self._download(url)
            if found := [each for each in _issuers_in(download.body, top) if each not in chain]:
                return found
            cause = f"; its issuer was sought at {url[:200]}: {download.failure or 'no intermediate is there'}"
            may_retry |= download.may_retry
        raise FetchFailed(failure.status, failure.reason + cause, may_retry)

    async def _download(self, url: str) -> _Download:
        while pending := self._pending.get(url):
            with waiting_for(Wait.CONNECTION, MAX_SECONDS):
                await pending.wait()
        known = self._downloads.get(url)
        if known and not (known.failure and self._clock() > known.ended + _FAILURE_SECONDS):
            return known
        self._pending[url] = asyncio.Event()
        try:
            download = (await self._follow(url))._replace(ended=self._clock())
            return self._downloads.put(url, download, _ENTRY_BYTES + len(url) + len(download.body))
        finally:
            self._pending.pop(url).set()

    async def _follow(self, url: str) -> _Download:
        for _ in range(1 + _MAX_REDIRECTS):
            log.debug("fetching a missing certificate from %s", url)
            try:
                answer = await self._get(url)
                if not (300 < answer.status < 400 and "Location" in answer.headers):
                    break
                url = without_userinfo(parse_url(Base(url).resolve(answer.headers["Location"]) or ""))
            except FetchFailed as failure:
                return _Download(failure=failure.reason, may_retry=failure.retry)
            except ValueError:
                return _Download(failure="a bad redirect")
        if answer.status != 200:
            return _Download(failure=f"HTTP {answer.status}", may_retry=answer.status >= 500)
        if answer.truncated:
            return _Download(failure="the answer is too large or broke off", may_retry=answer.truncated != "length")
        return _Download(read_at_most(answer.content(), MAX_BYTES)[0])


def _top_of(chain: list[bytes]) -> "Certificate":
    """Where the way up from the server's own certificate ends. Servers also send unrelated ones, in any order."""
    from cryptography import x509  # few crawls need it

    top, *others = map(x509.load_der_x509_certificate, chain)
    by_subject = {each.subject: each for each in others}
    while top.issuer in by_subject:
        top = by_subject.pop(top.issuer)
    return top


def _issuer_urls(certificate: "Certificate") -> list[str]:
    from cryptography import x509
    from cryptography.x509.oid import AuthorityInformationAccessOID

    urls = []
    for each in certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess).value:
        if each.access_method == AuthorityInformationAccessOID.CA_ISSUERS:
            with contextlib.suppress(ValueError):  # such as an ldap: URL
                urls.append(without_userinfo(parse_url(str(each.access_location.value))))
    return urls


def _issuers_in(body: bytes, below: "Certificate") -> list[bytes]:
    """The certificates in a file that claim to have issued this one, other than roots. OpenSSL checks that claim."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

    readers: list[Callable[[bytes], list[Certificate]]] = [
        lambda der: [x509.load_der_x509_certificate(der)],
        x509.load_pem_x509_certificates,
        pkcs7.load_der_pkcs7_certificates,
        pkcs7.load_pem_pkcs7_certificates,
    ]
    for read in readers:
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            issuers = [each for each in read(body) if each.subject == below.issuer != each.issuer]
            found = [each.public_bytes(Encoding.DER) for each in issuers[:_MAX_IN_A_FILE]]
            if found:  # OpenSSL must be able to read them too
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=b"".join(found))
            return found
    return []
