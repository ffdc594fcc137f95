"""What the words of a URL say: whether it may be a utility page, and how surely."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from toecrawl.engine.web.urls import split_url
from toecrawl.processors.postprocess.traps.parameters import PAGING
from toecrawl.processors.postprocess.utility import words
from toecrawl.processors.postprocess.utility.words import Kind, as_word

_SEPARATOR = re.compile(r"[&;]")
_SCRIPT = re.compile(r"\.(?:php|aspx?|jsp|cgi|pl|cfm|do|action)$")
_OEMBED = re.compile(r"oembed\b.*[?&]url=", re.IGNORECASE)
_FILE = re.compile(r"\.(?!s?html?$|php$|aspx?$|jsp$|cgi$|pl$|cfm$|do$|action$)[a-z]\w{1,4}$", re.IGNORECASE)
_FEED = re.compile(r"\.(rss|atom)$")
_DIGITS = re.compile(r"\d+")


class Strength(IntEnum):
    WEAK = 1
    """A word that may as well name content, as any in a path may."""
    LIKELY = 2
    """The name of an action, or of a script that has a query. It takes one more sign."""
    VARIANT = 3
    """The page at `plain`, shown or counted in another way."""
    SURE = 4


class Sign(NamedTuple):
    strength: Strength
    kind: Kind
    word: str
    """The part of the URL that is the sign."""
    plain: str = ""
    """The URL without that part."""
    form: str = ""
    """What the URLs of this sort have in common on their site."""
    may_be_a_name: bool = False
    """Whether it stands as an article's or a section's name would, as in `/wiki/Edit` and `/history/rome`."""


def fields_of(query: str) -> list[str]:
    return [field for field in _SEPARATOR.split(query) if field]


def is_incidental(field: str) -> bool:
    """Whether a field tells a language, a session or a place in a list, which unrelated pages have in common."""
    name, _, value = map(as_word, field.partition("="))
    is_paging = value.isdecimal() and name != "p" and not name.endswith("id") and PAGING.fullmatch(name)
    return bool(is_paging or words.LANGUAGE.fullmatch(name) or words.SESSION.fullmatch(name))


def with_fields(address: str, fields: list[str]) -> str:
    return f"{address}?{'&'.join(fields)}" if fields else address


def sign_of(url: str) -> Sign | None:
    """The URL's strongest sign. For `/doku.php?id=start&do=edit`, it is `do=edit`, and sure."""
    address, _, query = url.partition("?")
    fields = fields_of(query) if query else []
    signs = list(_path_signs(address, fields))
    if fields:
        signs += _query_signs(address, fields)
        if _OEMBED.search(url):
            signs.append(Sign(Strength.SURE, Kind.OEMBED, "oembed"))
    return max(signs, key=lambda sign: sign.strength, default=None)


def without_variants(url: str) -> str:
    address, _, query = url.partition("?")
    return with_fields(address, [field for field in fields_of(query) if not _variant_kind(field)])


def _variant_kind(field: str) -> Kind | None:
    return next((kind for kind, pattern in words.VARIANTS.items() if pattern.fullmatch(field)), None)


def _query_signs(address: str, fields: list[str]) -> Iterator[Sign]:
    kinds = [_variant_kind(field) for field in fields]
    kept = [field for field, kind in zip(fields, kinds, strict=True) if not kind]
    found = {field: meaning for field in kept if (meaning := _read_field(field))}
    plain = with_fields(address, [field for field in kept if field not in found])
    if {Kind.DIFF, Kind.HISTORY} <= {kind for _, kind in found.values()}:
        yield Sign(Strength.SURE, Kind.DIFF, "&".join(found), plain)
    for field, (strength, its_kind) in found.items():
        name = field.partition("=")[0]
        if len(fields) == 1 and as_word(name) in words.MANUALS_PARAMETERS:
            strength = Strength.WEAK
        yield Sign(strength, its_kind, field, plain, name if as_word(name) in words.HINTING_PARAMETERS else field)
    for field, kind in zip(fields, kinds, strict=True):
        if kind:
            yield Sign(Strength.VARIANT, kind, field, with_fields(address, kept))
            return


def _read_field(field: str) -> tuple[Strength, Kind] | None:
    name, _, value = map(as_word, field.partition("="))
    if name in words.ACTING_PARAMETERS:
        return Strength.SURE, words.ACTING_PARAMETERS[name]
    if name == "share" and value in words.NETWORKS:
        return Strength.SURE, Kind.SHARE
    if name in words.HINTING_PARAMETERS:
        return Strength.WEAK, words.HINTING_PARAMETERS[name]
    if name in words.ACTION_PARAMETERS and value in words.WORDS:
        strength = Strength.SURE if value in words.ACTS else Strength.LIKELY if value in words.VIEWS else Strength.WEAK
        return strength, words.WORDS[value]
    if name in words.VIEW_PARAMETERS and value in words.WORDS:
        is_print = words.VIEWS.get(value) is Kind.PRINT
        return Strength.LIKELY if is_print else Strength.WEAK, words.WORDS[value]
    return None


def _path_signs(address: str, fields: list[str]) -> Iterator[Sign]:
    origin, path = split_url(address)
    if feed := _FEED.search(path):
        yield Sign(
            Strength.WEAK, Kind.FEED, feed[0], origin + path.removesuffix(feed[0]), f"{path.count('/')}{feed[0]}"
        )
    if _FILE.search(path):
        return
    segments = path.rstrip("/").split("/")
    for index, text in enumerate(as_word(path).rstrip("/").split("/")):
        word = _SCRIPT.sub("", text) if "." in text else text
        is_script = word != text
        if index < len(segments) - 1:
            word = word.rpartition(":")[2]  # a wiki's tool, in its namespace and before a page's name
        joined = words.JOINED.fullmatch(word) if fields else None
        if joined:
            word = joined[1]
        if word not in words.WORDS:
            continue
        before, segment, after = segments[:index], segments[index], segments[index + 1 :]
        if (word in words.ACTS or joined) and segment.islower() and not all(map(is_incidental, fields)):
            is_script = True  # one without an ending
        strength = Strength.WEAK if after else _last_word_strength(word, is_script, as_word(before[-1]), fields)
        plain = with_fields(origin + ("/".join(before + after) or "/"), fields)
        form = f"{_DIGITS.sub('0', before[1]) if len(before) > 2 else ''}/{index}/{segment}/{bool(after):d}"
        may_be_a_name = not after[-1].isdecimal() if after else not (is_script or segment.islower())
        yield Sign(strength, words.WORDS[word], segment, plain, form, may_be_a_name)


def _last_word_strength(word: str, is_script: bool, folder: str, fields: list[str]) -> Strength:
    if word in words.ACTS:
        is_account = words.ACTS[word] is Kind.LOGIN and folder in words.ACCOUNT_FOLDERS
        if is_account or any(map(_leads_back, fields)):
            return Strength.SURE
    return Strength.LIKELY if is_script and fields and word not in words.HINTS else Strength.WEAK


def _leads_back(field: str) -> bool:
    name, _, value = field.partition("=")
    return as_word(name) in words.RETURN_PARAMETERS and value != "no"
