"""The lines of Heritrix's frontier journal, `F+ URL HOPS VIA`, of which all but the URL may be left out."""

import re
from typing import NamedTuple

from toecrawl.engine.link import Hop
from toecrawl.engine.web.urls import parse_url
from toecrawl.jobs.config.seed_files import seed_url

_TAG = re.compile(r"F[+a-z]")
_HOPS = re.compile(r"(?:(\d{1,9})\+)?([A-Z]*)")
_MAX_HOPS = 1000
_OUR_HOPS = str.maketrans(
    {letter: Hop.LINK for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ" if letter not in list(Hop)} | {"I": Hop.EMBED}
)
"""Heritrix also has I for what it infers, such as a favicon, and S for a submitted form."""


class RecoveryLine(NamedTuple):
    tag: str
    url: str
    hops: str
    via: str


def _hops(text: str) -> str | None:
    """Translate a hop path, or return None. Heritrix writes a long one as a count and then its last 50 hops."""
    if not (found := _HOPS.fullmatch(text)):
        return "" if text == "-" else None
    return (Hop.LINK * min(int(found[1] or 0), _MAX_HOPS) + found[2].translate(_OUR_HOPS))[-_MAX_HOPS:]


def _via(text: str) -> str:
    try:
        return parse_url(text) if text else ""
    except ValueError:
        return ""


def parse_line(line: str) -> RecoveryLine | None:
    """Parse a line, or raise ValueError. Returns None if it names no page: a comment, time stamp or DNS lookup."""
    words = line.strip("\ufeff\x1a").split()
    words = words[: next((index for index, word in enumerate(words) if word.startswith("#")), None)]
    if not words or words[0] in ("T", "E"):
        return None
    tag = words.pop(0) if _TAG.fullmatch(words[0]) else ""
    if not words:
        raise ValueError("there is no URL")
    first, *rest = words
    if first.startswith("dns:"):
        return None
    url, hops = seed_url(first), _hops(rest[0]) if rest else ""
    if hops is not None:
        del rest[:1]
    elif not (tag and ":" in rest[0]):  # Heritrix leaves a seed's hops empty, even if it has a via
        raise ValueError("only hops, such as LLE, and a via may follow the URL; write %20 for a space")
    if hops and hops.endswith(Hop.PREREQUISITE):  # the crawl asks for its own
        return None
    return RecoveryLine(tag, url, hops or "", _via(rest[0] if rest else ""))
