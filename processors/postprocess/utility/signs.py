"""What the words of a URL say: whether it may be a utility page, and how surely."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple
from urllib.parse import unquote

from toecrawl.engine.web.urls import split_url
from toecrawl.processors.postprocess.utility import words
from toecrawl.processors.postprocess.utility.words import Kind, as_word

_SEPARATOR = re.compile(r"[&;]")
_SCRIPT = re.compile(r"\.(?:php|aspx?|jsp|cgi|pl|cfm|do|action)$")
_OEMBED = re.compile(r"oembed\b.*[?&]url=", re.IGNORECASE)
_DIGITS = re.compile(r"\d+")


class Strength(IntEnum):
    WEAK = 1
    """A word in the path, which may as well be an article's name."""
    LIKELY = 2
    """A word in the query. It takes one more sign."""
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


def fields_of(query: str) -> list[str]:
    return [field for field in _SEPARATOR.split(query) if field]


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
    for field in kept:
        if found := _read_field(field):
            plain = with_fields(address, [other for other in kept if other != field])
            yield Sign(*found, field, plain, _DIGITS.sub("0", field))
    for field, kind in zip(fields, kinds, strict=True):
        if kind:
            yield Sign(Strength.VARIANT, kind, field, with_fields(address, kept))
            return


def _read_field(field: str) -> tuple[Strength, Kind] | None:
    name, _, value = map(as_word, field.partition("="))
    if name in words.ACTING_PARAMETERS:
        return Strength.SURE, words.ACTING_PARAMETERS[name]
    if name in words.VIEWING_PARAMETERS:
        return Strength.LIKELY, words.VIEWING_PARAMETERS[name]
    if name in words.ACTION_PARAMETERS and value in words.WORDS:
        return Strength.SURE if value in words.ACTS else Strength.LIKELY, words.WORDS[value]
    if name in words.VIEW_PARAMETERS and value in words.WORDS:
        return Strength.LIKELY if words.WORDS[value] is Kind.PRINT else Strength.WEAK, words.WORDS[value]
    return None


def _path_signs(address: str, fields: list[str]) -> Iterator[Sign]:
    origin, path = split_url(address)
    segments = path.rstrip("/").split("/")
    for index, text in enumerate(as_word(path).rstrip("/").split("/")):
        word = _SCRIPT.sub("", text) if "." in text else text
        if not (kind := words.WORDS.get(word)):
            continue
        before, after = segments[:index], segments[index + 1 :]
        strength = Strength.WEAK
        if not after:
            strength = _last_word_strength(word, word != text, as_word(before[-1]), fields)
        folder = _DIGITS.sub("0", before[1]) if len(before) > 2 else ""
        form = f"{folder}/{index}/{segments[index]}/{len(after)}"
        yield Sign(
            strength, kind, unquote(segments[index]), with_fields(origin + "/".join(before + after), fields), form
        )


def _last_word_strength(word: str, is_script: bool, folder: str, fields: list[str]) -> Strength:
    if word in words.ACTS:
        leads_back = any(as_word(field.partition("=")[0]) in words.RETURN_PARAMETERS for field in fields)
        is_account = words.ACTS[word] is Kind.LOGIN and folder in words.ACCOUNT_FOLDERS
        if leads_back or is_account:
            return Strength.SURE
    return Strength.LIKELY if is_script and fields else Strength.WEAK
