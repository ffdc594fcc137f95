"""Takes secrets out of an exchange before anything else sees it."""

import re
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from toecrawl.engine.storage.spool import Spool
from toecrawl.engine.uri import MAX_BODY
from toecrawl.engine.web.capture import Capture, sha1_label
from toecrawl.engine.web.http1 import parse_headers

MASK = b"***"
ECHO_MASK = "x" * 32
"""What replaces an echoed secret. It fits anywhere in a URL or a page, and still passes for a session id."""
MIN_SECRET = 6
MIN_TOKEN = 12
MAX_TOKENS = 64
MAX_INFLATION = 100

_OVERLAP = 64 << 10
_FIELD = re.compile(rb"^([^:\s]+)([ \t]*:[ \t]*)(.*(?:\n[ \t].*)*)", re.MULTILINE)
_FRAMING = re.compile(rb"^(?=(?:content-(?:length|encoding)|transfer-encoding)[ \t]*:)", re.MULTILINE | re.IGNORECASE)
_SESSION_NAME = re.compile("sess|sid|auth|token|login|logged|pass|remember|jwt", re.IGNORECASE)
# Not a URL, a path or a date; and with a long run, or with both letters and digits.
_TOKEN = re.compile(r"(?!https?:|/[a-z0-9_-]*(?:[/?.]|$)|\d{4}-\d\d-)(?:.*[A-Za-z0-9]{16}|(?=.*\d).*[A-Za-z])")
_MASKED_FIELD = re.compile(rf"(?<=[?&])[^&=]*={ECHO_MASK}(?:&|$)|;[^;/?=]*={ECHO_MASK}(?=[;/?]|$)")


def _spellings(character: str) -> bytes:
    """A pattern for the character as it is, and as a URL, HTML or JSON may escape it."""
    if character.isascii() and character.isalnum():
        return character.encode()
    forms = [rb"&(?:amp;)?#?\w{1,8};", rb"(?:\\u[0-9a-fA-F]{4}){1,2}"]
    if character == " ":
        forms += [rb"\+", rb"%2[bB]"]
    for encoding in ("utf-8", "gb18030", "latin-1"):
        with suppress(UnicodeError):
            raw = character.encode(encoding)
            forms += [b"(?i:%s)" % b"".join(b"%%(?:25)?%02x" % byte for byte in raw), rb"\\?" + re.escape(raw)]
    return b"(?:%s)" % b"|".join(dict.fromkeys(forms))


class _Needle:
    def __init__(self, text: str) -> None:
        self.text = text
        self.literal = max(re.findall("[A-Za-z0-9]*", text), key=len).encode()
        """The longest run of letters and digits. No escaping changes it, so a quick search for it comes first."""

    @cached_property
    def pattern(self) -> re.Pattern[bytes]:
        spelt = b"".join(map(_spellings, self.text))
        if len(self.text) < 10 and (self.text.isdigit() or self.text.isalpha()):  # may be part of an ordinary word
            kind = rb"[0-9]" if self.text.isdigit() else rb"[A-Za-z]"
            spelt = rb"(?:(?<!%s)|(?<=%%..))%s(?!%s)" % (kind, spelt, kind)
        return re.compile(spelt)


def _needles(secret: str) -> list[_Needle]:
    """The secret, and its base64 at each of the three places where it may begin within a longer text."""
    raw = secret.encode()
    forms = [secret]
    for encode in (b64encode, urlsafe_b64encode):
        forms.append(encode(raw).decode().rstrip("="))
        forms += [encode(raw[skip : len(raw) - (len(raw) - skip) % 3]).decode() for skip in range(3)]
    return [_Needle(form) for form in dict.fromkeys(forms) if form == secret or len(form) >= 8]


def without_masked_fields(url: str) -> str:
    """The URL without masked session ids. A server may take one for wrong, where with none it goes by the cookie."""
    return _MASKED_FIELD.sub("", url).rstrip("?&") if ECHO_MASK in url else url


def cookie_pairs(header: str) -> list[tuple[str, str]]:
    return [(name.strip(), value.strip()) for name, _, value in (pair.partition("=") for pair in header.split(";"))]


class Secrets:
    """What to look for in responses: the job's secrets, and the latest values of the cookies that hold a login."""

    def __init__(self) -> None:
        self._job_secrets: dict[str, list[_Needle]] = {}
        self._tokens: dict[str, list[_Needle]] = {}

    def add(self, secret: str) -> None:
        if len(secret) >= MIN_SECRET and secret not in self._job_secrets:
            self._job_secrets[secret] = _needles(secret)

    def add_cookies(self, pairs: Iterable[tuple[str, str]], login_names: Collection[str] = ()) -> None:
        """Add session tokens. A language, a date or a path is left alone, since pages hold those for other reasons."""
        for name, value in pairs:
            if name in login_names or _SESSION_NAME.search(name):
                token = unquote(value.strip('"'), "latin-1")
                if len(token) >= MIN_TOKEN and _TOKEN.match(token):
                    self._tokens[token] = self._tokens.pop(token, []) or _needles(token)
        while len(self._tokens) > MAX_TOKENS:
            del self._tokens[next(iter(self._tokens))]

    def masker(self) -> "Masker":
        groups = [*self._job_secrets.values(), *self._tokens.values()]
        return Masker([needle for group in groups for needle in group])


class Masker:
    """Masks a fixed set of secrets. It is immutable, so a thread may use it."""

    def __init__(self, needles: list[_Needle]) -> None:
        self._needles = sorted(needles, key=lambda needle: -len(needle.text))

    def scrub(self, data: bytes) -> bytes:
        for needle in self._needles:
            if needle.literal in data:
                data = needle.pattern.sub(ECHO_MASK.encode(), data)
        return data

    def mask(self, capture: Capture, secret_headers: Collection[str], scratch: Path | None = None) -> Capture:
        """A copy without secrets, whose `masked` names the parts that differ from the wire's."""
        request = self.scrub(_mask_fields(capture.request, {"authorization", *secret_headers}))
        head = self.scrub(_mask_fields(capture.head, {"authentication-info", *secret_headers}))
        changed = {"request": request != capture.request, "response-headers": head != capture.head}
        masked = replace(capture, request=request, head=head)
        changed["response-body"] = self._body_has_secrets(capture)
        if changed["response-body"]:
            self._mask_body(masked, scratch)
        if masked.head != capture.head:
            masked.headers = parse_headers(masked.head.decode("latin-1").split("\n")[1:])
        masked.masked = tuple(part for part, differs in changed.items() if differs)
        return masked

    def _body_has_secrets(self, capture: Capture) -> bool:
        tail = b""
        for piece in _content(capture) if self._needles else ():
            data = tail + piece
            if self.scrub(data) != data:
                return True
            tail = data[-_OVERLAP:]
        # A trailer or a chunk's extension is in no payload.
        return capture.framed is not capture.payload and any(self.scrub(piece) != piece for piece in capture.framed)

    def _mask_body(self, capture: Capture, scratch: Path | None) -> None:
        """Replace the body with a decoded and masked one, and rename the headers that told how it was sent."""
        body = Spool(scratch)
        tail, size = b"", 0
        for piece in _content(capture):
            size += len(piece)
            data = self.scrub(tail + piece)
            body.write(data[:-_OVERLAP])
            tail = data[-_OVERLAP:]
        body.write(tail)
        if size > _max_decoded_size(capture):
            capture.truncated = "length"
        if capture.head:
            head = _FRAMING.sub(b"X-Archive-Orig-", capture.head).rstrip(b"\r\n")
            capture.head = b"%s\r\nContent-Length: %d\r\n\r\n" % (head, body.size)
        capture.framed = capture.payload = body
        capture.payload_digest = sha1_label(body)


def _max_decoded_size(capture: Capture) -> int:
    return max(MAX_BODY, MAX_INFLATION * capture.payload.size)


def _content(capture: Capture) -> Iterator[bytes]:
    room = _max_decoded_size(capture)
    for piece in capture.content():
        yield piece
        room -= len(piece)
        if room < 0:
            return


def _mask_cookie(pair: bytes) -> bytes:
    name, equals, _ = pair.partition(b"=")
    return name + equals + MASK if equals else MASK


def _mask_fields(head: bytes, names: Collection[str]) -> bytes:
    def masked(field: re.Match[bytes]) -> bytes:
        name = field[1].decode("latin-1").lower()
        value = field[3].removesuffix(b"\r")
        if name == "cookie":
            value = b";".join(map(_mask_cookie, value.split(b";")))
        elif name in ("set-cookie", "set-cookie2"):
            pair, semicolon, attributes = value.partition(b";")
            value = _mask_cookie(pair) + semicolon + attributes
        elif name in names:
            value = MASK
        return field[1] + field[2] + value + (b"\r" if field[3].endswith(b"\r") else b"")

    return _FIELD.sub(masked, head)
