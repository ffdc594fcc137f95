"""HTTP Digest authentication with MD5, as Heritrix's clients speak it: with `qop=auth` (RFC 7616), or without."""

import hashlib
import hmac
import re
import secrets
import time
from collections.abc import Callable

from toecrawl.webui.errors import Refusal

REALM = "Authentication Required"
NONCE_SECONDS = 300
MAX_USES = 1000
_PARAMETER = re.compile(r'\b(\w{1,20})\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))')


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _md5(*parts: str) -> str:
    return hashlib.md5(_bytes(":".join(parts))).hexdigest()


def _parameters(text: str) -> dict[str, str]:
    return {name.lower(): bare or re.sub(r"\\(.)", r"\1", quoted) for name, quoted, bare in _PARAMETER.findall(text)}


class DigestAuthority:
    """Checks a password under any user name. Nonces are signed, not stored, so strangers' requests take no memory."""

    def __init__(self, password: str, domain: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._password, self._domain, self._clock = password, domain, clock
        self._key, self._began = secrets.token_bytes(32), clock()
        self._counts_used: dict[str, set[int]] = {}

    def check(self, method: str, target: str, credentials: str) -> None:
        """Check what follows `Digest` in a request's header. If it is wrong, raise a Refusal with a new challenge."""
        given = _parameters(credentials)
        user, nonce, count, cnonce = (given.get(name, "") for name in ("username", "nonce", "nc", "cnonce"))
        protection = (count, cnonce, "auth") if "qop" in given else ()
        if given.get("uri") != target or (protection and not re.fullmatch("[0-9a-fA-F]{8}", count)):
            raise self._refusal("use Digest authentication, with the console's token as the password")
        expected = _md5(_md5(user, REALM, self._password), nonce, *protection, _md5(method, target))
        if not hmac.compare_digest(_bytes(given.get("response", "")), _bytes(expected)):
            raise self._refusal("the password is wrong; it is the console's token")
        # Without a count, only the response tells one request from another.
        if not self._use(nonce, int(count if protection else expected, 16)):
            raise self._refusal("the nonce has expired or has been used", stale=True)

    def _use(self, nonce: str, count: int) -> bool:
        """Spend a nonce's count, if it is valid. Counts may come out of order, as a browser sends several at once."""
        used = self._counts_used
        while used and self._has_expired(oldest := next(iter(used))):
            del used[oldest]
        is_ours = hmac.compare_digest(_bytes(nonce), _bytes(self._signed(nonce.rpartition("-")[0])))
        if not is_ours or self._has_expired(nonce):
            return False
        counts = used.setdefault(nonce, set())
        if count in counts or len(counts) >= MAX_USES:
            return False
        counts.add(count)
        return True

    def _age(self) -> int:
        return int(self._clock() - self._began)

    def _has_expired(self, nonce: str) -> bool:
        return self._age() - int(nonce.partition("-")[0]) >= NONCE_SECONDS

    def _signed(self, stamp: str) -> str:
        return f"{stamp}-{hmac.digest(self._key, _bytes(stamp), 'sha256').hex()[:32]}"

    def _refusal(self, message: str, stale: bool = False) -> Refusal:
        nonce = self._signed(f"{self._age()}-{secrets.token_hex(8)}")
        challenge = f'Digest realm="{REALM}", domain="{self._domain}", nonce="{nonce}", algorithm=MD5, qop="auth"'
        return Refusal(401, message, challenge + (", stale=true" if stale else ""))
