"""Sorts URLs into families, each of which might be one trap. A numbered series is in none."""

import re
import time
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache

from toecrawl.engine.web.urls import split_url
from toecrawl.processors.postprocess.traps import ids as url_ids
from toecrawl.processors.postprocess.traps.dates import DATE_PART, find_date
from toecrawl.processors.postprocess.traps.ids import ID, ID_PATTERN, STEP_OF_A_SERIES

SUBJECT = (
    r"(?i:\w*id|t|f|p|pg|q|page\w*|start|offset|topic|thread|post|forum|board|title|item|product|article|show\w+)="
)
"""The parameters that say what a page is about, as against how it is filtered or shown."""

_is_subject = re.compile(SUBJECT).match
_DIGITS = re.compile(r"\d+")
NUMBER = re.compile(r"(?<![a-zA-Z\d%])\d+(?![a-zA-Z\d])")
_LONG_NUMBER = re.compile(r"\d{5,8}")
_FILTERS_THAT_ARE_NO_SERIES = 4
_SHORT = 500


class TrapKind(StrEnum):
    CALENDAR = "calendar"
    CHANGING_IDS = "changing-ids"
    PARAMETER_MIX = "parameter-mix"
    ONE_BODY = "one-body"
    GROWING_PATH = "growing-path"
    IDLE_PARAMETER = "idle-parameter"


@dataclass(slots=True)
class Family:
    """A URL, seen as a member of its family. Growing paths belong to a ONE_BODY family."""

    kind: TrapKind
    origin: str
    target: str
    stem: str
    """What the members' targets have in common."""
    variant: str = ""
    follows: bool = True
    """Whether the URL comes from its via as a trap's pages do. If not, it is neither evidence nor retired."""
    ids: list[str] = field(default_factory=list)
    numbers: list[str] = field(default_factory=list)
    """The ids that may be places in a series."""
    year: int = 0
    filters: int = 0
    grows: bool = False
    is_numbered: bool = False
    """Whether the URL differs from its via only in numbers."""
    leap: int = 0
    """By how much the URL's one id, a plain number, is larger than its via's."""

    @property
    def key(self) -> str:
        return f"{self.kind} {self.origin}{self.stem} {self.variant}"

    @property
    def start_pattern(self) -> str:
        return "^" + as_pattern(self.origin + self.stem)


def as_pattern(masked: str) -> str:
    """A masked URL as a regular expression without quotes or spaces, so that it can be pasted into a job file."""
    escaped = re.sub(r"[.^$*+?{}\[\]\\|()]", r"\\\g<0>", masked).replace("'", r"\x27")
    return escaped.replace(ID, ID_PATTERN).replace(DATE_PART, r"\w+")


def skeleton(url: str) -> str:
    """The URL with every number made 0, which is the same for all the pages of a numbered series."""
    return _DIGITS.sub("0", url)


def this_year(now: float) -> int:
    return time.gmtime(now).tm_year


def _far_number(origin: str, target: str, via_target: str) -> Family | None:
    """The family of a URL with a long number that is nowhere near its via's, and so may be drawn at random."""
    if not _LONG_NUMBER.search(target):
        return None
    pairs = zip(_DIGITS.finditer(target), _DIGITS.findall(via_target), strict=False)
    changed = [(number, earlier) for number, earlier in pairs if number[0] != earlier]
    if len(changed) != 1:
        return None
    ((number, earlier),) = changed
    if not _LONG_NUMBER.fullmatch(number[0]) or abs(leap := int(number[0]) - int(earlier[:20])) <= STEP_OF_A_SERIES:
        return None
    masked = target[: number.start()] + ID + target[number.end() :]
    return Family(TrapKind.CHANGING_IDS, origin, target, masked, "far", ids=[number[0]], numbers=[number[0]], leap=leap)


def _read_via(via: str) -> tuple[str, str, str, list[str]]:
    target = split_url(via)[1] if via else ""
    return skeleton(via), target, *url_ids.mask_ids(target)


_recent_via = lru_cache(1024)(_read_via)


def family_of(url: str, via: str, now: float) -> Family | None:
    origin, target = split_url(url)
    masked, ids = url_ids.mask_ids(target)
    if dated := find_date(masked):
        era = "future" if dated.year > this_year(now) else "past"
        stem, year, is_sure = dated
        return Family(TrapKind.CALENDAR, origin, target, stem, era, ids=ids, year=year, follows=is_sure)
    via_skeleton, via_target, masked_via, earlier = (_recent_via if len(via) < _SHORT else _read_via)(via)
    is_numbered = skeleton(url) == via_skeleton
    if earlier and not ids and (ids := url_ids.id_in_place(target, masked_via, earlier)):
        masked = masked_via
    if ids:
        earlier = earlier or url_ids.id_in_place(via_target, masked, ids)
        follows = bool(earlier) and any(url_ids.has_changed(each, earlier, now) for each in ids)
        follows &= not is_numbered or any(each.removeprefix("0.").isdecimal() for each in ids)
        numbers = [each for each in ids if each.isdecimal() and not url_ids.is_the_time(each, now)]
        return Family(TrapKind.CHANGING_IDS, origin, target, masked, follows=follows, ids=ids, numbers=numbers)
    path, mark, query = target.partition("?")
    if "&" in query:
        fields = query.split("&")
        subject = [each for each in fields if _is_subject(each)]
        if (filters := len(fields) - len(subject)) > 1:
            follows = not is_numbered or filters >= _FILTERS_THAT_ARE_NO_SERIES
            family = Family(TrapKind.PARAMETER_MIX, origin, target, path + mark, follows=follows, filters=filters)
            family.variant = "&".join(sorted(set(subject)))
            family.is_numbered = is_numbered
            return family
    stem = path + mark if mark else path[: path.find("/", 1) + 1] or "/"
    if is_numbered:
        return _far_number(origin, target, via_target)
    if not via.startswith(origin + stem):
        return None
    grows = not mark and url.count("/") > via.count("/") and url.startswith(via[: via.rindex("/") + 1])
    if not grows and NUMBER.search(target, len(stem)):
        return None
    return Family(TrapKind.ONE_BODY, origin, target, stem, grows=grows)
