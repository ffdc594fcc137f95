"""The keys under which replay tools look a URL up. They are coarser than the crawl's own: letter case and `www` go."""

import re
from urllib.parse import quote_from_bytes, unquote_to_bytes

from toecrawl.engine.web.urls import parse_url, split_origin, split_url

_UNESCAPED = bytes(byte for byte in range(0x21, 0x7F) if byte not in b"#%")
_WWW = re.compile(r"^www\d*\.")
_FOLDER_SESSIONS = [
    re.compile(rf"^(.*/)\({session}\)/(?=[^?]+\.aspx)") for session in (r"(?:[a-z]\([a-z0-9]{24}\))+", "[a-z0-9]{24}")
]
_QUERY_SESSIONS = [
    re.compile(rf"^(.*){session}(?:&|$)")
    for session in (
        *(name + "=[a-z0-9]{32}" for name in ("jsessionid", "phpsessid", "sid")),
        "aspsessionid[a-z]{8}=[a-z]{24}",
        "cfid=[^&]+&cftoken=[^&]+",
    )
]


def _escaped_once(text: str) -> str:
    raw = text.encode()
    while (plainer := unquote_to_bytes(raw)) != raw:
        raw = plainer
    return quote_from_bytes(raw, _UNESCAPED).lower()


def _without(sessions: list[re.Pattern[str]], text: str) -> str:
    for session in sessions:
        text = session.sub(r"\1", text)
    return text


def _path_key(path: str) -> str:
    names: list[str] = []
    for name in _escaped_once(path).split("/")[1:]:
        if name == ".." and names:
            names.pop()
        elif name != ".":
            names.append(name)
    path = "/" + "/".join([*filter(None, names[:-1]), *names[-1:]])
    return _without(_FOLDER_SESSIONS, path).removesuffix("/") or "/"


def index_key(url: str) -> str:
    """`https://www.Example.org/A/?b=2&a=1` gives `org,example)/a?a=1&b=2`. The URL is one that `parse_url` gave."""
    origin, target = split_url(url)
    _, host, port = split_origin(origin)
    path, _, query = target.partition("?")
    labels = _WWW.sub("", host.strip("[]").replace("..", ".").strip(".")).split(".")
    fields = _without(_QUERY_SESSIONS, _escaped_once(query)).split("&")
    query = "&".join(sorted(fields, key=lambda field: field.split("=", 1)))
    return f"{','.join(reversed(labels))}{port and ':' + port}){_path_key(path)}{query and '?' + query}"


def viewer_key(url: str) -> str:
    """The key by which ReplayWeb.page picks a block of the index. It keeps escapes, session ids and a last slash."""
    origin, target = split_url(parse_url(url.lower()))
    _, host, port = split_origin(origin)
    path, _, query = target.partition("?")
    labels = _WWW.sub("", host).split(".")
    query = "&".join(sorted(query.split("&")))
    return f"{','.join(reversed(labels))}{port and ':' + port}){path}{query and '?' + query}"
