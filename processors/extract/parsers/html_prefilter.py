"""Takes out of a page, in one sweep, the text and tags that cannot hold a link, so that the parser has less to report.

It reads tags as the HTML standard's tokenizer does. Where that needs more than a pattern, it keeps all that follows.
"""

import re
from collections.abc import Iterable

_SPACE = r"[\t\n\f\r ]"
_NAME_ENDS = r"(?![^\t\n\f\r />])"
_HOLDS_TEXT = rf"(?i:script|style|title|textarea|template|iframe|noframes|noembed|xmp|plaintext){_NAME_ENDS}"
_PLAIN_ATTRIBUTES = (
    "class|id|title|width|align|target|rel|role|name|type|valign|height|colspan|rowspan|lang|accesskey|border|summary"
    "|tabindex|xmlns|aria-label|aria-hidden"
)
_PLAIN = rf"""(?: (?:{_PLAIN_ATTRIBUTES})="[^"]*+")*+"""
# What follows the "<". The matcher passes over a choice at once if its first letter is wrong, so the commonest tags
# are spelt out.
_PLAIN_MARKUP = [
    r"/[a-z][a-z0-9]*+>",
    *(
        f"{name}>"
        for name in ("p", "li", "em", "code", "td", "tr", "dt", "dd", "b", "br", "ul", "span", "div", "h[1-6]")
    ),
    *(f'{name} class="[^"]*+">' for name in ("span", "div", "code", "em", "p", "li")),
    rf"(?!a href|{_HOLDS_TEXT})/?[a-zA-Z][a-zA-Z0-9]*+{_PLAIN}>",
    r"title>[^<]*+</title>",
    r"(?:![dD]|\?)[^>]*+>",
]
# A piece of a quoted value in which the parser would change nothing but `&amp;`.
_LITERAL = r"""[^"&\0\r]++|&(?:amp;|[a-zA-Z0-9]++=)"""
_ANCHOR = rf'<a{_PLAIN} href="((?:{_LITERAL})++)"{_PLAIN}>'
_VALUE = r"""(?:"[^"]*+"|'[^']*+'|(?!["'])[^\t\n\f\r >]*+)"""
_ATTRIBUTE = rf"[^\t\n\f\r />][^\t\n\f\r />=]*+(?:{_SPACE}*+={_SPACE}*+{_VALUE}|(?!{_SPACE}*+=))"
_REST_OF_TAG = rf"(?:[\t\n\f\r /]++|{_ATTRIBUTE})*+"
_KEPT = [
    rf"<(?!{_HOLDS_TEXT})[a-zA-Z][^\t\n\f\r />]*+{_REST_OF_TAG}>",
    r"<!--(?!-?>)(?:[^-]++|-(?!-))*+-->",
    *(
        rf"<{name}{_NAME_ENDS}{_REST_OF_TAG}(?<!/)>(?:[^<]++|<(?!!--|/(?i:{name})))*+</{name}>"
        for name in ("script", "style")
    ),
    r".*",
]
_PREFILTER = re.compile(
    rf"[^<]*+(?:<(?:{'|'.join(_PLAIN_MARKUP)})[^<]*+)*+(?:{_ANCHOR}|({'|'.join(_KEPT)}))".encode(), re.DOTALL
)
_SIMPLE_ATTRIBUTE = re.compile(rf"""[\t\n ]++([a-z][a-z0-9:_-]*+)(?:="((?:{_LITERAL})*+)")?""")
_SIMPLE_TAG = re.compile(
    rf"<(?!{_HOLDS_TEXT}|html|head\b|body)([a-z][a-z0-9-]*+)((?:{_SIMPLE_ATTRIBUTE.pattern})*+)[\t\n ]*+/?>"
)

Piece = tuple[bytes, bytes]
"""Either the `href` of an `<a>` that says nothing else, in which `&amp;` is still to be undone, or other markup."""


def prefiltered(utf8: bytes) -> list[Piece]:
    return _PREFILTER.findall(utf8)


def as_markup(pieces: Iterable[Piece]) -> bytes:
    return b"".join([b'<a href="%b">' % href if href else other for href, other in pieces])


def simple_tag(markup: str) -> tuple[str, dict[str, str]] | None:
    """The name and attributes of one start tag, if it takes no parser to tell them."""
    if not (tag := _SIMPLE_TAG.fullmatch(markup)):
        return None
    attributes: dict[str, str] = {}
    for name, value in _SIMPLE_ATTRIBUTE.findall(tag[2]):
        attributes.setdefault(name, value.replace("&amp;", "&"))
    return tag[1], attributes
