"""Whether a page is a copy of another, apart from tokens, form fields and echoes of its own URL."""

import contextlib
import html
import re
from urllib.parse import unquote, urljoin

from toecrawl.engine.web.urls import Base, split_url
from toecrawl.processors.postprocess.traps.ids import mask_ids
from toecrawl.processors.postprocess.traps.noise import without_noise

_PROSE = 60
"""The length from which a run of text is taken for prose."""

_TAG = re.compile(r"<[^<>]*>")
_TEXTAREA = re.compile(r"<textarea\b[^<>]*+>[^<]*", re.IGNORECASE)
_NO_PROSE = re.compile(r"<(?:script|style|title|h1)\b[^<>]*+>[^<]*", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)\s*+=\s*+(?:"([^"]*)"|'([^']*)'|([^\s"'>]+))""")
_LINK_TAG = re.compile(r"<link\s[^<>]{1,4000}", re.IGNORECASE)
_REFERENCE = re.compile(r"""(?:href|src)\s*+=\s*+["']?([^\s"'<>#]{1,2000})""", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_MOST_NEW_LABELS = 3


def attributes_of(tag: str) -> dict[str, str]:
    return {name.lower(): html.unescape("".join(value)) for name, *value in _ATTRIBUTE.findall(tag)}


def _joined(base: str, reference: str) -> str:
    try:
        return urljoin(base, reference)
    except ValueError:
        return reference


def canonical_of(markup: str, url: str) -> str:
    """The URL that a page names with `<link rel=canonical>`, or an empty string."""
    for tag in _LINK_TAG.findall(markup):
        if "canonical" in tag and (attributes := attributes_of(tag)).get("rel") == "canonical":
            with contextlib.suppress(ValueError):
                return Base(url, "utf-8").resolve(attributes.get("href", "")) or ""
    return ""


def _lines_of(markup: str) -> set[str]:
    """The page's runs of text, without times, counters, tokens and what its forms are filled with."""
    text = without_noise(_TAG.sub("\n", _TEXTAREA.sub("", markup)))
    return {line.strip() for line in text.split("\n")} - {""}


def prose_of(markup: str) -> set[str]:
    """The long runs of text, other than the title and bare URLs, which often only echo the request."""
    lines = _lines_of(_NO_PROSE.sub("", markup))
    return {line for line in lines if len(line) >= _PROSE and (" " in line or not line.startswith("http"))}


def _without_echoes(markup: str, url: str) -> str:
    target = split_url(url)[1]
    if "?" in target:
        for form in (html.escape(target), target):
            markup = markup.replace(form, target.partition("?")[0])
    return markup


def _new_references(markup: str, url: str, original: str, original_url: str, added: set[str]) -> set[str]:
    """What only the first page links to or shows. A link that hands on its fields, or a token, does not count."""
    own, known = set(_REFERENCE.findall(markup)), set(_REFERENCE.findall(original))
    new = {_joined(url, html.unescape(each)) for each in own - known}
    new = {each for each in new if not any(field in unquote(each) for field in added)}
    if not new:
        return new
    known = {_joined(original_url, html.unescape(each)) for each in known} | {url, original_url}
    return set(map(_without_tokens, new)) - set(map(_without_tokens, known))


def _without_tokens(url: str) -> str:
    """Only a query's ids are masked, and no plain numbers: pictures and articles have such names too."""
    address, _, query = url.partition("?")
    masked, ids = mask_ids(f"?{query}")
    return url if any(map(str.isdecimal, ids)) else address + masked


def is_copy(markup: str, url: str, original: str, original_url: str, is_suspect: bool) -> bool:
    """Whether a page shows and links to nothing that the original does not.

    If another sign makes it suspect, a few new labels do not count either, such as "Leave a reply to Ann".
    """
    added = set(url.partition("?")[2].split("&")) - set(original_url.partition("?")[2].split("&")) - {""}
    if _new_references(markup, url, original, original_url, set(map(unquote, added))):
        return False
    lines = _lines_of(_without_echoes(markup, url))
    new = lines - _lines_of(_without_echoes(original, original_url))
    if not new or not is_suspect:
        return not new
    for field in added:
        new = {line.replace(field.partition("=")[2].lower(), "") for line in new}
    are_labels = not any(len(line) >= _PROSE or _DIGIT.search(line) for line in new)
    return are_labels and len(new) <= _MOST_NEW_LABELS and any(len(line) >= _PROSE for line in lines)
