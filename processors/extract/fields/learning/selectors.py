"""CSS selectors for an element, with those most likely to hold on other pages first."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, takewhile

from lxml.html import HtmlElement

_IDENTIFIER = re.compile(r"[^\W\d][\w-]*")
_MADE_BY_A_TOOL = re.compile(r"\d{3}|\d[a-zA-Z]+\d|^(?:css|sc|jsx|svelte|ng)-|[-_]\d+$|___|^[a-z]{1,2}\d(?:-\w+)?$")
_RANDOM_LETTERS = re.compile(r"(?=[a-zA-Z]{5,7}$)(?=.*[a-z]).*[A-Z][a-z]?[A-Z]")
_OF_LOOKS_OR_STATE = re.compile(
    r"(?:active|current|cur|on|selected|first|last|odd|even|open|hidden|show|lazy\w*|loaded|clear(?:fix)?|cf|fl|fr"
    r"|left|right|center|bold|flex|grid|block|(?:is|has|col|d|bg|font|float|gap)-.*"
    r"|(?:[mp][trblxy]?|[wh])-(?:\d.*|auto|full)"
    r"|text-(?:\d?x?[sl]|sm|lg|base|center|left|right|muted))"
)
NAMING_ATTRIBUTES = ("itemprop", "data-testid", "data-test", "data-field")
_ANCESTORS = 4


@lru_cache(4096)
def is_steady(name: str) -> bool:
    """Whether a class or an id is likely to mean the same on every page, and after the site's next build."""
    is_unsteady = _MADE_BY_A_TOOL.search(name) or _RANDOM_LETTERS.match(name) or _OF_LOOKS_OR_STATE.fullmatch(name)
    return bool(_IDENTIFIER.fullmatch(name)) and not is_unsteady


def classes_of(element: HtmlElement) -> list[str]:
    return [name for name in element.get("class", "").split() if is_steady(name)]


def names_of(element: HtmlElement) -> list[str]:
    """What the markup calls an element: its steady `itemprop`, test attributes, id and classes."""
    own = [element.get(attribute, "") for attribute in (*NAMING_ATTRIBUTES, "id")]
    return [*filter(is_steady, own), *classes_of(element)]


def tag_of(element: HtmlElement) -> str:
    return str(element.tag) if _IDENTIFIER.fullmatch(str(element.tag)) else "*"


def tag_path(element: HtmlElement) -> tuple[object, ...]:
    return element.tag, *(ancestor.tag for ancestor in element.iterancestors())


def _handles(element: HtmlElement) -> list[str]:
    handles = [f"[{name}={value}]" for name in NAMING_ATTRIBUTES if is_steady(value := element.get(name, ""))]
    if is_steady(own_id := element.get("id", "")):
        handles.append(f"#{own_id}")
    classes = classes_of(element)[:3]
    handles += [f"{tag_of(element)}.{name}" for name in classes]
    if len(classes) > 1:
        handles.append(".".join([tag_of(element), *classes]))
    return handles or ([str(element.tag)] if element.tag in ("main", "article", "figure", "h1", "h2", "h3") else [])


def ancestors_within(element: HtmlElement, scope: HtmlElement) -> list[HtmlElement]:
    return [] if element is scope else list(takewhile(lambda each: each is not scope, element.iterancestors()))


def named_selectors(element: HtmlElement, scope: HtmlElement) -> list[str]:
    """Selectors by the element's own names and its ancestors', without counting siblings."""
    tag = tag_of(element)
    own = [*([tag] if tag == "h1" else []), *_handles(element)]
    selectors = [*own, *([tag] if scope.tag != "html" or tag in ("time", "address") else [])]
    for ancestor in islice(filter(_handles, ancestors_within(element, scope)), _ANCESTORS):
        for handle in _handles(ancestor):
            selectors += [f"{handle} {last}" for last in (*own, tag)]
            selectors.append(f"{handle} > {' > '.join(map(tag_of, _way_down(ancestor, element)))}")
    return list(dict.fromkeys([*selectors, tag]))


def _way_down(ancestor: HtmlElement, element: HtmlElement) -> list[HtmlElement]:
    return [*reversed(ancestors_within(element, ancestor)), element]


def _step(element: HtmlElement) -> str:
    earlier = sum(1 for _ in element.itersiblings(str(element.tag), preceding=True))
    is_alone = not earlier and next(element.itersiblings(str(element.tag)), None) is None
    return tag_of(element) + ("" if is_alone else f":nth-of-type({earlier + 1})")


def counting_selectors(element: HtmlElement, scope: HtmlElement) -> Iterator[str]:
    """Selectors by the element's place below a named ancestor, or below the scope: the last resort."""
    for ancestor in islice(filter(_handles, ancestors_within(element, scope)), 2):
        yield from (" > ".join([handle, *map(_step, _way_down(ancestor, element))]) for handle in _handles(ancestor))
    if element is not scope:
        yield " > ".join([":scope", *map(_step, _way_down(scope, element))])
