"""Takes out of a page, in one sweep, the text and tags that cannot hold a link, so that the parser has less to report.

It reads tags as the HTML standard's tokenizer does. Where that needs more than a pattern, it keeps all that follows.
"""

import re

_SPACE = r"[\t\n\f\r ]"
_NAME_ENDS = r"(?![^\t\n\f\r />])"
_HOLDS_TEXT = rf"(?i:script|style|title|textarea|template|iframe|noframes|noembed|xmp|plaintext){_NAME_ENDS}"
_COMMON_TAGS = "a|span|div|p|code|td|li|tr|dt|dd|em|b|i|br|ul|strong|th|h[1-6]"
_PLAIN_ATTRIBUTES = "class|id|title|role|align|valign|width|height|colspan|rowspan|lang"
_PLAIN_TAG = (
    rf"</?(?:(?:{_COMMON_TAGS})(?=[ >])|(?!{_HOLDS_TEXT})[a-zA-Z][a-zA-Z0-9]*+)"
    rf"""(?: (?:{_PLAIN_ATTRIBUTES})="[^"]*+")*+>"""
)
_VALUE = r"""(?:"[^"]*+"|'[^']*+'|(?!["'])[^\t\n\f\r >]*+)"""
_ATTRIBUTE = rf"[^\t\n\f\r />][^\t\n\f\r />=]*+(?:{_SPACE}*+={_SPACE}*+{_VALUE}|(?!{_SPACE}*+=))"
_REST_OF_TAG = rf"(?:[\t\n\f\r /]++|{_ATTRIBUTE})*+"
_KEPT = [
    rf"<(?!{_HOLDS_TEXT})[a-zA-Z][^\t\n\f\r />]*+{_REST_OF_TAG}>",
    r"<!--(?!-?>)(?:[^-]++|-(?!-))*+-->",
    r"<(?:![dD]|\?)[^>]*+>",
    *(
        rf"<{name}{_NAME_ENDS}{_REST_OF_TAG}(?<!/)>(?:[^<]++|<(?!!--|/(?i:{name})))*+</{name}>"
        for name in ("script", "style")
    ),
    r".*",
]
_SIEVE = re.compile(rf"(?:[^<]++|{_PLAIN_TAG}|<title>[^<]*+</title>)*+({'|'.join(_KEPT)})".encode(), re.DOTALL)


def sieved(utf8: bytes) -> bytes:
    return b"".join(_SIEVE.findall(utf8))
