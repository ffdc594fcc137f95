"""What a page says and links to, without what a trap varies from one URL to the next."""

import html
import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote, unquote_plus

from xxhash import xxh3_64_intdigest

from toecrawl.engine.link import Hop, Link
from toecrawl.engine.web.urls import split_url
from toecrawl.processors.postprocess.traps.dates import find_date, without_dates
from toecrawl.processors.postprocess.traps.families import NUMBER, Family, TrapKind, skeleton
from toecrawl.processors.postprocess.traps.ids import ID, id_in_place, mask_ids, slot_of
from toecrawl.processors.postprocess.traps.noise import without_noise

_TAG = re.compile(r"<[^<>]*>")
_WORD = re.compile(r"\w+")
_CACHE_BUSTER = re.compile(
    r"(?<=[?&])(?:(?:_|r|rn?d|rand(?:om)?|cb|nocache|ts)=[^&]*|(?:\w+=)?0\.\d{6,})", re.IGNORECASE
)
_FILE = re.compile(r"\.(?!s?html?|php|aspx?|jsp|cgi|ics)[a-z]\w{1,3}(?:\?|$)", re.IGNORECASE)
_DATE_NUMBER = re.compile(r"(?<!\d)(?:[12]\d{3}(?:[01]\d(?:[0-3]\d)?)?|\d\d?)(?!\d)")
_LONGEST_ECHO = 300
_PROSE = 60


def digest(text: str) -> int:
    return xxh3_64_intdigest(text.encode(errors="replace"))


def _text(markup: str, family: Family) -> str:
    """The page's text without echoes of its URL, a line for each run. Scripts stay, since content may be in one."""
    text = _TAG.sub("\n", markup)
    own_numbers = [number for number in family.numbers if family.leap and number in text]
    for echo in (family.target, family.target.partition("?")[0]):
        if echo != "/":
            for form in (html.escape(echo), echo, unquote(echo)):
                text = text.replace(form, "")
    own_numbers += [number for number in family.numbers if number in text]  # such a page is one of a series
    for identifier in family.ids:
        text = text.replace(identifier, "")
    return "\n".join([without_noise(text), *own_numbers])


def _is_page(link: Link) -> bool:
    return link.hop != Hop.EMBED and not _FILE.search(split_url(link.url)[1])


def _links(links: Sequence[Link], family: Family) -> Iterator[str]:
    """The page's links, in a form in which those that lead on through the family are the same on all its pages."""
    origin, stem = family.origin, family.stem
    masked = stem if family.kind is TrapKind.CHANGING_IDS else mask_ids(family.target)[0]
    slot = slot_of(masked) if ID in masked else ""
    own_fields = set(family.target.partition("?")[2].split("&"))
    for link in links:
        url = link.url if _is_page(link) else _CACHE_BUSTER.sub("", link.url)
        target = url.removeprefix(origin)
        if family.leap:
            yield "" if skeleton(target) == skeleton(family.target) else url
            continue
        if slot and (slot in target if slot.endswith("=") else target.startswith(slot) and _is_page(link)):
            url = target = masked if id_in_place(target, masked, family.ids) else mask_ids(target)[0]
        if family.kind is TrapKind.CALENDAR and _is_page(link) and find_date(target):
            yield without_dates(_DATE_NUMBER.sub("", url))
        elif family.kind is TrapKind.PARAMETER_MIX:
            if not target.startswith(stem):
                path, _, query = url.partition("?")
                yield " ".join([path, *(each for each in query.split("&") if each and each not in own_fields)])
        elif family.kind is not TrapKind.ONE_BODY or not target.startswith(stem):
            yield url
        elif not _is_page(link):
            yield url.rpartition("/")[2] if family.grows else url
        elif not family.grows and NUMBER.search(target, len(stem)):
            yield url


def fingerprint(markup: str, links: Sequence[Link], family: Family) -> int:
    text = _text(markup, family)
    words = (without_dates(text) if family.kind is TrapKind.CALENDAR else text).split()
    return digest(" ".join(words + sorted(set(_links(links, family)))))


def pieces_of(markup: str, links: Sequence[Link], family: Family) -> tuple[set[int], set[int]]:
    """Digests of the runs of text and the links, and those of them that are prose.

    Filters show the same things in ever new mixes, so such pages cannot be compared as wholes.
    """
    echoes = set(_WORD.findall(unquote_plus(family.target.partition("?")[2]).lower())) | {"amp"}
    if family.is_numbered:
        echoes = {word for word in echoes if not word.isdecimal()}
    pieces, prose = set(map(digest, _links(links, family))), set[int]()
    for line in set(_text(markup, family).split("\n")):
        if len(line) <= _LONGEST_ECHO:
            line = " ".join(sorted(set(_WORD.findall(line.lower())) - echoes))
        (prose if len(line) >= _PROSE else pieces).add(digest(line))
    return pieces | prose, prose
