"""Why a reference that a page holds was not followed, apart from the ordinary verdicts of the scope."""

import re
from typing import NamedTuple
from urllib.parse import quote

from toecrawl.engine.link import Hop, Link

MAX_URL_LENGTH = 8000
TRIMMED = "".join(map(chr, range(0x21)))
"""What browsers take off both ends of a reference."""

INVALID = "invalid"
SCHEME = "scheme"
TOO_LONG = "max_length"
MAX_LINKS = "max_links"
NOFOLLOW = "nofollow"
FAILING_GUESSES = "failing_guesses"
ERROR_PAGE = "error_page"
PAGE_OUT_OF_SCOPE = "page_out_of_scope"

Dropped = tuple[str, Link]

_LOGGED_LENGTH = 500
_VISIBLE = "".join(map(chr, range(0x21, 0x7F)))
_USERINFO = re.compile(r"(?<=//)[^/?#\s]+@")
_WITHIN_THE_PAGE = ("data:", "javascript:", "about:", "blob:")


class Reason(NamedTuple):
    annotation: str
    """The word under which crawl.log counts a page's links of this kind. Empty if it does not."""
    meaning: str


REASONS = {
    INVALID: Reason("badLinks", "it is not a valid URL"),
    SCHEME: Reason("otherSchemes", "it is not an http or https URL"),
    TOO_LONG: Reason("longLinks", f"it is longer than {MAX_URL_LENGTH:,} characters"),
    MAX_LINKS: Reason("extraLinks", "its page has more links than are taken from one page"),
    NOFOLLOW: Reason("", "its page asks that its links not be followed"),
    FAILING_GUESSES: Reason("", "it was guessed from a script whose guesses keep failing"),
    ERROR_PAGE: Reason("errorPageLinks", "it stands on an error page or in the body of a redirect"),
    PAGE_OUT_OF_SCOPE: Reason("strayEmbeds", "a sitemap lists it for a page that is out of scope"),
}


def is_within_the_page(reference: str) -> bool:
    """Whether a reference names nothing that could be fetched, as `data:` and `javascript:` do."""
    return reference.lstrip(TRIMMED)[:11].lower().startswith(_WITHIN_THE_PAGE)


def as_logged(reference: str) -> str:
    """A reference as scope.log shows it: one word of ASCII, without a password, and cut short if it is overlong."""
    if len(reference) > MAX_URL_LENGTH:
        reference = reference[:_LOGGED_LENGTH] + "..."
    if "@" in reference:
        reference = _USERINFO.sub("", reference, 1)
    return quote(reference.strip(TRIMMED), _VISIBLE, errors="replace") or "-"


def fit_to_log(link: Link) -> Link:
    """The link itself, or an escaped copy if its URL would break a line of scope.log."""
    url = link.url
    if 0 < len(url) <= MAX_URL_LENGTH and url.isascii() and url.isprintable() and " " not in url:
        return link
    return Link(as_logged(url), Hop(link.hop))


def dropped(reason: str, reference: str, hop: Hop) -> Dropped:
    return reason, Link(as_logged(reference), hop)
