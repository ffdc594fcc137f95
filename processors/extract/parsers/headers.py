"""The URLs in the Refresh and Link headers."""

import re
from collections.abc import Iterator

from toecrawl.engine.link import Hop
from toecrawl.processors.extract.parsers.pagers import PAGE_RELATIONS
from toecrawl.processors.extract.parsers.relations import hop_for_relation
from toecrawl.processors.extract.parsers.srcset import srcset_references

_SPACE = r"[ \t\n\f\r]"
_REFRESH_DELAY = re.compile(
    rf"{_SPACE}*+[0-9.]++(?=[;,]|{_SPACE}){_SPACE}*+[;,]?{_SPACE}*+(?:url{_SPACE}*+={_SPACE}*+)?",
    re.ASCII | re.IGNORECASE,
)
_QUOTED_TEXT = r'(?>[^"\\]++|\\.?)*+'
# One item of the comma-separated list. A malformed one has no target, and costs only itself.
_LINK = re.compile(rf'\s*+(?:<([^<>]*+)>)?((?>[^,"]++|"{_QUOTED_TEXT}"?)*+),?', re.DOTALL)
_PARAMETER = re.compile(rf';\s*+([^\s;=]*+)\s*+(?:=\s*+(?:"({_QUOTED_TEXT})"?|([^;]*+)))?', re.DOTALL)
_QUOTED_PAIR = re.compile(r"\\(.)", re.DOTALL)


def refresh_target(value: str) -> str | None:
    """The reference in `5; url=next`, by the HTML standard's declarative refresh steps.

    None if the value is malformed or only reloads the page.
    """
    delay = _REFRESH_DELAY.match(value)
    if delay is None:
        return None
    target = value[delay.end() :]
    if target.startswith(("'", '"')):
        target = target[1:].partition(target[0])[0]
    return target.strip(" \t\n\f\r") or None


def link_header_references(value: str) -> Iterator[tuple[str, Hop]]:
    """The references in a Link header (RFC 8288) whose relation would count in a `<link>` element."""
    for link in _LINK.finditer(value):
        if link[1] is None:
            continue
        parameters = _parameters(link[2])
        hop = hop_for_relation(parameters.get("rel", ""))
        if hop is None:
            continue
        if target := link[1].strip():
            yield target, hop
        if hop is Hop.EMBED:
            for reference in srcset_references(parameters.get("imagesrcset", "")):
                yield reference, hop


def link_header_pages(value: str) -> Iterator[str]:
    """The references in a Link header that turn a list's pages."""
    for link in _LINK.finditer(value):
        if link[1] and not PAGE_RELATIONS.isdisjoint(_parameters(link[2]).get("rel", "").lower().split()):
            yield link[1].strip()


def _parameters(text: str) -> dict[str, str]:
    """The parameters of one link, by lower-case name. Of a repeated parameter, the first counts."""
    parameters: dict[str, str] = {}
    for name, quoted, bare in _PARAMETER.findall(text):
        parameters.setdefault(name.lower(), _QUOTED_PAIR.sub(r"\1", quoted) if quoted else bare.strip(" \t'"))
    return parameters
