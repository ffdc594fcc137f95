"""Answers in Heritrix's XML, or in JSON for a client that prefers it."""

import re
from collections.abc import Mapping

from aiohttp import hdrs, web
from lxml import etree

from toecrawl.webui.api.routing import json_response

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _prefers_json(accept: str) -> bool:
    def quality(offer: re.Match[str]) -> float:
        found = re.search(r"q=([01](?:\.[0-9]*)?)", offer[2])
        return float(found[1]) if found else 1

    best = max(re.finditer(r"(?:application|text)/(xml|json)([^,]*)", accept.lower()), key=quality, default=None)
    return best is not None and best[1] == "json"


def _clean(value: object) -> object:
    if isinstance(value, Mapping):
        return {name: _clean(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_clean(inner) for inner in value]
    return _NOT_IN_XML.sub("\ufffd", value) if isinstance(value, str) else value


def _element(name: str, value: object) -> etree._Element:
    element = etree.Element(name)
    if isinstance(value, Mapping):
        element.extend([_element(*pair) for pair in value.items()])
    elif isinstance(value, list):
        element.extend([_element("value", inner) for inner in value])
    elif value is not None:
        element.text = str(value).lower() if isinstance(value, bool) else str(value)
    return element


def document(request: web.Request, root: str, content: Mapping[str, object], status: int = 200) -> web.Response:
    """A response in the format that the client prefers. As in Heritrix, the JSON has no root."""
    if _prefers_json(request.headers.get(hdrs.ACCEPT, "")):
        return json_response(_clean(content), status)
    body = etree.tostring(_element(root, _clean(content)), encoding="UTF-8", standalone=True, pretty_print=True)
    return web.Response(body=body, status=status, content_type="application/xml", charset="utf-8")
