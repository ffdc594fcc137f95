"""Recognises an empty shell: a page that shows next to nothing until its scripts have run."""

import re
from dataclasses import dataclass, field
from html import unescape
from itertools import islice

from toecrawl.engine.link import Hop, Link

EMPTY_SHELL = "emptyShell"
"""The annotation of a shell that was not rendered."""
_MAX_ANCHORS, _MAX_TAGS = 20, 1000
_MAX_TEXT_BYTES = 300
"""The most text that a header and a footer may have around an empty mount point."""
_TAG = re.compile(rb"<(?:!--|(/?)([a-zA-Z!?][^\s<>/]{0,99})([^<>]*+)>)")
_UNSHOWN = (b"script", b"style", b"noscript", b"template", b"title", b"svg")
_ENDS = {name: re.compile(b"</" + name, re.IGNORECASE) for name in _UNSHOWN} | {b"": re.compile(b"-->")}
_CONTENT = {b"img", b"video", b"audio", b"embed", b"object", b"iframe", b"canvas", b"svg", b"input", b"textarea", b"a"}
_NO_CODE = re.compile(rb"""\btype\s*=\s*["']?(?!module|[\w/-]*(?:java|ecma)script|text/babel)\w""", re.IGNORECASE)
_MOUNT_POINT = re.compile(
    rb"""\s(?:id\s*=\s*["']?_{0,3}(?:(?:(?:react|vue|app|q|main)[-_]?)?(?:app|root)|next|nuxt|gatsby|svelte|application)["'\s]"""
    rb"|(?:ng|ui)-view\b)",
    re.IGNORECASE,
)
_MOUNT_TAG = re.compile(rb"\w+-(?:root|app)|(?:router|ng|ui)-(?:view|outlet)")
_REFRESH = re.compile(rb"""http-equiv\s*=\s*["']?refresh""", re.IGNORECASE)
_LEAVES = re.compile(rb"\blocation(?:\.href)?\s*=[^=]|\blocation\.(?:replace|assign)\s*\(")
_PLACEHOLDER = re.compile(
    r"\W*(?:(?:\w+ ){0,2}(?:loading|please wait|chargement|cargando|laden|загрузка)(?: \w+){0,2}\W*){1,2}"
    r"|\W*\w{0,6}(?:加载|載入|读取|読み込み|请稍)[\w，, ]{0,10}\W*"
    r"|.{0,90}(?:(?:enable|turn on|requires?|needs?|without|启用|开启) ?javascript"
    r"|javascript (?:is )?(?:en|dis)abled).*",
    re.IGNORECASE,
)


@dataclass
class _Outline:
    text: list[bytes] = field(default_factory=list)
    has_code: bool = False
    has_content: bool = False
    """Whether it has a picture, a player, a link or the like."""
    has_empty_mount: bool = False
    leaves: bool = False
    """Whether a script sends the browser elsewhere."""


def _is_placeholder(pieces: list[bytes]) -> bool:
    text = " ".join(unescape(b" ".join(pieces).decode(errors="replace")).split())
    return not text or bool(_PLACEHOLDER.fullmatch(text))


def _outline(utf8: bytes) -> _Outline | None:
    """None as soon as the page proves to be an ordinary one, a frameset or a refresh."""
    page, position, size = _Outline(), 0, 0
    mount, depth, text_before = b"", 0, 0
    for _ in range(_MAX_TAGS):
        tag = _TAG.search(utf8, position)
        if text := utf8[position : tag.start() if tag else None].strip():
            page.text.append(text)
            size += len(text)
        if size > _MAX_TEXT_BYTES:
            return None
        if tag is None:
            return page
        is_end, name, attributes, position = tag[1], (tag[2] or b"").lower(), tag[3] or b"", tag.end()
        if name == b"frameset" or (name == b"meta" and _REFRESH.search(attributes)):
            return None
        if depth and name == mount:
            depth += -1 if is_end else 1
            page.has_empty_mount |= not depth and _is_placeholder(page.text[text_before:])
        if is_end:
            continue
        if name in _CONTENT:
            page.has_content = True
            depth = depth if name == b"svg" else 0  # that may be a spinner
        if name in _ENDS:
            start, end = position, _ENDS[name].search(utf8, position)
            position = len(utf8) if end is None else end.start() if name else end.end()
            if name == b"script" and not _NO_CODE.search(attributes):
                page.has_code = True
                page.leaves |= position - start < 1000 and bool(_LEAVES.search(utf8, start, position))
        elif not depth and (_MOUNT_TAG.fullmatch(name) or _MOUNT_POINT.search(attributes + b" ")):
            mount, depth, text_before = name, 1, len(page.text)
    return None


def has_few_links(links: list[Link]) -> bool:
    """False for a page that cannot be a shell. That spares most pages a further look at their markup."""
    return not any(islice((link for link in links if link.hop is Hop.LINK), _MAX_ANCHORS, None))


def is_empty_shell(utf8: bytes, *, or_redirect: bool = False) -> bool:
    """With `or_redirect`, a short page whose script only leads elsewhere counts too."""
    if b"<script" not in utf8 or utf8.count(b"<a ") > _MAX_ANCHORS:
        return False
    page = _outline(utf8)
    if page is None or not page.has_code:
        return False
    if page.has_empty_mount:
        return True
    return or_redirect if page.leaves else not page.has_content and _is_placeholder(page.text)
