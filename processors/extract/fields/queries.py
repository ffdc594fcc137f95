"""CSS selectors, XPath and regular expressions, compiled once. A bad one raises ValueError with the reason."""

import re
from functools import lru_cache

import cssselect
import regex
from lxml import etree

_XPATH_WORDS = frozenset(
    """last position count id local-name namespace-uri name string concat starts-with contains substring-before
    substring-after substring string-length normalize-space translate boolean not true false lang number sum floor
    ceiling round text node comment processing-instruction and or div mod""".split()  # noqa: SIM905
)
_LITERAL = re.compile(r"\"[^\"]*\"|'[^']*'")
_CALL = re.compile(r"([A-Za-z_][\w.-]*)\s*\(")
_VARIABLE_OR_PREFIX = re.compile(r"\$|(?<!:):(?!:)")


def looks_like_xpath(text: str) -> bool:
    return text.startswith(("/", "./", "../", "(", "@")) or text == "."


@lru_cache(4096)
def css_query(selector: str) -> etree.XPath:
    """Compile a CSS selector. The query can match the element that it is run on."""
    try:
        return xpath_query(cssselect.HTMLTranslator().css_to_xpath(selector))
    except (cssselect.SelectorError, ValueError, RecursionError) as error:
        reason = "text is taken by default, and an attribute with `attr`" if "::" in selector else error
        raise ValueError(f"is not a valid CSS selector: {reason}") from None


@lru_cache(4096)
def xpath_query(path: str) -> etree.XPath:
    try:
        query = etree.XPath(path, regexp=False, smart_strings=False)
        query(etree.Element("html"))
    except (etree.XPathError, ValueError) as error:
        raise ValueError(f"is not valid XPath 1.0: {error}") from None
    # Within a predicate, lxml would notice these only on a page that gets that far.
    bare = _LITERAL.sub("''", path)
    if unknown := [name for name in _CALL.findall(bare) if name not in _XPATH_WORDS]:
        raise ValueError(f"is not valid XPath 1.0: there is no function {unknown[0]}()")
    if _VARIABLE_OR_PREFIX.search(bare):
        raise ValueError("is not valid XPath here: there are no variables or namespace prefixes")
    return query


@lru_cache(4096)
def pattern_of(text: str) -> "regex.Pattern[str]":
    try:
        re.compile(text)  # so that a job has one dialect
        return regex.compile(text)
    except (re.error, regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"is not a valid regular expression: {error}") from None
