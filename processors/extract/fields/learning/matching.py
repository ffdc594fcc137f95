"""Runs the learner's own selectors from an index. It tries thousands, and XPath would walk the page for each."""

import re
from collections import defaultdict

from lxml.html import HtmlElement

from toecrawl.processors.extract.fields.learning.selectors import NAMING_ATTRIBUTES
from toecrawl.processors.extract.fields.queries import css_query

_KEY = re.compile(r"[.#]?[\w-]+|\[[\w-]+=[\w-]+\]")
_STEP = re.compile(rf"( > | |^)((?:{_KEY.pattern})++)(?::nth-of-type\((\d+)\))?")


class SelectorIndex:
    def __init__(self, scope: HtmlElement) -> None:
        self._scope = scope
        self._found: dict[str, list[HtmlElement]] = {}
        self._having: dict[str, set[HtmlElement]] = defaultdict(set)
        self._places = {element: place for place, element in enumerate(scope.iter("*"))}
        for element in self._places:
            keys = [
                str(element.tag),
                f"#{element.get('id')}",
                *(f".{name}" for name in element.get("class", "").split()),
            ]
            keys += [f"[{name}={value}]" for name, value in element.items() if name in NAMING_ATTRIBUTES]
            for key in keys:
                self._having[key].add(element)

    def select(self, selector: str) -> list[HtmlElement]:
        """What `css_query` would find."""
        if selector not in self._found:
            self._found[selector] = self._select(selector)
        return self._found[selector]

    def _select(self, selector: str) -> list[HtmlElement]:
        steps = list(_STEP.finditer(selector))
        if "".join(step[0] for step in steps) != selector:
            return list(css_query(selector)(self._scope))
        found: set[HtmlElement] = set()
        for combinator, compound, number in (step.groups() for step in steps):
            fitting = set.intersection(*(self._having[key] for key in _KEY.findall(compound)))
            if combinator == " > ":
                found = fitting.intersection(child for each in found for child in each)
            elif combinator and len(fitting) < 50:
                found = {each for each in fitting if not found.isdisjoint(each.iterancestors())}
            elif combinator:
                tags = {str(each.tag) for each in fitting}
                found = fitting.intersection(inner for each in found for inner in each.iterdescendants(*tags))
            else:
                found = fitting
            if number:
                found = {each for each in found if _number(each) == int(number)}
        return sorted(found, key=self._places.__getitem__)


def _number(element: HtmlElement) -> int:
    return 1 + sum(1 for _ in element.itersiblings(str(element.tag), preceding=True))
