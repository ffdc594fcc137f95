"""A cookie, and reading one from a Set-Cookie header (RFC 6265, sections 5.1 to 5.3)."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from toecrawl.engine.web.urls import is_address, site_of

# The limits that browsers apply.
MAX_COOKIE_BYTES = 4096
MAX_ATTRIBUTE_BYTES = 1024
MAX_LIFETIME = 400 * 24 * 3600

_BLANK = " \t"
_SENDABLE = re.compile(r"[\x20-\x3a\x3c-\x7e\x80-\xff]*")
_CONTROL = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")
_MAX_AGE = re.compile("-?[0-9]+")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE_DELIMITER = re.compile(r"[\t\x20-\x2f\x3b-\x40\x5b-\x60\x7b-\x7e]+")
_DATE_FIELDS = {
    "time": re.compile("[0-9]{1,2}:[0-9]{1,2}:[0-9]{1,2}(?![0-9])"),
    "day": re.compile("[0-9]{1,2}(?![0-9])"),
    "month": re.compile("|".join(_MONTHS)),
    "year": re.compile("[0-9]{2,4}(?![0-9])"),
}


@dataclass(frozen=True, slots=True)
class Cookie:
    """A cookie, whose name and value are the wire's bytes as latin-1. Raises ValueError if no header could carry it."""

    name: str
    value: str
    domain: str  # lower case, with no leading dot
    path: str = "/"
    host_only: bool = True
    secure: bool = False
    expires: float | None = None  # Unix time
    http_only: bool = False

    def __post_init__(self) -> None:
        if not self.name or "=" in self.name:
            raise ValueError("a cookie's name cannot be empty or contain '='")
        if len(self.name) + len(self.value) > MAX_COOKIE_BYTES:
            raise ValueError(f"a cookie cannot be longer than {MAX_COOKIE_BYTES} bytes")
        if not _SENDABLE.fullmatch(self.name + self.value):
            raise ValueError("a cookie cannot contain ';', control characters or characters beyond latin-1")

    def is_expired(self, now: float) -> bool:
        return self.expires is not None and self.expires <= now


def parse_set_cookie(header: bytes, host: str, request_path: str, now: float) -> Cookie | None:
    """The cookie that this response may set, perhaps already expired; None if the header must be ignored."""
    if _CONTROL.search(header):
        return None
    pair, *attributes = header.decode("latin-1").split(";")
    name, equals, value = pair.partition("=")
    if not equals:
        return None
    domain = path = ""
    secure = http_only = False
    by_date = by_age = None
    for attribute in attributes:
        key, _, text = attribute.partition("=")
        key, text = key.strip(_BLANK).lower(), text.strip(_BLANK)
        if len(text) > MAX_ATTRIBUTE_BYTES:
            continue
        if key == "domain" and text:
            domain = text.removeprefix(".").lower()
        elif key == "path":
            path = text
        elif key == "secure":
            secure = True
        elif key == "httponly":
            http_only = True
        elif key == "max-age" and _MAX_AGE.fullmatch(text):
            by_age = now + min(max(int(text), 0), MAX_LIFETIME)
        elif key == "expires" and (date := parse_cookie_date(text)) is not None:
            by_date = min(date, now + MAX_LIFETIME)
    shared = bool(domain) and _may_share_with(host, domain)
    if domain and not shared and domain != host:
        return None
    if not path.startswith("/"):
        path = request_path.rpartition("/")[0] or "/"
    expires = by_date if by_age is None else by_age
    name, value = name.strip(_BLANK), value.strip(_BLANK)
    try:
        return Cookie(name, value, domain or host, path, not shared, secure, expires, http_only)
    except ValueError:
        return None


def parse_cookie_date(text: str) -> float | None:
    """The date as Unix time, or None. The fields may come in nearly any order and spelling; a time zone is ignored."""
    fields: dict[str, str] = {}
    for token in _DATE_DELIMITER.split(text.lower()):
        for field, pattern in _DATE_FIELDS.items():
            if field not in fields and (found := pattern.match(token)):
                fields[field] = found[0]
                break
    if len(fields) < len(_DATE_FIELDS):
        return None
    year = int(fields["year"])
    if year < 100:
        year += 1900 if year >= 70 else 2000
    hour, minute, second = map(int, fields["time"].split(":"))
    try:
        date = datetime(year, _MONTHS.index(fields["month"]) + 1, int(fields["day"]), hour, minute, second, tzinfo=UTC)
    except ValueError:
        return None
    return date.timestamp() if year >= 1601 else None


def _may_share_with(host: str, domain: str) -> bool:
    """Whether `domain` holds the host and reaches no further than its site."""
    if is_address(host) or not f".{host}".endswith(f".{domain}"):
        return False
    # Under a public suffix, each name is a site of its own.
    return len(domain) >= max(len(site_of(host)), len(site_of(f"x.{domain}")))
