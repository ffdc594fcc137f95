"""Formulas and raised or lowered text, each written on one line."""

import re

from lxml.html import HtmlElement

from toecrawl.processors.extract.text.spaces import collapsed

_SUPERSCRIPTS = str.maketrans("0123456789+-−–=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾")
_SUBSCRIPTS = str.maketrans("0123456789+-−–=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎")
_FIGURES = re.compile(r"[0-9+\-−–=(), ]+")
_ONE_TERM = re.compile(r"[-−]?[\w.]+|\([^()]*\)|.")
_TEX_STYLE = re.compile(r"\{\\(?:display|text)style (.*)\}", re.DOTALL)
_UNSEEN = dict.fromkeys(range(0x2061, 0x2065))
_MAX_DEPTH = 40


def raised(text: str) -> str:
    """`⁶` for 6, and `^(n+1)` for what Unicode cannot raise."""
    if not any(map(str.isalnum, text)) and not _FIGURES.fullmatch(text):
        return text
    return text.translate(_SUPERSCRIPTS) if _FIGURES.fullmatch(text) else "^" + _grouped(text)


def lowered(text: str) -> str:
    if not text:
        return ""
    return text.translate(_SUBSCRIPTS) if _FIGURES.fullmatch(text) else "_" + _grouped(text)


def _grouped(text: str) -> str:
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


def bare_tex(source: str) -> str:
    source = collapsed(source)
    styled = _TEX_STYLE.fullmatch(source)
    return styled[1] if styled else source


def formula_of(math: HtmlElement) -> str:
    """A MathML formula as it would be typed, such as `E=mc²`, without the source that comes with it."""
    text = collapsed(_typed(math, 0).translate(_UNSEEN))
    return text or bare_tex(math.get("alttext") or math.findtext(".//annotation") or "")


def _typed(element: HtmlElement, depth: int) -> str:
    tag = str(element.tag).rpartition(":")[2]
    if tag in ("annotation", "annotation-xml", "mphantom"):
        return ""
    if tag == "mspace":
        return " "
    if depth > _MAX_DEPTH or not len(element):
        text = element.text_content()
        is_a_word = tag == "mtext" or (len(text.strip()) > 1 and text.strip().isalpha())
        return f" {text} " if is_a_word else text.strip()
    parts = [_typed(child, depth + 1) for child in element.iterchildren("*")]
    match tag, [part.strip() for part in parts]:
        case (("msup" | "mover"), [base, above]):
            return base + raised(above)
        case (("msub" | "munder"), [base, below]):
            return base + lowered(below)
        case (("msubsup" | "munderover"), [base, below, above]):
            return f"{base}{lowered(below)}{raised(above)} "
        case "mfrac", [above, below]:
            return f" {_grouped(above)}/{_grouped(below)} "
        case "msqrt", _:
            return "√" + _grouped("".join(parts).strip())
        case "mroot", [base, index]:
            return f" {raised(index)}√{_grouped(base)}"
        case "mfenced", terms:
            return element.get("open", "(") + ", ".join(terms) + element.get("close", ")")
        case "mtable", rows:
            return "; ".join(rows)
        case "mtr", cells:
            return " ".join(cells)
    return (element.text or "").strip() + "".join(parts)
