"""Inline markup that is not running text: exponents, footnote marks, readings, formulas, corrections, hidden twins.

Whatever walks a page for its text asks `stand_in` about each element."""

import re
from functools import lru_cache
from itertools import islice

from lxml import etree
from lxml.html import HtmlElement

from toecrawl.processors.extract.text.formulas import bare_tex, formula_of, lowered, raised
from toecrawl.processors.extract.text.spaces import collapsed

_INLINE = frozenset(
    """a abbr b bdi big cite code del em font i ins label mark nobr s small span strike strong sub sup time tt u
    var""".split()  # noqa: SIM905
)
_BY_TAG: dict[object, str] = {"sup": "raised", "sub": "lowered", "del": "struck", "s": "struck", "strike": "struck"}
_BY_CLASS = {
    "formula": r"katex|mwe-math-element|MathJax(_(Preview|Display|SVG|SVG_Display|CHTML|MathML))?|MJXc-display",
    "control": r"mw-editsection|mw-cite-backlink|(material-(icons|symbols)|glyphicon-material)[\w-]*"
    r"|tooltip-?text|footnote-(back|backref|return)|reversefootnote",
    "gutter": r"linenos?|linenodiv|gutter|rouge-gutter|lnt|line-?numbers?(-rows|-wrapper)?",
    "note": r"footnote[-_]?(ref|reference|anchor|link)|noteref|fnref",
    "spoken": r"(\w+-)?(sr-only|visually-?hidden|off-?screen)|screen-?reader(-text|-only)?|show-for-sr|a11y-hidden"
    r"|element-invisible|assistive-text",
    "hidden": r"hidden|hide|d-none|is-hidden|(md|lg):hidden|d-(sm|md|lg)-none|visible-xs(-inline)?",
    "reading": r"rt|furigana|ruby-?text",
    "struck": r"strike(-?through)?|line-through|(old|was)[-_]?price|price[-_]{0,2}(old|was)",
    "raised": r"sup|superscript",
    "fraction": r"frac",
    "lowered": r"subscript",
}
_CLASSES = {kind: re.compile(rf"(?<!\S)({names})(?!\S)", re.IGNORECASE) for kind, names in _BY_CLASS.items()}
_SHOWN_AFTER_ALL = re.compile(r"\b(sm|md|lg|xl)[:-](block|flex|inline|not-sr-only)|spoiler")
_STYLES = {
    "hidden": re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|font-size\s*:\s*0(?![.\d])", re.IGNORECASE),
    "spoken": re.compile(r"clip\s*:\s*rect\(\s*[01](px)?[ ,]|left\s*:\s*-\d{4}", re.IGNORECASE),
    "raised": re.compile(
        r"vertical-align\s*:\s*super|^(?=.*font-size\s*:\s*(0?\.\d+em|[5-8]\d%|smaller))"
        r".*(vertical-align\s*:\s*(text-)?top|(?<!-)top\s*:\s*-)",
        re.IGNORECASE,
    ),
    "lowered": re.compile(r"vertical-align\s*:\s*sub", re.IGNORECASE),
    "struck": re.compile(r"line-through", re.IGNORECASE),
}
_ROLES = {"doc-noteref": "note", "tooltip": "control"}
_SIGNS = {"tm": "™", "(tm)": "™", "sm": "℠", "(r)": "®", "(c)": "©"}
_ORDINAL = re.compile(
    r"st|nd|rd|th|ST|ND|RD|TH|e|è|ers?|res?|ère|[èe]mes?|nde|de|ste|te|do|da|ro|ra|to|ta|[ое]?[йяе]|го"
)
_ABBREVIATED = re.compile(
    r"(?<!\w)([IVXL]+ (e|er|re|[èe]me|st|nd|rd|th)|M (mes?|lles?|gr|e|r|rs|c)|[DP] r|S te?|C ie)$"
)
_NOTE_MARK = re.compile(r"\[[^\[\]]{1,30}\](\W*\[[^\[\]]{1,30}\])*")
_LINKED_MARK = re.compile(r"\W*(\d{1,3}(\W+\d{1,3})*|[a-z]|[ivx]+|note \d+|注\d*)?\W*", re.IGNORECASE)
_NOTE_NAME = re.compile(r"(?<![a-z])(?:fn|ftn|edn|(?:foot|end)?note|cite|ref)(?![a-z])", re.IGNORECASE)
_PERMALINK_SIGNS = frozenset({"¶", "#", "§", "🔗", "⚓", "⚓︎", "↩", "↩︎", "◆", "\uf0c1"})
_ELEMENT_SYMBOL = re.compile(r"([A-Z]|(?<![a-z]{2})[A-Z][a-z]|[A-Z][a-z]?\d*\))$")
_A_NUMBER = re.compile(r"\W{0,4}\d[\d.,\s]*\W{0,4}")
_POINT_AND_CENTS = re.compile(r"[^\w+\-−–]\d\d")
_OF_CODE = re.compile(r"code|highlight|\bline\b")
_NOT_LETTERS = re.compile(r"[\W_]+")
_SPACE_IN_CJK = re.compile(r"(?<=[\u3000-\u9fff]) | (?=[\u3000-\u9fff])")
_KANA = re.compile(r"[(（]?[\u3040-\u30ff]+[)）]?")
_SHORT = 200
_NEAR = 12
_FEW = 40


def stand_in(element: HtmlElement) -> str | None:
    """The text to read in place of the element and all that is in it. None if it is to be read as it stands."""
    tag = element.tag
    if tag in _INLINE:
        kind = _kind_of(element) if element.keys() else _BY_TAG.get(tag)
        if kind is None and tag == "a" and _is_a_permalink(element):
            return ""
        if kind is None and _is_a_bare_note_mark(element):
            kind = "note"
        return _READERS[kind](element) if kind else None
    if tag in ("div", "td"):
        kind = _kind_named(element.get("class", "")[:200])
        return _READERS[kind](element) if kind in ("formula", "gutter") else None
    return _OF_OTHER_TAGS[tag](element) if tag in _OF_OTHER_TAGS else None


def without_invisible(text: str) -> str:
    """The text without soft hyphens and spaces of no width."""
    return text.replace("\u200b", "").replace("\ufeff", "").replace("\xad", "")


def _kind_of(element: HtmlElement) -> str | None:
    get = element.get
    classes, style = get("class"), get("style")
    if get("hidden") is not None:
        return "hidden"
    kind = (classes and _kind_named(classes[:200])) or (style and _kind_styled(style[:400]))
    kind = kind or _ROLES.get(get("role", "")) or _BY_TAG.get(element.tag)
    return "unspoken" if get("aria-hidden") == "true" and not kind else kind


@lru_cache(4096)
def _kind_named(classes: str) -> str | None:
    kind = next((kind for kind, names in _CLASSES.items() if names.search(classes)), None)
    return None if kind in ("hidden", "spoken") and _SHOWN_AFTER_ALL.search(classes) else kind


@lru_cache(1024)
def _kind_styled(style: str) -> str | None:
    return next((kind for kind, rule in _STYLES.items() if rule.search(style)), None)


def _short_text(element: HtmlElement) -> str | None:
    """The element's text, unless there is too much in it for a mark or a label."""
    count = sum(1 for _ in islice(element.iter(), _FEW))  # `len` would walk all of its children
    if count == _FEW:
        return None
    text = element.text_content() if count > 1 else element.text or ""
    return collapsed(text) if len(text) <= _SHORT * 4 and len(text.strip()) <= _SHORT else None


def _beside(element: HtmlElement, *, before: bool) -> str:
    """The few characters that come just before or after the element on its line."""
    for _ in range(_NEAR):
        parent = element.getparent()
        other = element.getprevious() if before else element.getnext()
        if parent is None:
            break
        text = (parent.text if other is None else other.tail) if before else element.tail
        if not text and other is not None and isinstance(other.tag, str):
            if other.tag not in _INLINE:
                break
            text = _short_text(other)
        if text:
            return text[-_NEAR:] if before else text[:_NEAR]
        if other is None and parent.tag not in _INLINE:
            break
        element = parent if other is None else other
    return ""


def _neighbours(element: HtmlElement) -> list[HtmlElement]:
    """The elements just before and after this one, with no more than a space between."""
    before, after = element.getprevious(), element.getnext()
    pairs = [(before, None if before is None else before.tail), (after, element.tail)]
    return [
        other for other, gap in pairs if other is not None and isinstance(other.tag, str) and not (gap or "").strip()
    ]


def _spaced_like(element: HtmlElement, text: str) -> str:
    """The text with the spaces that the element has at its ends, which may be all that parts two words."""
    whole = element.text_content()
    return " " * whole[:1].isspace() + text + " " * whole[-1:].isspace()


def _left_out(element: HtmlElement) -> str | None:
    return None if _short_text(element) is None else ""


def _line_numbers(element: HtmlElement) -> str | None:
    words = "".join(islice(element.itertext(), _FEW)).split()
    is_a_count = len(words) > 1 or _short_text(element) is not None
    return "" if is_a_count and all(map(str.isdecimal, words)) and _is_by_code(element) else None


def _is_by_code(element: HtmlElement) -> bool:
    """Whether it is in a listing, or in a row or box with one. `gutter` is also a word of page layout."""
    near = [*islice(element.iterancestors(), 4), *islice(element.iter(), 4)]
    following = element.getnext()
    near += [] if following is None else list(islice(following.iter(), 4))
    return any(each.tag in ("pre", "code") or _OF_CODE.search(each.get("class") or "") for each in near)


def _is_a_permalink(link: HtmlElement) -> bool:
    return "#" in link.get("href", "") and _short_text(link) in _PERMALINK_SIGNS


def _is_a_bare_note_mark(element: HtmlElement) -> bool:
    """Whether it is a small number that only a style sheet raises: it is called a footnote, or links to one."""
    text = element.text
    if not text or len(text) > 3 or not text.isdecimal():
        return False
    is_a_note = _NOTE_NAME.search(f"{element.get('href', '').partition('#')[2]} {element.get('class', '')}"[:200])
    return bool(is_a_note and _beside(element, before=True)[-1:].strip())


def _fraction(element: HtmlElement) -> str | None:
    """A fraction is kept apart from the whole number before it."""
    text = _short_text(element)
    return f" {text}" if text and text[0].isdecimal() and _beside(element, before=True)[-1:].isdecimal() else None


def _note(element: HtmlElement) -> str | None:
    """Nothing for a footnote's mark, or a space if it stands between two words."""
    if _short_text(element) is None:
        return None
    before, after = _beside(element, before=True)[-1:], _beside(element, before=False)[:1]
    is_between = (before + after).isascii() and before.strip() and after.isalnum()
    return " " if is_between else _spaced_like(element, "")


def _raised(element: HtmlElement) -> str | None:
    text = _short_text(element)
    if not text:
        return None
    is_linked = element.find(".//a[@href]") is not None or _is_all_of_a_link(element)
    if _NOTE_MARK.fullmatch(text) or (is_linked and _LINKED_MARK.fullmatch(text) and text not in "®™©"):
        return _note(element)
    before = _beside(element, before=True)
    if text.lower() in _SIGNS or (text == "R" and before[-3:].isalpha()):
        return _spaced_like(element, _SIGNS.get(text.lower(), "®"))
    is_after_a_digit = before[-1:].isdecimal()
    if text in ("o", "a") and (is_after_a_digit or re.search(r"\b[Nn]\.?$|\d\.$", before)):
        return _spaced_like(element, "º" if text == "o" else "ª")
    is_an_ending = (is_after_a_digit and _ORDINAL.fullmatch(text)) or _ABBREVIATED.search(f"{before} {text}")
    if is_an_ending or _POINT_AND_CENTS.fullmatch(text):
        return None
    return _spaced_like(element, _shifted(element, text, before, raised(_with_powers(element, text))))


def _with_powers(element: HtmlElement, text: str) -> str:
    """The text of an exponent that may have one of its own."""
    if len(element) == 1 and element[0].tag in ("sup", "sub") and not len(element[0]):
        shift = raised if element[0].tag == "sup" else lowered
        return collapsed((element.text or "") + shift((element[0].text or "").strip()) + (element[0].tail or ""))
    return text


def _is_all_of_a_link(element: HtmlElement) -> bool:
    parent = element.getparent()
    if parent is None or parent.tag != "a" or parent.get("href") is None:
        return False
    is_alone = element.getprevious() is None and element.getnext() is None
    return is_alone and not (parent.text or "").strip() and not (element.tail or "").strip()


def _lowered(element: HtmlElement) -> str | None:
    text = _short_text(element)
    if not text:
        return None
    if text.lower() in _SIGNS:
        return _spaced_like(element, _SIGNS[text.lower()])
    before = _beside(element, before=True)
    # People type, and search for, H2O and NOx.
    is_chemical = _ELEMENT_SYMBOL.search(before) and (text.isdecimal() or text == "x")
    if is_chemical and not _beside(element, before=False)[:1].isdecimal():
        return None
    return _spaced_like(element, _shifted(element, text, before, lowered(text)))


def _shifted(element: HtmlElement, text: str, before: str, marked: str) -> str:
    """`marked`, unless the words are only set in small print."""
    if marked[0] not in "^_":
        return marked
    is_joined = _beside(element, before=False)[:1].isalnum()
    if not before[-1:].strip() or len(re.findall(r"[^\W\d]{2,}", text)) > 1:
        return " " * bool(before[-1:].strip()) + text + " " * is_joined
    return marked + " " * is_joined


def _struck(element: HtmlElement) -> str | None:
    """Nothing if its replacement stands beside it. Otherwise it is kept, apart from what it touches."""
    if any(other.tag == "ins" for other in _neighbours(element)):
        return ""
    text = _short_text(element)
    if not text:
        return None
    before, after = _beside(element, before=True), _beside(element, before=False)
    if _A_NUMBER.fullmatch(text) and re.match(r"\s*[^\w\s,;(]{0,3}\s?\d", after):
        return ""
    if before[-1:].isalnum() or after[:1].isalnum():
        return f" {text} " if text.isascii() or text[-1].isdecimal() else None
    return None


def _hidden(element: HtmlElement) -> str | None:
    """A long text is kept: it is the rest of a description that a click unfolds."""
    if element.find("math") is not None or "spoiler" in element.get("class", ""):
        return None
    is_highlighted = "hidden" in element.get("class", "") and any(
        above.tag == "pre" for above in islice(element.iterancestors(), 3)
    )
    return None if is_highlighted else _left_out(element)


def _are_twins(spoken: HtmlElement, seen: HtmlElement) -> bool:
    if seen.get("aria-hidden") != "true" or _kind_of(spoken) != "spoken":
        return False
    first, second = (_NOT_LETTERS.sub("", _short_text(each) or "") for each in (spoken, seen))
    return bool(first) and first == second


def _spoken(element: HtmlElement) -> str | None:
    """Text for screen readers is kept where nothing else says it, or in place of a twin that is cut into pieces."""
    parent = element.getparent()
    if parent is None or any(_are_twins(element, other) for other in _neighbours(element)):
        return _short_text(element)
    own, around = _short_text(element), _short_text(parent)
    is_alone = own and around and _NOT_LETTERS.sub("", own) == _NOT_LETTERS.sub("", around)
    return None if is_alone and parent.tag != "a" else _hidden(element)


def _unspoken(element: HtmlElement) -> str | None:
    """What screen readers are to pass over is left out if it only doubles its neighbour."""
    text, others = _short_text(element), _neighbours(element)
    is_an_echo = bool(text) and any(_kind_of(other) is None and _short_text(other) == text for other in others)
    is_a_twin = any(_are_twins(other, element) for other in others)
    return "" if is_an_echo or is_a_twin or text in _PERMALINK_SIGNS - {"#", "§"} else None


def _ruby(ruby: HtmlElement) -> str:
    """The words without their readings. Where end tags are left out, an `rb` lands inside the reading before it."""
    pieces, in_a_reading = [], [False]
    for event, element in etree.iterwalk(ruby, events=("start", "end", "comment", "pi")):
        if event == "start":
            in_a_reading.append(element.tag in ("rt", "rp", "rtc") or (in_a_reading[-1] and element.tag != "rb"))
        elif event == "end":
            in_a_reading.pop()
        text = element.text if event == "start" else element.tail
        if text and not in_a_reading[-1] and (event == "start" or element is not ruby):
            pieces.append(text)
    return _SPACE_IN_CJK.sub("", collapsed("".join(pieces)))


def _reading(element: HtmlElement) -> str | None:
    """Nothing for kana that a class sets above the characters before them."""
    return "" if _KANA.fullmatch(_short_text(element) or "") and _beside(element, before=True)[-1:].strip() else None


def _is_tex(element: HtmlElement | None) -> bool:
    return element is not None and element.tag == "script" and element.get("type", "").startswith("math/")


def _rendered_formula(element: HtmlElement) -> str | None:
    """One of the forms that KaTeX, MathJax and MediaWiki put side by side: MathML, else the source, else the glyphs."""
    if (math := next(element.iter("math"), None)) is not None:
        return formula_of(math)
    if any(map(_is_tex, islice(element.itersiblings(), 2))):
        return ""
    image = next(element.iter("img"), None)
    return bare_tex(element.get("aria-label", "") if image is None else image.get("alt", "")) or None


def _tex_script(script: HtmlElement) -> str | None:
    if not _is_tex(script):
        return None
    shown = script.getprevious()
    is_rendered = shown is not None and _kind_named(shown.get("class") or "") == "formula"
    if is_rendered and shown is not None and shown.find(".//math") is not None:
        return ""
    return bare_tex(script.text or "") if "mml" not in script.get("type", "") else ""


def _formula_image(image: HtmlElement) -> str | None:
    is_a_formula = not {"math", "tex", "latex"}.isdisjoint(image.get("class", "").split())
    return bare_tex(image.get("alt", "")) if is_a_formula else None


_READERS = {
    "raised": _raised,
    "lowered": _lowered,
    "struck": _struck,
    "formula": _rendered_formula,
    "fraction": _fraction,
    "reading": _reading,
    "control": _left_out,
    "gutter": _line_numbers,
    "note": _note,
    "spoken": _spoken,
    "unspoken": _unspoken,
    "hidden": _hidden,
}
_OF_OTHER_TAGS = {
    "ruby": _ruby,
    "rt": _left_out,
    "rp": _left_out,
    "math": formula_of,
    "mjx-container": _rendered_formula,
    "script": _tex_script,
    "img": _formula_image,
}
