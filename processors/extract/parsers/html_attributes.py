"""Which attributes of which HTML elements hold references, and how each is read."""

import re
from collections.abc import Callable, Iterable, Mapping

from toecrawl.engine.link import Hop
from toecrawl.processors.extract.parsers.collector import Sheet, WebManifest
from toecrawl.processors.extract.parsers.css import css_references
from toecrawl.processors.extract.parsers.relations import hop_for_relation
from toecrawl.processors.extract.parsers.srcset import srcset_references

Attributes = Mapping[str, str]
# Given an attribute's value and all the attributes of its element, the references to load.
EmbedRule = Callable[[str, Attributes], Iterable[str]]

_SVG_WITH_HREF = "image use feimage script pattern filter lineargradient radialgradient textpath mpath"
_WHOLE_VALUES = (
    (Hop.LINK, "href", "a area"),
    (Hop.LINK, "xlink:href", "a"),
    (Hop.EMBED, "src", "img image script iframe frame source video audio track embed bgsound"),
    (Hop.EMBED, "src", "amp-img amp-anim amp-video amp-audio amp-iframe"),
    (Hop.EMBED, "href", _SVG_WITH_HREF),
    (Hop.EMBED, "xlink:href", _SVG_WITH_HREF),
    (Hop.EMBED, "poster", "video amp-video"),
    (Hop.EMBED, "data", "object"),
    (Hop.EMBED, "background", "body table thead tbody tfoot tr td th col colgroup"),
)
# By attribute and then by tag, the hop and context of a value that is simply one reference.
WHOLE_VALUES = {
    attribute: {
        tag: (hop, f"{tag}/@{attribute}")
        for hop, name, tags in _WHOLE_VALUES
        if name == attribute
        for tag in tags.split()
    }
    for _, attribute, _ in _WHOLE_VALUES
}

_PREVIEW_PROPERTY = re.compile(
    r"og:(?:image|video|audio)(?::url|:secure_url)?|twitter:(?:image\d?(?::src)?|player:stream)"
    r"|msapplication-(?:tileimage|\w+logo)|image|logo|thumbnail(?:url)?"
)
_NOT_IN_A_URL = re.compile(r"""[<>{}"\\]|['+]\s*['+]""")
_ROOTED = re.compile(r"(?:https?://|\.{0,2}/)\S", re.IGNORECASE)
_FILE_NAME = re.compile(
    r"[^?#]+\.(?:a?png|avif|bmp|gif|ico|jfif|jpe?g|jxl|svg|webp|flv|m3u8|m4[av]|mov|mp[34d]|og[agv]|swf|wav|webm|wm[av]"
    r"|css|js|txt|s?html?|php|as[hp]x?|jsp)(?:[?#!@]|$)",
    re.IGNORECASE,
)
_IMAGE_OR_TEXT = re.compile(r"\.(?:a?png|avif|bmp|gif|ico|jpe?g|svg|webp|txt)(?:[?#]|$)", re.IGNORECASE)
_PATH_OR_QUERY = re.compile(r"[\w.~%-]++[/?]\S++")


def link_hop(attributes: Attributes) -> Hop | None:
    """The hop of a `<link>` element, or None if it is not to be followed."""
    if _names_a_preview(attributes):
        return Hop.EMBED
    hop = hop_for_relation(attributes.get("rel", ""))
    return Hop.EMBED if hop is None and _IMAGE_OR_TEXT.search(attributes.get("href", "")) else hop


def link_reference(href: str, attributes: Attributes) -> str:
    """The `href` of a `<link>`, marked with what it is to be read as."""
    relations = attributes.get("rel", "").lower().split()
    if "stylesheet" in relations or attributes.get("as") == "style":
        return Sheet(href)
    return WebManifest(href) if "manifest" in relations else href


def embed_rule(tag: str, attribute: str) -> EmbedRule | None:
    return _ON_ONE_TAG.get((tag, attribute)) or _ON_ANY_TAG.get(attribute)


def is_plausible_url(value: str) -> bool:
    """Whether a value that only scripts read is a URL. Such attributes also hold ids, captions, JSON and templates."""
    value = value.strip()
    return bool(_ROOTED.match(value) or _FILE_NAME.match(value)) and not _NOT_IN_A_URL.search(value)


def _names_a_preview(attributes: Attributes) -> bool:
    for key in ("property", "name", "itemprop"):
        if key in attributes and _PREVIEW_PROPERTY.fullmatch(attributes[key].strip().lower()):
            return True
    return False


def _srcset(value: str, _: Attributes) -> Iterable[str]:
    return srcset_references(value)


def _lazy(value: str, _: Attributes) -> Iterable[str]:
    if value.lstrip().startswith("url("):
        return filter(is_plausible_url, css_references(value))
    return (value,) if is_plausible_url(value) else ()


def _lazy_source(value: str, attributes: Attributes) -> Iterable[str]:
    """Like `_lazy`, on an element that has a source. There the usual names hold a URL, even one such as `thumb/7`."""
    is_relative = _PATH_OR_QUERY.fullmatch(value.strip()) and not _NOT_IN_A_URL.search(value)
    return (value,) if is_relative else _lazy(value, attributes)


def _lazy_srcset(value: str, _: Attributes) -> Iterable[str]:
    return filter(is_plausible_url, srcset_references(value))


def _image_button(value: str, attributes: Attributes) -> Iterable[str]:
    return (value,) if attributes.get("type", "").lower() == "image" else ()


def _plugin_parameter(value: str, attributes: Attributes) -> Iterable[str]:
    name = attributes.get("name", "").lower()
    return (value,) if name == "movie" or (name in ("src", "url", "filename") and is_plausible_url(value)) else ()


def _preview(value: str, attributes: Attributes) -> Iterable[str]:
    return (value,) if _names_a_preview(attributes) and is_plausible_url(value) else ()


CSS_ATTRIBUTES = frozenset({
    "style", "fill", "stroke", "filter", "mask", "clip-path", "marker-start", "marker-mid", "marker-end", "cursor",
})  # fmt: skip
_LAZY_ATTRIBUTES = (
    "data-src", "data-original", "data-lazy", "data-lazy-src", "data-lazyload", "data-lazyload-src", "data-lazy-img",
    "data-ks-lazyload", "data-original-src", "data-orig-src", "data-actualsrc", "data-echo", "data-cfsrc",
    "data-src-retina", "data-hi-res-src", "data-full-src", "data-image", "data-image-src", "data-img", "data-thumb",
    "data-poster", "data-bg", "data-bg-image", "data-background", "data-background-image", "data-background-src",
    "lazy-src", "lazy_src", "lay-src",
)  # fmt: skip
# Elsewhere than on an image, these names could mean anything. Discuz shows attachments through file and zoomfile.
_LAZY_IMAGE_ATTRIBUTES = (
    "file", "zoomfile", "original", "_src", "src2", "data-url", "data-zoom-image", "lowsrc", "longdesc",
)  # fmt: skip

_ON_ANY_TAG: dict[str, EmbedRule] = {
    **dict.fromkeys(_LAZY_ATTRIBUTES, _lazy),
    **dict.fromkeys(("data-srcset", "data-lazy-srcset", "data-original-set", "data-bgset"), _lazy_srcset),
}
_ON_ONE_TAG: dict[tuple[str, str], EmbedRule] = {
    **{("img", attribute): _lazy for attribute in _LAZY_IMAGE_ATTRIBUTES},
    **{
        (tag, attribute): _lazy_source
        for tag in ("img", "iframe", "source", "video", "audio")
        for attribute in ("data-src", "data-original", "data-lazy-src")
    },
    ("img", "srcset"): _srcset,
    ("amp-img", "srcset"): _srcset,
    ("source", "srcset"): _srcset,
    ("link", "imagesrcset"): _srcset,
    ("input", "src"): _image_button,
    ("param", "value"): _plugin_parameter,
    ("meta", "content"): _preview,
}

# Every attribute that any rule here reads a reference from.
WATCHED = CSS_ATTRIBUTES.union(WHOLE_VALUES, _ON_ANY_TAG, (attribute for _, attribute in _ON_ONE_TAG))
