"""A page's text as one string, in which each character can be traced to its element and to how it is shown.

A price that the markup sets in pieces is joined up, and neighbouring numbers are kept apart.
"""

import re
from bisect import bisect_right
from collections.abc import Mapping
from functools import lru_cache

from lxml import etree
from lxml.html import HtmlElement

from toecrawl.processors.extract.fields.numbers import CENTS, SIGN, plain
from toecrawl.processors.extract.fields.text import BLOCKS, UNSHOWN

MAX_CHARACTERS = 600_000
HIDDEN, STRUCK = 1, 2
"""The marks of a piece of text, as bits."""

_MAX_STYLE = 1 << 20
_NAMING = ("class", "id", "itemprop", "data-testid", "data-test", "data-qa", "data-price-type")
_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_TRANSPARENT = re.compile(r"opacity\s*:\s*0\s*(?:;|$)")
_HIDING_CLASSES = frozenset({"hidden", "hide", "d-none", "is-hidden", "u-hidden", "ng-hide", "aok-hidden", "invisible"})
_SHOWN_WHEN_WIDE = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|inline|grid|table)")
_CONSENT = re.compile(r"cookie|consent|gdpr|onetrust|didomi", re.IGNORECASE)
_CLASS_RULE = re.compile(r"\s*(?:span|div|p)?\.([\w-]+)\s*")
_ONLY_SIGN = re.compile(SIGN)
_ONLY_CENTS = re.compile(rf"(?:{SIGN})? ?\d\d ?(?:{SIGN}|¢|/?ea)?\*?")
_WHOLE_AMOUNT = re.compile(rf"(?<![\d.,{CENTS}])(?:\d{{1,3}}(?:[.,' ]\d{{3}})+|\d+)[.,]? ?({SIGN})?$")
_SIGN_LAST = re.compile(rf"(?:{SIGN}) ?$")
_CENTS_NAME = re.compile(r"cent(?!er|r)|decimal|fraction|mantissa|penn|pence|\b(?:sup|super|superscript|minor|dec)\b")
_RAISED = re.compile(r"vertical-align\s*:\s*(?:super|top|text-top)")
_FRACTION = re.compile(r"[.,](?:\d\d?(?!\d)|$)")


def called(element: HtmlElement) -> str:
    """What the markup calls an element, as lower-case words: `old price` for `class="oldPrice"`."""
    return _words(" ".join([value for name, value in element.items() if name in _NAMING])[:500])


@lru_cache(4096)
def _words(names: str) -> str:
    names = re.sub(r"(?<![^\s])(?:has|with|no|non|not)[-_]\S+", "", names)  # `has-sidebar` is no sidebar
    return " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", names).lower()))


def styled_classes(dom: HtmlElement) -> dict[str, int]:
    """The marks that the page's own style sheets give to a class, whatever the screen."""
    sheets = (each for each in dom.iter("style") if each.getparent().tag != "noscript")  # type: ignore[union-attr]
    css = "".join(each.text or "" for each in sheets if each.get("media", "all") in ("all", "screen"))
    classes: dict[str, int] = {}
    depth = 0
    for rule in css[:_MAX_STYLE].split("}"):
        *heads, declarations = rule.split("{")
        depth += len(heads)
        if depth == 1 and heads and (marks := _style_marks(declarations)):
            for selector in heads[0].rpartition("*/")[2].split(","):
                if found := _CLASS_RULE.fullmatch(selector):
                    classes[found[1]] = classes.get(found[1], 0) | marks
        elif heads and "display" in declarations and not _HIDING.search(declarations):
            for name in re.findall(r"\.([\w-]+)", heads[-1]):  # shown on some screens, or in some state
                classes[name] = classes.get(name, 0) & ~HIDDEN
        depth = max(0, depth - 1)
    return classes


def _style_marks(style: str) -> int:
    return (HIDDEN if _HIDING.search(style) else 0) | (STRUCK if "line-through" in style else 0)


def _own_marks(element: HtmlElement, styled: Mapping[str, int]) -> int:
    marks = STRUCK if element.tag in ("del", "s", "strike") else 0
    if element.tag in ("html", "body"):  # often hidden until a script has run
        return 0
    for name, value in element.items():
        if name == "class":
            for each in value.split():
                marks |= styled.get(each, 0) | (STRUCK if each.endswith("line-through") else 0)
                marks |= HIDDEN if each in _HIDING_CLASSES else 0
            if marks & HIDDEN and _SHOWN_WHEN_WIDE.search(value):
                marks &= ~HIDDEN
    if element.tag == "span" and _TRANSPARENT.search(element.get("style", "")):  # a block may be about to fade in
        marks |= HIDDEN
    return marks | _style_marks(element.get("style", "")) | (HIDDEN if element.get("hidden") is not None else 0)


def _is_no_content(element: HtmlElement) -> bool:
    """Whether it is a box to type in, or a notice on cookies, whose list of partners may dwarf the page."""
    is_notice = element.tag == "div" and _CONSENT.search(element.get("id", "")) and not _has_content(element)
    return element.tag == "textarea" or bool(is_notice)


def _has_content(element: HtmlElement) -> bool:
    return next(element.iter("h1", "main"), None) is not None


def _is_set_as_cents(element: HtmlElement) -> bool:
    is_raised = element.tag in ("sup", "small") or _RAISED.search(element.get("style", ""))
    return bool(is_raised or _CENTS_NAME.search(called(element)))


def _are_all_of_a_price(sign: HtmlElement, whole: HtmlElement, cents: HtmlElement) -> bool:
    """Whether they are the only three boxes in another, which a style sheet sets in a row."""
    is_a_row = sign.getnext() is whole and whole.getnext() is cents
    return is_a_row and sign.getprevious() is None and cents.getnext() is None


class ShownText:
    """The text within `root`, with a line for each block. How `root` itself is shown does not count."""

    def __init__(self, root: HtmlElement, styled: Mapping[str, int]) -> None:
        self.root = root
        self.spans: dict[HtmlElement, tuple[int, int]] = {}
        self.marks: dict[HtmlElement, int] = {}
        self._parts: list[str] = []
        self._starts: list[int] = []
        self._owners: list[HtmlElement] = []
        self._length, self._gap = 0, ""
        self._read(styled)
        self.text = "".join(self._parts)

    def element_at(self, position: int) -> HtmlElement:
        return self._owners[max(0, bisect_right(self._starts, position) - 1)]

    def text_in(self, element: HtmlElement) -> str:
        start, end = self.spans.get(element, (0, 0))
        return self.text[start:end].strip()

    def line_at(self, position: int) -> tuple[int, int]:
        """The start and end of a line, each at most 200 characters away."""
        start = self.text.rfind("\n", max(0, position - 200), position)
        end = self.text.find("\n", position, position + 200)
        return max(0, position - 200) if start < 0 else start + 1, position + 200 if end < 0 else end

    def _read(self, styled: Mapping[str, int]) -> None:
        opened: list[tuple[HtmlElement, int]] = []
        walk = etree.iterwalk(self.root, events=("start", "end", "comment", "pi"))
        for event, element in walk:
            if element.tag in BLOCKS:
                self._gap = "\n"
            if event == "start":
                self.marks[element] = self.marks[opened[-1][0]] | _own_marks(element, styled) if opened else 0
                is_unread = element.tag in UNSHOWN or _is_no_content(element) or self._length > MAX_CHARACTERS
                is_unread &= bool(opened)
                opened.append((element, self._length))
                if is_unread:
                    walk.skip_subtree()
                else:
                    self._add(element.text, element)
                continue
            if event == "end":
                self.spans[element] = opened.pop()[1], self._length
            if opened:
                self._add(element.tail, opened[-1][0])

    def _add(self, raw: str | None, owner: HtmlElement) -> None:
        if not raw or self._length > MAX_CHARACTERS:
            return
        if raw[0].isspace():
            self._gap = self._gap or " "
        piece = "" if raw.isspace() else plain(raw[:MAX_CHARACTERS])
        if not piece or (piece in ".," and self.marks[owner] & HIDDEN):  # a point that is there for machines
            return
        joint = self._joint(piece, owner) if self._parts else ""
        self._parts += joint, piece
        self._starts.append(self._length + len(joint))
        self._owners.append(owner)
        self._length += len(joint) + len(piece)
        self._gap = " " if raw[-1].isspace() else ""

    def _joint(self, piece: str, owner: HtmlElement) -> str:
        """What goes between the text so far and the next piece."""
        last, gap = self._parts[-1], self._gap
        if self.marks[owner] != self.marks[self._owners[-1]]:
            return "\n" if gap == "\n" else " | "
        if len(piece) < 9 and _ONLY_CENTS.fullmatch(piece) and self._are_cents(piece, owner):
            return CENTS
        if last[-1].isdecimal() and _FRACTION.match(piece):
            return ""
        if piece[0].isdecimal() and _ONLY_SIGN.fullmatch(last):
            return "" if self._parts[-2] != "" or len(self._parts) == 2 else gap or " "
        if last[-1].isdecimal() and _ONLY_SIGN.fullmatch(piece):
            return " "
        if not gap and last[-1].isdecimal() and piece[0].isdecimal():
            is_digit_by_digit = len(last) == len(piece) == 1 and owner.tag != "sup"
            is_group = last.isdecimal() and re.match(r"\d{3}(?![\d%])", piece)
            return "" if is_digit_by_digit or is_group else " | "
        return gap or (" " if last[-1].isalnum() and piece[0].isalnum() else "")

    def _are_cents(self, piece: str, owner: HtmlElement) -> bool:
        tail = "".join(self._parts[-8:])[-30:]
        whole = _WHOLE_AMOUNT.search(tail)
        if not whole or (whole[1] and _SIGN_LAST.search(tail, 0, whole.start())):
            return False
        if _ONLY_SIGN.search(piece) and (whole[1] or _SIGN_LAST.search(tail, 0, whole.start())):
            return False  # each has a currency, so they are two prices
        if whole[0][-1] in ".,":
            return self._gap != "\n" or len(self._parts[-1]) < 12
        for each in (owner, owner.getparent()):
            is_new = each is not None and each is not self._owners[-1] and each not in self._owners[-1].iterancestors()
            if each is not None and is_new and _is_set_as_cents(each):
                return True
        if len(self._owners) > 1 and _are_all_of_a_price(self._owners[-2], self._owners[-1], owner):
            return bool(_ONLY_SIGN.fullmatch(self._parts[-3]))
        return not self._gap and not whole[1] and piece[0].isdecimal()
