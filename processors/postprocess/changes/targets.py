"""Where a page's links and images lead, apart from what a site signs or stamps anew on each visit."""

import re
from collections.abc import Callable

from lxml.html import HtmlElement

from toecrawl.engine.web.urls import split_url
from toecrawl.processors.extract.text.address import plain_address
from toecrawl.processors.extract.text.spaces import collapsed

Resolve = Callable[[str], str]
ARROW = " → "
_DOCUMENT = re.compile(
    r"\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|txt|csv|epub|wps|ofd|zip|rar|7z|t?gz|xz|bz2|exe|msi|dmg|pkg|apk|deb|rpm|iso"
    r"|mp[34])(?:$|[?&#])",
    re.IGNORECASE,
)
_PICTURE = re.compile(r"\.(?:jpe?g|png|gif|webp|avif|svg)$", re.IGNORECASE)
_DOWNLOAD = re.compile(r"download|attachment|下载|下載|附件", re.IGNORECASE)
_STAMP = re.compile(
    r".*(?:sig|sign|signature|token|nonce|expires?|expiry|csrf|secret|credential|timestamp)|(?:x-(?:amz|goog|oss)|q|hdn)-?.*"
    r"|policy|key-pair-id|\w*accesskey\w*|auth\w*|hmac|exp|s[etprv]|ts|_\w{0,2}|r(?:a?nd(?:om)?)|cb|(?:no)?cache\w*|formhash",
    re.IGNORECASE,
)
_NAMING = re.compile(r"(?:file|doc\w*|att\w*|uu|gu)?_?id|file\w*|name|path|doc\w*|url|q|query", re.IGNORECASE)
_RANDOM = re.compile(r"1\d{9}(?:\d{3})?|0\.\d{6,}|(?=.*\d)(?=.*[a-zA-Z])[\w%+/=~-]{16,}")
_HASH = re.compile(r"\w{1,30}=(?:[\da-f]{16,128}|[\da-f]{8}(?:-[\da-f]{4}){4}[\da-f]{8})", re.IGNORECASE)
_SERVES_FILES = re.compile(
    r"(?:/[^/\d]+|/v\d)*/(?:(?:get|view|show)[_-]?)?"
    r"(?:down(?:load)?|dl|get|fetch|view|open|file|doc(?:ument)?|attach(?:ment)?|asset|blob|media|index)s?(?:\.\w+|/)?",
    re.IGNORECASE,
)
_NAMES_A_FILE = re.compile(rf"(?:{_NAMING.pattern})=|.*\d", re.IGNORECASE)
_CHOOSES_A_FILE = re.compile(r"(?:v|ver|version|rev|revision|id|year|edition)=[\d.]{1,6}|(?:file|doc)(?:_?id)?=.+")
_WANDERS = re.compile(r"\b(?:random|next|prev(?:ious)?|lucky|today)\b|随机|随便|[上下]一|换一", re.IGNORECASE)
_DECORATION = re.compile(
    r"banner|\bads?\b|advert|sponsor|promo|avatar|captcha|hero|slide|carousel|random|rotat|logo|icon|emoji|smil|counter"
    r"|\bnav|menu|sidebar|footer|related|recommend",
    re.IGNORECASE,
)
_FRAME = frozenset({"header", "nav", "aside", "footer", "form", "noscript", "template"})


def steady_target(url: str) -> str:
    """The URL without its signature, expiry and cache-busting parameters, and without the number of a mirror."""
    origin, target = split_url(plain_address(url))
    path, _, query = target.partition("?")
    fields = sorted(filter(None, query.split("&")))
    if _PICTURE.search(path):
        fields = []
    elif _DOCUMENT.search(path):
        fields = [field for field in fields if _CHOOSES_A_FILE.fullmatch(field)]
    else:
        stamps = [field for field in fields if _is_a_stamp(*field[:300].partition("=")[::2])]
        kept = sorted(set(fields).difference(stamps))
        # A signature signs something. So a hash names the file if nothing else does, and if it has no expiry beside it.
        is_named = not _SERVES_FILES.fullmatch(path[:300]) or any(map(_NAMES_A_FILE.match, kept))
        is_a_name = not is_named and len(stamps) == 1 and _HASH.fullmatch(stamps[0])
        fields = fields if is_a_name and not _STAMP.fullmatch(stamps[0].partition("=")[0]) else kept
    host = re.sub(r"^(?:www\.|([a-z-]+)\d{1,3}(?=\.[\w-]+\.))", r"\1", origin.partition("://")[2])
    return host + path + ("?" + "&".join(fields) if fields else "")


def _is_a_stamp(name: str, value: str) -> bool:
    return not _NAMING.fullmatch(name) and bool(_STAMP.fullmatch(name) or _RANDOM.fullmatch(value))


def link_line(link: HtmlElement, resolve: Resolve, only_files: bool) -> str:
    """Such as `Price list → a.org/prices.pdf`. Empty for a link that is not compared."""
    href = link.get("href", "")
    label = collapsed(link.text_content()[:200])[:60]
    is_a_file = _DOCUMENT.search(href) or link.get("download") is not None or _DOWNLOAD.search(href + label)
    if not is_a_file and (only_files or not label or _WANDERS.search(label)):
        return ""
    url = "" if href.startswith("#") else resolve(href)
    return f"{label}{ARROW}{steady_target(url)}" if url else ""


def embed_line(embed: HtmlElement, resolve: Resolve) -> str:
    """The same for a document or recording that the page shows within itself."""
    source = embed.get("src") or embed.get("data") or ""
    url = resolve(source) if _DOCUMENT.search(source) and not _is_an_ornament(embed, source) else ""
    return f"File{ARROW}{steady_target(url)}" if url else ""


def image_line(image: HtmlElement, resolve: Resolve) -> str:
    """The same for a picture of the page's own, which is not an ornament, an advert or part of the site's frame."""
    url = resolve(image.get("data-src") or image.get("data-original") or image.get("src") or "")
    if not url or not _PICTURE.search(path := url.partition("?")[0]) or image.get("width") in ("0", "1"):
        return ""
    return "" if _is_an_ornament(image, split_url(path)[1]) else f"Image{ARROW}{steady_target(url)}"


def _is_an_ornament(shown: HtmlElement, path: str) -> bool:
    names = [path.replace("_", "-"), shown.get("alt", "")[:20]]
    for element in (shown, *shown.iterancestors()):
        if element.tag in ("article", "main", "body"):
            break
        leads_elsewhere = element.tag == "a" and not _PICTURE.search(element.get("href", "").partition("?")[0])
        if element.tag in _FRAME or leads_elsewhere:
            return True
        names += [element.get("class", "")[:200], element.get("id", "")[:200]]
    return bool(_DECORATION.search(" ".join(names)))
