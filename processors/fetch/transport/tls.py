"""TLS settings and sessions, and TLS failures in words that name the setting which would get past them."""

import ssl
import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from toecrawl.engine.order.order import FetchOrder
from toecrawl.engine.status import Status
from toecrawl.engine.util.descriptors import require_a_descriptor
from toecrawl.engine.util.lru import LruCache
from toecrawl.processors.fetch.failure import FetchFailed

_LEGACY_CIPHERS = "ALL:!aNULL:!eNULL:@SECLEVEL=0"
_OP_LEGACY_SERVER_CONNECT = 0x4  # the ssl module names it from Python 3.12 on
_TRY_LEGACY = "(fetch.legacy_tls: true may allow it)"
_TRY_UNVERIFIED = "(fetch.verify_certificates: false allows it)"
_TRY_AN_AUTHORITY = "(SSL_CERT_FILE can name its authority, or fetch.verify_certificates: false allows it)"
_SESSIONS_BYTES, _ROUTE_BYTES, _SESSION_BYTES = 16 << 20, 400, 8000


@dataclass(slots=True)
class _Route:
    handshakes: int = 0
    may_resume: bool = True
    session: ssl.SSLSession | None = None


class Sessions:
    """TLS sessions to resume. Keeping one costs time, so it is done only for a route that has needed two handshakes."""

    def __init__(self) -> None:
        self._routes: LruCache[_Route] = LruCache(_SESSIONS_BYTES)

    def for_handshake(self, route: Hashable) -> ssl.SSLSession | None:
        known = self._routes.get(route) or self._routes.put(route, _Route(), _ROUTE_BYTES)
        known.handshakes += 1
        return known.session

    def keep(self, route: Hashable, connection: ssl.SSLObject) -> None:
        """Call it after a connection's first response, since TLS 1.3 sends its ticket after the handshake."""
        known = self._routes.peek(route)
        if known and known.may_resume and known.handshakes > 1 and not connection.session_reused:
            known.session = connection.session
            self._routes.put(route, known, _SESSION_BYTES)

    def refuse(self, route: Hashable) -> None:
        """Offer the route no session again, since a handshake with one has failed."""
        self._routes.put(route, _Route(may_resume=False), _ROUTE_BYTES)


def tls_context(verify: bool, legacy: bool, match_name: bool) -> ssl.SSLContext:
    """A new context, which is slow to make. Without `match_name`, follow the handshake with `check_name`."""
    require_a_descriptor()  # without one, OpenSSL loads no authority and says nothing
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13 sets it, and then refuses what browsers accept
    context.check_hostname = verify and match_name
    if not verify:
        context.verify_mode = ssl.CERT_NONE
    if legacy:
        context.set_ciphers(_LEGACY_CIPHERS)
        context.options |= _OP_LEGACY_SERVER_CONNECT
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            context.minimum_version = ssl.TLSVersion.TLSv1
    return context


def needs_name_check(host: str, order: FetchOrder) -> bool:
    """Whether we must match the name ourselves: unlike browsers, OpenSSL lets no wildcard cover an underscore."""
    return order.verify_certificates and "_" in host


def check_name(host: str, certificate: dict[str, Any] | None) -> None:
    host = host.rstrip(".")
    names = {name.lower() for kind, name in (certificate or {}).get("subjectAltName", ()) if kind == "DNS"}
    parent = host.partition(".")[2]
    if host not in names and not ("." in parent and f"*.{parent}" in names):
        raise bad_certificate(f"Hostname mismatch, certificate is not valid for '{host}'")


def bad_certificate(cause: str) -> FetchFailed:
    advice = _TRY_LEGACY if "too weak" in cause else _TRY_AN_AUTHORITY if "issuer" in cause else _TRY_UNVERIFIED
    return FetchFailed(Status.CONNECT_FAILED, f"bad certificate: {cause.rstrip('.')} {advice}", retry=False)


def handshake_failure(error: ssl.SSLError, order: FetchOrder) -> FetchFailed:
    if isinstance(error, ssl.SSLCertVerificationError):
        return bad_certificate(getattr(error, "verify_message", None) or str(error))
    hung_up = isinstance(error, ssl.SSLEOFError | ssl.SSLSyscallError | ssl.SSLZeroReturnError)
    cause = "closed during the handshake" if hung_up else getattr(error, "reason", None) or str(error)
    advice = "" if order.legacy_tls else f" {_TRY_LEGACY}"
    return FetchFailed(Status.CONNECT_FAILED, f"TLS: {cause.replace('_', ' ').lower()}{advice}", retry=hung_up)
