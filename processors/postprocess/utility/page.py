"""What a page says of itself and of its links. Each part is read only when it is asked for."""

import re
from functools import cached_property
from urllib.parse import unquote, unquote_plus

from toecrawl.engine.api import CrawlURI
from toecrawl.engine.web.urls import Base, split_url
from toecrawl.processors.postprocess.traps.copies import attributes_of, canonical_of, prose_of
from toecrawl.processors.postprocess.utility.signs import fields_of, is_incidental

_ANCHOR = re.compile(r"<a\s[^<>]{1,4000}", re.IGNORECASE)
_BASE = re.compile(r"<base\s[^<>]{1,4000}", re.IGNORECASE)
_META = re.compile(r"<meta\s[^<>]{1,4000}", re.IGNORECASE)
_NOINDEX = re.compile(r"\b(?:noindex|none)\b", re.IGNORECASE)
_ASKS = re.compile(r"<textarea\b|\btype=[\"']?password\b", re.IGNORECASE)
_FRONT = re.compile(r"/(?:(?:index|default|main|home)\.\w+)?|.*\.(?:php|aspx?|jsp|cgi|pl|cfm)")
_NAME = re.compile(r"[^/]+")
_NO_NAME = re.compile(r"(?:index|default)\.\w+|[\d.]*|.{1,2}")
_MOST_NOFOLLOW = 0.9
_READ_CHARACTERS = 2 << 20


def is_front(url: str) -> bool:
    """Whether the URL names only a site or a script. Anything may be added to that to name a page."""
    path, _, query = split_url(url)[1].partition("?")
    return all(map(is_incidental, fields_of(query))) and bool(_FRONT.fullmatch(path or "/"))


def _is_number(name: str) -> bool:
    return name.replace(".", "").isdecimal()


def _names(url: str) -> set[str]:
    """The values of a URL's query, or else the last part of its path. A number counts only with its parameter."""
    path, _, query = split_url(url)[1].partition("?")
    pairs = [field.partition("=") for field in fields_of(query) if not is_incidental(field)]
    names = [name + equals + value if _is_number(value) else value for name, equals, value in pairs]
    return {unquote(name) for name in names or _NAME.findall(path)[-1:] if name}


class Page:
    def __init__(self, curi: CrawlURI) -> None:
        self._curi = curi
        self._holds: dict[str, bool] = {}

    @cached_property
    def markup(self) -> str:
        return self._curi.text[:_READ_CHARACTERS] if self._curi.is_html else ""

    def holds(self, text: str) -> bool:
        if text not in self._holds:
            self._holds[text] = text in self.markup
        return self._holds[text]

    @cached_property
    def canonical(self) -> str:
        return canonical_of(self.markup, self._curi.url)

    @cached_property
    def is_noindex(self) -> bool:
        tags = (attributes_of(tag) for tag in _META.findall(self.markup) if _NOINDEX.search(tag))
        said = [tag.get("content", "") for tag in tags if tag.get("name", "").lower() == "robots"]
        return any(map(_NOINDEX.search, [*said, *self._curi.headers.getall("X-Robots-Tag", ())]))

    @property
    def is_a_form(self) -> bool:
        """Whether it asks for a password or a text, and has next to no prose of its own."""
        return bool(_ASKS.search(self.markup)) and len(prose_of(self.markup)) <= 1

    @cached_property
    def nofollow(self) -> set[str]:
        """The links with `rel=nofollow`. It says nothing where nearly all have it, or where a visitor wrote it."""
        if not self.holds("nofollow"):
            return set()
        anchors = _ANCHOR.findall(self.markup)
        marked = [attributes_of(tag) for tag in anchors if "nofollow" in tag]
        if len(marked) > _MOST_NOFOLLOW * len(anchors):
            return set()
        base = _BASE.search(self.markup)
        start = self._resolved(self._curi.url, attributes_of(base[0]).get("href", "") if base else "")
        relations = ((tag.get("href", ""), tag.get("rel", "").split()) for tag in marked)
        hrefs = [href for href, rel in relations if "nofollow" in rel and "ugc" not in rel]
        return {self._resolved(start or self._curi.url, href) for href in hrefs}

    def _resolved(self, base: str, reference: str) -> str:
        try:
            return Base(base, self._curi.charset).resolve(reference) or ""
        except ValueError:
            return ""

    def read_ahead(self) -> tuple[object, ...]:
        """Read now all that is slow on a large page, so that a thread can do it."""
        return self.canonical, self.is_noindex, self.nofollow

    @cached_property
    def _own_names(self) -> set[str]:
        names: set[str] = set()
        for url in filter(None, (self._curi.url, self.canonical)):
            segments = unquote(split_url(url)[1].partition("?")[0]).strip("/").split("/")
            if "page" not in segments[-2:]:
                names.update(_names(url), ("/".join(segments[start:]) for start in range(len(segments))[-4:]))
                names.add(f"id={segments[-1]}")
        return names

    def is_named_by(self, url: str) -> bool:
        """Whether a URL names this page, as `/index.php?title=Tea` names `/wiki/Tea`."""
        if is_front(url):
            return False
        if url.rstrip("/") in (self._curi.url.rstrip("/"), self.canonical.rstrip("/")):
            return True
        names = _names(url)
        return bool(names) and self._own_names.issuperset(names)

    @cached_property
    def _titles(self) -> set[str]:
        """What the site calls this page in the URLs of its tools."""
        names = {name for name in _names(self._curi.url) if "=" not in name and not _NO_NAME.fullmatch(name)}
        if names and "?" not in self._curi.url:
            names.add(unquote("/".join(self._curi.url.split("/")[-2:])))
        return set(map(_spaced, names))

    def is_mentioned_in(self, url: str) -> bool:
        target = _spaced(unquote_plus(split_url(url)[1]))
        return any(title in target for title in self._titles)

    def tool_form(self, url: str) -> str:
        """If a URL hands this page's name to something else, as `/backlinks/Tea` does, what all such have in common."""
        if not self.is_mentioned_in(url):
            return ""
        path, _, query = split_url(url)[1].partition("?")
        fields = [field.partition("=") for field in fields_of(query)]
        others = [(name, value) for name, _, value in fields if _spaced(unquote_plus(value)) not in self._titles]
        if len(others) < len(fields):
            own = fields_of(self._curi.url.partition("?")[2])
            added = [f"{name}={value}" for name, value in others if value and f"{name}={value}" not in own]
            is_elsewhere = not self._curi.url.startswith(url.partition("?")[0] + "?")
            return f"{path}?{'&'.join(added)}" if (added or is_elsewhere) and not any(map(is_incidental, added)) else ""
        folder, _, last = path.rpartition("/")
        is_deeper = url.count("/") > self._curi.url.count("/")
        return f"{folder}/*" if is_deeper and not query and _spaced(unquote(last)) in self._titles else ""


def _spaced(name: str) -> str:
    return name.replace("_", " ")
