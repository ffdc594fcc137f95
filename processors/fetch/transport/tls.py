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
_BROWSERS_OLDER_CIPHERS = (
    "ECDHE-ECDSA-AES128-SHA:ECDHE-ECDSA-AES256-SHA:ECDHE-RSA-AES128-SHA:ECDHE-RSA-AES256-SHA:"
    "AES128-GCM-SHA256:AES256-GCM-SHA384:AES128-SHA:AES256-SHA:AES128-SHA256:AES256-SHA256"
)
"""CBC and RSA key exchange, which Python leaves out. They are offered last."""
_NO_ISSUER = (2, 20, 21)
"""OpenSSL's X509_V_ERR codes for a chain that ends short of a root."""
_OP_LEGACY_SERVER_CONNECT = 0x4  # the ssl module names it from Python 3.12 on
_TRY_LEGACY = "(fetch.legacy_tls: true may allow it)"
_TRY_UNVERIFIED = "(fetch.verify_certificates: false allows it)"
_TRY_AN_AUTHORITY = "(SSL_CERT_FILE can name its authority, or fetch.verify_certificates: false allows it)"
_SESSIONS_BYTES, _ROUTE_BYTES, _SESSION_BYTES = 16 << 20, 400, 8000


class MissingIssuer(FetchFailed):
    """A chain of certificates ends short of a root. It has those that were `sent` and that we `added`, in DER."""

    def __init__(self, failure: FetchFailed, sent: list[bytes], added: tuple[bytes, ...]) -> None:
        super().__init__(failure.status, failure.reason, retry=False)
        self.sent, self.added = sent, added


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
    context.options |= _OP_LEGACY_SERVER_CONNECT  # browsers accept a server that lacks secure renegotiation
    usual = ":".join(each["name"] for each in context.get_ciphers() if each["protocol"] != "TLSv1.3")
    context.set_ciphers(_LEGACY_CIPHERS if legacy else f"{usual}:{_BROWSERS_OLDER_CIPHERS}")
    if legacy:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            context.minimum_version = ssl.TLSVersion.TLSv1
    return context


def context_with(intermediates: tuple[bytes, ...], legacy: bool, match_name: bool) -> ssl.SSLContext:
    """A context that can build chains through these certificates. Follow the handshake with `check_root`."""
    context = tls_context(True, legacy, match_name)
    context.verify_flags &= ~ssl.VERIFY_X509_PARTIAL_CHAIN  # with it, each of them would count as a root
    context.load_verify_locations(cadata=b"".join(intermediates))
    return context


def check_root(connection: ssl.SSLObject, intermediates: tuple[bytes, ...]) -> None:
    """Python can only add a certificate to those that are trusted, so make sure that the chain did not end in one."""
    chain = _chain(connection, "get_verified_chain")
    if not chain or chain[-1] in intermediates:
        raise bad_certificate("its issuer is not a known authority")


def _chain(connection: ssl.SSLObject, method: str) -> list[bytes]:
    """The `ssl` module makes these methods public only from Python 3.13 on."""
    certificates = getattr(connection._sslobj, method)() or ()  # type: ignore[attr-defined]
    return [ssl.PEM_cert_to_DER_cert(each.public_bytes()) for each in certificates]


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


def handshake_failure(
    error: ssl.SSLError, connection: ssl.SSLObject, added: tuple[bytes, ...], order: FetchOrder
) -> FetchFailed:
    if isinstance(error, ssl.SSLCertVerificationError):
        failure = bad_certificate(getattr(error, "verify_message", None) or str(error))
        if getattr(error, "verify_code", None) in _NO_ISSUER:
            return MissingIssuer(failure, _chain(connection, "get_unverified_chain"), added)
        return failure
    hung_up = isinstance(error, ssl.SSLEOFError | ssl.SSLSyscallError | ssl.SSLZeroReturnError)
    cause = "closed during the handshake" if hung_up else getattr(error, "reason", None) or str(error)
    advice = "" if order.legacy_tls else f" {_TRY_LEGACY}"
    return FetchFailed(Status.CONNECT_FAILED, f"TLS: {cause.replace('_', ' ').lower()}{advice}", retry=hung_up)
