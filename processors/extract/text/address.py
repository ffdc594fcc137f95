"""The one address that a page goes by, however it was reached.

Sites wrongly name page 1, a section or the home page as the canonical address of other pages. Taking two pages for one
loses content, so a canonical address is believed only if nothing is lost that may tell this page from another.
"""

import re
from collections import Counter
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from lxml.html import HtmlElement

from toecrawl.engine.api import CrawlURI
from toecrawl.engine.web.urls import Base, canonical_key, split_url

_LONGEST_URL = 2000
_SAYS_HOW_ONE_CAME = re.compile(
    r"(?:utm|pk|mtm|hsa)_\w+|(?:fb|g|d|ms|y|tt|tw)cl[ik]?id|[gw]braid|gad_\w+|srsltid|igshid|mc_[ce]id|_g[al]|_hsenc"
    r"|_hsmi|mkt_tok|spm|spm_id_from|vd_source|share_(?:source|medium|token)|isappinstalled|fromuid"
    r"|replytocom|showcomment|hilit|highlight",
    re.IGNORECASE,
)
_PAGE_PARAMETER = re.compile(r"\w*page\w*|pn|pg|start|offset|st|skip|cursor|after|before")
_PAGE_IN_A_PATH = re.compile(r"[/_-](comment-page|page|seite|pg|pn)[/_-]?(\d{1,9})(?=/|\.\w+$|$)")
_CHOOSES_CONTENT = re.compile(
    r"action|do|diff|oldid|rev\w*|version|lang\w*|locale|hl|tab|view|q|s|query|search\w*|keywords?|filter\w*|sort\w*"
    r"|order\w*|variant|colou?r|size|sku|model|currency|cat\w*|tag|type|author\w*|year|month|date|title|name|slug|feed"
)
_NAMES_A_WAY_IN = re.compile(r"f|fid|extra|mod|ref\w*|from|source|src|aff\w*|campaign\w*|amp|print\w*|mobile|_")
_FILLERS = frozenset({"index", "default", "amp", "print", "html", "htm", "shtml", "php", "asp", "aspx", "jsp"})
_EDITION = re.compile(r"[a-z]{2}|v?\d+|latest|stable|current")
_ALIAS_OF_A_HOST = re.compile(r"^https?://(?:(?:www|m|mobile|wap|amp)\.)?")
_WORD = re.compile(r"[^\W_]+")
_CANONICAL_HEADER = re.compile(r"<([^<>]*)>[^<>,]*?;\s*rel\s*=\s*\"?canonical\b", re.IGNORECASE)
_TITLE_PARTS = re.compile(r" [-–—|·»] |[|_]")


class _Parts(NamedTuple):
    site: str
    folders: list[str]
    name: list[str]
    """The words of the path's last segment. `folders` are the words before them."""
    parameters: set[tuple[str, str]]
    page: set[str]
    """What says which page of several it is. Empty for the first."""


def plain_address(url: str) -> str:
    """The URL without session ids, and without parameters that only track a visitor or open a reply form."""
    url = canonical_key(url)
    url, mark, route = url.partition("#")
    path, _, query = url.partition("?")
    kept = [field for field in query.split("&") if field and not _SAYS_HOW_ONE_CAME.fullmatch(field.partition("=")[0])]
    return path + ("?" + "&".join(kept) if kept else "") + mark + route


def page_address(url: str, dom: HtmlElement | None = None, link_header: str = "") -> str:
    """The canonical address that the page or its Link header names, if it can be believed, or else `plain_address`.

    `url` is an absolute http(s) URL in normal form. Anything else, such as a file's name, is returned as it is.
    """
    if not re.match(r"https?://[^/]+/", url):
        return url
    own = plain_address(url)
    named = _named_addresses(url, dom, link_header)
    if len(named) != 1 or "#" in own:
        return own
    canonical = named.pop()
    if canonical == own or max(len(own), len(canonical)) > _LONGEST_URL:
        return own
    return canonical if _is_credible(_parts(own), _parts(canonical), dom) else own


def address_of(curi: CrawlURI) -> str:
    """`page_address` of a fetched page. It parses the page, so call it where `curi.dom` may be used."""
    return page_address(curi.url, curi.dom if curi.is_html else None, ", ".join(curi.headers.getall("Link", ())))


def _named_addresses(url: str, dom: HtmlElement | None, link_header: str) -> set[str]:
    references = [(url, reference) for reference in _CANONICAL_HEADER.findall(link_header[:10_000])]
    if dom is not None:
        base = dom.find("head/base[@href]")
        base_url = url if base is None else _resolved(url, base.get("href", "")) or url
        links = (
            link for link in dom.iterfind("head//link[@href]") if "canonical" in link.get("rel", "").lower().split()
        )
        references += [(base_url, link.get("href", "")) for link in links]
    return {plain_address(found) for base_url, reference in references if (found := _resolved(base_url, reference))}


def _resolved(base: str, reference: str) -> str | None:
    try:
        return Base(base).resolve(reference.strip())
    except ValueError:
        return None


def _words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.lower()) if word not in _FILLERS]


def _parts(url: str) -> _Parts:
    origin, target = split_url(url)
    path, _, query = target.partition("?")
    path = unquote(path).lower()
    # The first page of a blog's comments need not be the one that its article shows.
    page = {number for word, number in _PAGE_IN_A_PATH.findall(path) if number != "1" or word == "comment-page"}
    parameters = set()
    for name, value in parse_qsl(query.replace(";", "&").lower(), keep_blank_values=True):
        if not (_PAGE_PARAMETER.fullmatch(name) and not name.endswith("_id")):
            parameters.add((name, value))
        elif value not in ("", "0") and not (value == "1" and name.startswith("p")):
            page.add(value)
    segments = [words for segment in _PAGE_IN_A_PATH.sub("", path).split("/") if (words := _words(segment))]
    folders = [word for words in segments[:-1] for word in words]
    return _Parts(_ALIAS_OF_A_HOST.sub("", origin), folders, segments[-1] if segments else [], parameters, page)


def _is_credible(own: _Parts, named: _Parts, dom: HtmlElement | None) -> bool:
    if own.site != named.site or own.page != named.page:
        return False
    values = [word for _, value in named.parameters for word in _words(value)]
    said = Counter([*named.folders, *named.name, *values])
    unused = said - Counter(word for _, value in own.parameters & named.parameters for word in _words(value))
    unused -= Counter([*own.folders, *own.name])
    lost = [
        (name, value)
        for name, value in own.parameters - named.parameters
        if not _NAMES_A_WAY_IN.fullmatch(name) and not (value and Counter(_words(value)) <= unused)
    ]
    if any(_CHOOSES_CONTENT.fullmatch(name) for name, _ in lost):
        return False
    path, named_path = [*own.folders, *own.name], [*named.folders, *named.name]
    if not path and named_path and not lost:  # a script's parameters as a path, or a home page that names an article
        return any(not _NAMES_A_WAY_IN.fullmatch(name) for name, _ in own.parameters)
    if path == named_path:
        # A number may be an id. So may anything, if the path has no name of the page's own.
        is_named = len(named.name) > 1 or bool(named.folders) or _is_the_title(named.name, dom)
        return not lost or (is_named and not any(value.isdecimal() or name.endswith("id") for name, value in lost))
    if own.name and own.name == named.name:
        is_an_edition = any(_EDITION.fullmatch(word) for word in Counter(own.folders) - said)
        return not lost and not is_an_edition and (len(own.name) > 1 or _is_the_title(own.name, dom))
    # A short link, or an old name. One that only adds to the canonical name is a later page, or a tab.
    return not Counter(named.name) <= Counter(path) and _is_the_title(named.name, dom)


def _is_the_title(name: list[str], dom: HtmlElement | None) -> bool:
    """Whether the words of an address are those with which the page's title begins, up to the site's name."""
    title = "" if dom is None else (dom.findtext("head/title") or "")[:500]
    words = [word for word in _words(_TITLE_PARTS.split(title)[0]) if not word.isdecimal()]
    return bool(words) and words == [word for word in name if not word.isdecimal()]
