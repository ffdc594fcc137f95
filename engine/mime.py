"""What kind of thing a response holds."""

import re
from typing import Literal

from multidict import CIMultiDict

HTML_TYPES = frozenset({"text/html", "application/xhtml+xml"})
_TYPE = re.compile(r"\s*([\w!#$%&'*+.^`|~-]{1,60}/[\w!#$%&'*+.^`|~-]{1,100})", re.ASCII)


def declared_type(headers: CIMultiDict[str]) -> str:
    """Of several Content-Type headers the last valid one counts, as in browsers."""
    for value in reversed(headers.getall("Content-Type", ())):
        if match := _TYPE.match(value):
            return match[1].lower()
    return ""


def text_kind(content_type: str) -> Literal["html", "css", "xml", "text"]:
    if content_type in HTML_TYPES:
        return "html"
    if content_type == "text/css":
        return "css"
    return "xml" if content_type.endswith(("/xml", "+xml")) else "text"
