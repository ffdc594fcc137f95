"""Where things stand on a shop page: the product's heading, its buy button, and the parts about something else."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice, takewhile

from lxml.html import HtmlElement

from toecrawl.processors.extract.fields.page import TemplatePage
from toecrawl.processors.extract.fields.shown import HIDDEN, called
from toecrawl.processors.extract.fields.text import HEADINGS, tidy
from toecrawl.processors.extract.product import words

MAX_NAME = 300
_MAX_CARD = 700
_MAX_BUTTON = 40
_TOKEN = re.compile(r"[\u3040-\u9fff\uac00-\ud7ff]|[^\W_\u3040-\u9fff\uac00-\ud7ff]+")


def tokens(text: str) -> set[str]:
    return set(_TOKEN.findall(text[:MAX_NAME].lower()))


def likeness(one: str, other: str) -> float:
    """From 0 to 1. A name is like a title that adds the shop's name to it, but one word is not like a long title."""
    first, second = tokens(one), tokens(other)
    shared = len(first & second)
    return 0.6 * shared / len(first) + 0.4 * shared / len(second) if shared else 0.0


def page_titles(page: TemplatePage) -> list[str]:
    titles = [*page.metas.get("og:title", [])[:1], page.dom.findtext(".//title", "")]
    return [tidy(title)[:MAX_NAME] for title in titles if title.strip()]


class Layout:
    def __init__(self, page: TemplatePage, declared_name: str | None) -> None:
        self.page, self.shown = page, page.shown
        # Lengths must not change, since positions in the two texts are the same.
        self.lower = self.shown.text.replace("İ", "i").lower()
        self.heading = self._find_heading([*filter(None, [declared_name]), *page_titles(page)])
        self._around = set() if self.heading is None else {self.heading, *self.heading.iterancestors()}
        self._elsewhere: dict[HtmlElement, bool] = {}

    def _find_heading(self, titles: list[str]) -> HtmlElement | None:
        best, highest = None, 0.55
        for element, (start, end) in self.shown.spans.items():
            if not 2 < end - start < MAX_NAME or (len(element) > 5 and element.tag != "h1"):
                continue
            text = self.shown.text[start:end]
            score = max((likeness(text, title) for title in titles), default=0)
            if score < 0.5 and element.tag != "h1":
                continue
            score += self._prominence(element)
            if score > highest:
                best, highest = element, score
        return best

    def _prominence(self, element: HtmlElement) -> float:
        score = 0.6 if element.tag == "h1" else 0.2 * (element.tag in HEADINGS)
        score += 0.1 * bool(words.TITLE_NAME.search(called(element))) - 0.3 * (self.shown.marks[element] & HIDDEN)
        around = [element, *islice(element.iterancestors(), 4)]
        if any(each.tag in ("nav", "footer") or words.ELSEWHERE_NAME.search(called(each)) for each in around[:-1]):
            score -= 0.4
        if any(each.tag in ("a", "option") or "logo" in called(each) for each in around[:3]):
            score -= 0.3
        start = self.shown.spans[element][0]
        return score + 0.15 * any(-200 < each.start - start < 600 for each in self.page.prices[:300])

    def distance(self, position: int) -> int:
        """Characters from the heading. What comes before it counts as further away."""
        if self.heading is None:
            return position
        start, end = self.shown.spans[self.heading]
        return max(position - end, 3 * (start - position), 0)

    def steps(self, element: HtmlElement) -> int:
        """How many of the heading's ancestors add text to it before one holds the element."""
        shared = next((each for each in (element, *element.iterancestors()) if each in self._around), None)
        return self._levels.get(shared, 0)

    @cached_property
    def _levels(self) -> dict[HtmlElement | None, int]:
        levels: dict[HtmlElement | None, int] = {}
        sizes = set()
        for each in [] if self.heading is None else [self.heading, *self.heading.iterancestors()]:
            sizes.add(self.shown.spans[each])
            levels[each] = len(sizes) - 1
        return levels

    def apart_from_the_heading(self, element: HtmlElement) -> Iterator[HtmlElement]:
        """The element and its ancestors, up to the first that also holds the heading."""
        return takewhile(lambda each: each not in self._around, chain([element], element.iterancestors()))

    def is_elsewhere(self, element: HtmlElement) -> bool:
        """Whether the element is in a menu, a footer, or a card or box of other products."""
        path = []
        verdict = False
        for each in (element, *element.iterancestors()):
            if each in self._around or each in self._elsewhere or each.tag in ("body", "html"):
                verdict = self._elsewhere.get(each, False)
                break
            path.append(each)
        for each in reversed(path):
            verdict = verdict or each in self.cards or each.tag in ("nav", "footer")
            verdict = verdict or bool(words.ELSEWHERE_NAME.search(called(each)) and "galler" not in called(each))
            self._elsewhere[each] = verdict
        return verdict

    def is_hidden(self, element: HtmlElement) -> bool:
        """Whether the element is hidden where the heading is not."""
        is_all_hidden = self.heading is not None and self.shown.marks[self.heading] & HIDDEN
        return bool(self.shown.marks.get(element, HIDDEN) & HIDDEN) and not is_all_hidden

    @cached_property
    def cards(self) -> set[HtmlElement]:
        """The entries of lists of products: like elements side by side, each with a price and a link to its page."""
        priced: set[HtmlElement] = set()
        for price in self.page.prices:
            for each in (price.element, *price.element.iterancestors()):
                start, end = self.shown.spans[each]
                if each in priced or each in self._around or end - start > _MAX_CARD:
                    break
                priced.add(each)
        linked = [each for each in priced if self._leads_to_a_product(each)]
        counts = Counter(map(_kind, linked))
        return {each for each in linked if counts[_kind(each)] > 1 or self._pictures_another_product(each)}

    def _pictures_another_product(self, element: HtmlElement) -> bool:
        """Whether a picture's `alt` is the text of a link beside it, and is not this product's name."""
        name = "" if self.heading is None else self.shown.text_in(self.heading)
        links = [self.shown.text_in(link) for link in islice(element.iter("a"), 6)]
        alts = (image.get("alt", "") for image in islice(element.iter("img"), 3))
        others = (alt for alt in alts if len(tokens(alt)) > 3 and likeness(name, alt) < 0.8)
        return any(likeness(alt, link) > 0.7 for alt in others for link in links)

    def _leads_to_a_product(self, element: HtmlElement) -> bool:
        has_picture = next(element.iter("img", "picture"), None) is not None
        # Beside a buy button of its own, a short word such as `Tea` is a name too.
        least = 2 if words.BUY.search(self.shown.text_in(element).lower()) else 5
        for link in islice(element.iter("a"), 6):
            if not link.get("href", "#").startswith(("#", "javascript")):
                text = self.shown.text_in(link)
                is_name = len(re.sub(r"[\W\d]", "", text).encode()) > least and not words.BUY.search(text.lower())
                if has_picture or is_name:
                    return True
        return False

    def short_lines(self, pattern: re.Pattern[str], reach: int) -> Iterator[tuple[str, HtmlElement, int]]:
        """The visible short lines about this product that match, each with its element and distance."""
        start, end = (0, 0) if self.heading is None else self.shown.spans[self.heading]
        start = max(0, start - reach // 3)
        for line in re.finditer(r"[^\n|]+", self.lower[start : end + reach]):
            text = line[0].strip()
            if len(text) < 90 and (found := pattern.search(text.strip(".! "))):
                position = start + line.start() + line[0].index(found[0])
                element = self.shown.element_at(position)
                if not self.is_elsewhere(element) and not self.is_hidden(element):
                    yield text, element, self.distance(position)

    @cached_property
    def buy_buttons(self) -> list[HtmlElement]:
        """The product's own, whether or not they can be pressed."""
        buttons = []
        for element, (start, end) in self.shown.spans.items():
            if element.tag in ("a", "button", "input") or (not len(element) and end - start > 1):
                text = element.get("value", "").lower() if element.tag == "input" else self.lower[start:end].strip()
                if len(text) > _MAX_BUTTON or element.get("type") == "hidden":
                    continue
                is_control = element.tag in ("a", "button", "input")
                is_buy = words.BUY.search(text) or (is_control and _is_made_to_buy(element))
                if is_buy and not words.NOT_BUYING.search(text) and not self.is_elsewhere(element):
                    buttons.append(element)
        return buttons


def _is_made_to_buy(control: HtmlElement) -> bool:
    """Whether the markup says so, whatever the page's language."""
    if words.BUY_NAME.search(called(control)):
        return True
    form = next(control.iterancestors("form"), None) if control.get("type") == "submit" else None
    return form is not None and bool(words.BUY_ACTION.search(f"{form.get('action', '')} {control.get('name', '')}"))


def _kind(element: HtmlElement) -> tuple[object, ...]:
    return element.getparent(), element.tag, called(element).partition(" ")[0]
