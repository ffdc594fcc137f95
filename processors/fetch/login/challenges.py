"""Reading WWW-Authenticate, and answering Basic (RFC 7617) and Digest (RFC 7616).

aiohttp's Digest works only within its own client, reads one challenge, and lacks SHA-512-256 and `userhash`.
"""

import hashlib
import re
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import quote

_HASHES = {"MD5": "md5", "SHA-256": "sha256", "SHA-512-256": "sha512_256"}
"""Digest's algorithms and hashlib's names for them, weakest first."""
_PART = re.compile(r'([^\s,="]++)(?:\s*+=\s*+(?:"((?:[^"\\]|\\.)*+)"?|([^\s,]*+)))?')
_MAX_HEADER = 8192


@dataclass
class Challenge:
    """One challenge of WWW-Authenticate. Its text is the wire's bytes as Latin-1."""

    scheme: str
    parameters: dict[str, str] = field(default_factory=dict)
    uses: int = 0

    @property
    def realm(self) -> str:
        return self.parameters.get("realm", "")

    @property
    def is_stale(self) -> bool:
        return self.parameters.get("stale", "").lower() == "true"

    @property
    def strength(self) -> int:
        """The challenge's rank, higher for a stronger hash. Zero if it cannot be answered."""
        if self.scheme == "basic":
            return 1
        is_whole = self.scheme == "digest" and "nonce" in self.parameters and self._qop is not None
        return 2 + list(_HASHES).index(self._hash) if is_whole and self._hash in _HASHES else 0

    @property
    def _hash(self) -> str:
        return self.parameters.get("algorithm", "MD5").upper().removesuffix("-SESS")

    @property
    def _qop(self) -> str | None:
        offered = self.parameters.get("qop", "").lower().replace(",", " ").split()
        return next((qop for qop in ("auth", "auth-int") if qop in offered), None) if offered else ""

    def answer(self, user: str, password: str, method: str, target: str, body: bytes, cnonce: str) -> str:
        """The value of the Authorization header that answers the challenge."""
        if self.scheme == "basic":
            return "Basic " + basic_token(user, password)

        def digest(*parts: str) -> str:
            return hashlib.new(_HASHES[self._hash], ":".join(parts).encode("latin-1")).hexdigest()

        self.uses += 1
        given = self.parameters
        qop, nonce = self._qop, given["nonce"]
        count = f"{self.uses:08x}"
        name = user.encode().decode("latin-1")
        secret = digest(name, self.realm, password.encode().decode("latin-1"))
        has_session = given.get("algorithm", "").upper().endswith("-SESS")
        if has_session:
            secret = digest(secret, nonce, cnonce)
        request = digest(method, target, *([digest(body.decode("latin-1"))] if qop == "auth-int" else []))
        response = digest(secret, nonce, count, cnonce, qop, request) if qop else digest(secret, nonce, request)
        if given.get("userhash", "").lower() == "true":
            fields = [_quoted("username", digest(name, self.realm)), "userhash=true"]
        else:
            fields = [_quoted("username", user) if user.isascii() else f"username*=UTF-8''{quote(user, safe='')}"]
        fields += map(_quoted, ("realm", "nonce", "uri", "response"), (self.realm, nonce, target, response))
        fields += [f"algorithm={given['algorithm']}"] if "algorithm" in given else []
        fields += [_quoted("opaque", given["opaque"])] if "opaque" in given else []
        fields += [f"qop={qop}", f"nc={count}"] if qop else []
        fields += [_quoted("cnonce", cnonce)] if qop or has_session else []
        return "Digest " + ", ".join(fields)


def basic_token(user: str, password: str) -> str:
    return b64encode(f"{user}:{password}".encode()).decode()


def _quoted(name: str, value: str) -> str:
    escaped = re.sub(r'["\\]', r"\\\g<0>", re.sub(r"[\x00-\x1f\x7f]", " ", value))
    return f'{name}="{escaped}"'


def best_challenge(headers: Iterable[str]) -> Challenge | None:
    """The strongest challenge that can be answered. One header may hold several."""
    found: list[Challenge] = []
    for part in _PART.finditer(", ".join(headers)[:_MAX_HEADER]):
        name, quoted, bare = part.groups()
        if quoted is None and bare is None:
            found.append(Challenge(name.lower()))
        elif found:
            found[-1].parameters.setdefault(name.lower(), bare if quoted is None else re.sub(r"\\(.)", r"\1", quoted))
    return max((each for each in found if each.strength), key=lambda each: each.strength, default=None)
