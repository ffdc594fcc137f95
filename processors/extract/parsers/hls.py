"""What a player loads for an HLS playlist (RFC 8216), at one quality."""

import re
from collections.abc import Callable, Iterator

from toecrawl.processors.extract.parsers.quality import Quality, choose, whole_number

Attributes = dict[str, str]
_LONGEST_LINE = 20_000
_LINE = re.compile(r"[^\r\n]+")
_ATTRIBUTE = re.compile(r'(?<![A-Z0-9-])([A-Z0-9-]++)=(?:"([^"]*+)"|([^,\s]*+))')
_VARIABLE = re.compile(r"\{\$([\w-]+)\}")
_WITH_A_URI = ("#EXT-X-KEY", "#EXT-X-MAP", "#EXT-X-SESSION-KEY", "#EXT-X-SESSION-DATA")
_GROUPS = ("AUDIO", "SUBTITLES", "VIDEO")
_VIDEO_CODEC = re.compile(r"avc|hvc|hev|vp0?[89]|av01|dvh|mp4v")
_MEDIA_FILE = re.compile(r"\.(?:m3u8|ts|m4[asv]|mp[34]|aac|og[agv]|opus|flac|wav|webm)(?:\?|\Z)", re.IGNORECASE)


def is_live_playlist(text: str) -> bool:
    return "#EXT-X-TARGETDURATION" in text and "#EXT-X-ENDLIST" not in text and "TYPE:VOD" not in text


def hls_references(text: str, is_late: Callable[[], bool]) -> Iterator[str]:
    """A master playlist's chosen variant with its sound and text, or a media playlist's keys, maps and segments."""
    is_hls = "#EXT-X-" in text
    variants: list[Attributes] = []
    renditions: list[Attributes] = []
    variant: Attributes | None = None
    is_gap = is_endless = False
    for line in _lines(text, is_late):
        tag, _, value = line.partition(":")
        if tag == "#EXT-X-STREAM-INF":
            variant = _attributes(value)
        elif tag == "#EXT-X-MEDIA":
            renditions.append(_attributes(value))
        elif tag in _WITH_A_URI:
            yield _attributes(value).get("URI", "")
        elif tag == "#EXT-X-GAP":
            is_gap = True
        elif tag == "#EXTINF":
            is_endless = value.startswith("-")
        elif not line.startswith("#"):
            if variant is not None:
                variants.append(variant | {"URI": line})
            elif not is_gap and (is_hls or (_MEDIA_FILE.search(line) and not is_endless)):  # a plain one may list radio
                yield line
            variant, is_gap, is_endless = None, False, False
    if variants:
        yield from _one_quality(variants, renditions)


def _one_quality(variants: list[Attributes], renditions: list[Attributes]) -> Iterator[str]:
    with_video = [each for each in variants if "CODECS" not in each or _VIDEO_CODEC.search(each["CODECS"])]
    # Without sizes, players begin with the first.
    chosen = choose([Quality(_pixels(each), 0, each) for each in with_video or variants])
    yield chosen["URI"]
    for each in renditions:
        kind = each.get("TYPE", "")
        is_its_own = kind in _GROUPS and each.get("GROUP-ID") == chosen.get(kind, "")
        if is_its_own and (kind != "VIDEO" or each.get("DEFAULT") == "YES"):
            yield each.get("URI", "")


def _lines(text: str, is_late: Callable[[], bool]) -> Iterator[str]:
    variables: Attributes = {}
    for count, match in enumerate(_LINE.finditer(text), 1):
        if not count & 255 and is_late():
            return
        line = match[0][:_LONGEST_LINE].strip()
        if variables and "{$" in line:
            line = _VARIABLE.sub(lambda name: variables.get(name[1], name[0]), line, 20)
        if line.startswith("#EXT-X-DEFINE:"):
            defined = _attributes(line[:_LONGEST_LINE])
            variables[defined.get("NAME", "")] = defined.get("VALUE", "")
        elif line:
            yield line


def _attributes(text: str) -> Attributes:
    return {name: quoted or bare for name, quoted, bare in _ATTRIBUTE.findall(text)}


def _pixels(variant: Attributes) -> int:
    width, _, height = variant.get("RESOLUTION", "").partition("x")
    return whole_number(width) * whole_number(height)
