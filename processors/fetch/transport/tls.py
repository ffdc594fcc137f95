"""TLS settings, and TLS failures in words that name the setting which would get past them."""

import ssl
import warnings
from typing import Any

from toecrawl.engine.order.order import FetchOrder
from toecrawl.engine.status import Status
from toecrawl.engine.util.descriptors import require_a_descriptor
from toecrawl.processors.fetch.failure import FetchFailed

_LEGACY_CIPHERS = "ALL:!aNULL:!eNULL:@SECLEVEL=0"
_OP_LEGACY_SERVER_CONNECT = 0x4  # the ssl module names it from Python 3.12 on
_TRY_LEGACY = "(fetch.legacy_tls: true may allow it)"
_TRY_UNVERIFIED = "(fetch.verify_certificates: false allows it)"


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
    advice = _TRY_LEGACY if "too weak" in cause else _TRY_UNVERIFIED
    return FetchFailed(Status.CONNECT_FAILED, f"bad certificate: {cause.rstrip('.')} {advice}", retry=False)


def handshake_failure(error: OSError, order: FetchOrder) -> FetchFailed:
    if isinstance(error, ssl.SSLCertVerificationError):
        return bad_certificate(getattr(error, "verify_message", None) or str(error))
    hung_up = isinstance(error, ssl.SSLEOFError) or not isinstance(error, ssl.SSLError)
    cause = "closed during the handshake" if hung_up else getattr(error, "reason", None) or str(error)
    advice = "" if order.legacy_tls else f" {_TRY_LEGACY}"
    return FetchFailed(Status.CONNECT_FAILED, f"TLS: {cause.replace('_', ' ').lower()}{advice}", retry=hung_up)
