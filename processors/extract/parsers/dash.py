"""What a player loads for a DASH manifest (ISO 23009-1): one quality of video, and each language's sound and text."""

import contextlib
import math
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import zip_longest
from typing import NamedTuple

from lxml import etree

from toecrawl.engine.web.urls import Base
from toecrawl.processors.extract.parsers.collector import resolved
from toecrawl.processors.extract.parsers.quality import Quality, choose, whole_number

Element = etree._Element
LIVE_SECONDS = 60
"""How much of a live stream is taken, where its manifest lists no segments."""

_NUMBER = r"(\d{1,12}(?:\.\d{1,12})?)"
_DURATION = re.compile(
    rf"P(?:{_NUMBER}Y)?(?:{_NUMBER}M)?(?:{_NUMBER}D)?(?:T(?:{_NUMBER}H)?(?:{_NUMBER}M)?(?:{_NUMBER}S)?)?"
)
_UNITS = (365 * 86400, 30 * 86400, 86400, 3600, 60, 1)
_IDENTIFIER = re.compile(r"\$(\w*)(?:%0?(\d{1,2})[diu])?\$")
_LONGEST_TEMPLATE = 4000


class _Span(NamedTuple):
    """The part of a period that can be loaded, in seconds from its start."""

    start: float
    end: float
    is_live: bool = False


def parse_manifest(body: bytes) -> Element | None:
    parser = etree.XMLParser(recover=True, resolve_entities=False, no_network=True, remove_comments=True)
    try:
        return etree.fromstring(body.lstrip(), parser)
    except etree.XMLSyntaxError:
        return None


def is_live_manifest(root: Element) -> bool:
    return root.get("type") == "dynamic"


def dash_references(root: Element, url: str, now: float, is_late: Callable[[], bool]) -> Iterator[tuple[str, str]]:
    """Each file as a reference and its base. There may be very many, so the caller must stop at its limit."""
    root_base = _base(url, root)
    for period, span in _periods(root, now):
        for representation in _chosen(period):
            if is_late():
                return
            levels = [period, representation.getparent(), representation]
            base = root_base
            for level in levels:
                base = _base(base, level)
            for reference in _files([level for level in levels if level is not None], span):
                yield reference or base, base


def _base(base: str, element: Element | None) -> str:
    own = "" if element is None else (element.findtext("{*}BaseURL") or "").strip()
    return resolved(Base(base), own) or base


def _seconds(text: str | None) -> float | None:
    match = _DURATION.fullmatch((text or "").strip())
    return sum(float(part or 0) * unit for part, unit in zip(match.groups(), _UNITS, strict=True)) if match else None


def _periods(root: Element, now: float) -> Iterator[tuple[Element, _Span]]:
    periods, start = root.findall("{*}Period"), 0.0
    for period, following in zip_longest(periods, periods[1:]):
        start = _seconds(period.get("start")) or start
        end = _seconds(root.get("mediaPresentationDuration") if following is None else following.get("start"))
        length = _seconds(period.get("duration")) or (end - start if end else None)
        if is_live_manifest(root):
            elapsed = _age(root, now) - start
            kept = min(_seconds(root.get("timeShiftBufferDepth")) or LIVE_SECONDS, LIVE_SECONDS)
            yield period, _Span(max(0, elapsed - kept), min(elapsed, length or elapsed), True)
        else:
            yield period, _Span(0, length or 0)
        start += length or 0


def _age(root: Element, now: float) -> float:
    with contextlib.suppress(ValueError, OverflowError):
        began = datetime.fromisoformat(root.get("availabilityStartTime", ""))
        return now - began.replace(tzinfo=began.tzinfo or UTC).timestamp()
    return 0


def _chosen(period: Element) -> Iterator[Element]:
    """One representation of the video, even if each codec or size has a set of its own, and one of every other set."""
    videos: list[Quality[Element]] = []
    for group in period.iterfind("{*}AdaptationSet"):
        if any("trickmode" in each.get("schemeIdUri", "") for each in group.iterfind("{*}EssentialProperty")):
            continue
        qualities, is_video = [], False
        for each in group.iterfind("{*}Representation"):
            said = {**group.attrib, **each.attrib}
            is_video |= str(said.get("contentType") or said.get("mimeType", "")).startswith("video")
            pixels = whole_number(str(said.get("width"))) * whole_number(str(said.get("height")))
            qualities.append(Quality(pixels, whole_number(each.get("bandwidth")), each))
        if is_video:
            videos += qualities
        elif qualities:
            yield choose(qualities)
    if videos:
        yield choose(videos)


class _Segments:
    """How a representation is cut up. What it does not say itself, it inherits from its set and its period."""

    def __init__(self, levels: list[Element]) -> None:
        kinds = "{*}SegmentTemplate", "{*}SegmentList", "{*}SegmentBase"
        self._elements = [element for level in levels for element in level.iterchildren(*kinds)]
        self.said = {str(name): str(value) for element in self._elements for name, value in element.items()}

    def children(self, path: str) -> list[Element]:
        return next(filter(None, (element.findall(path) for element in reversed(self._elements))), [])


def _files(levels: list[Element], span: _Span) -> Iterator[str]:
    """An empty reference stands for the base itself, of which a player loads ranges."""
    segments, representation = _Segments(levels), levels[-1]
    values = {
        "": "$",
        "RepresentationID": representation.get("id", ""),
        "Bandwidth": representation.get("bandwidth", ""),
    }
    for path in ("{*}Initialization", "{*}RepresentationIndex"):
        yield from (each.get("sourceURL", "") for each in segments.children(path) if each.get("sourceURL"))
    if "initialization" in segments.said:
        yield _filled(segments.said["initialization"], values)
    if "media" in segments.said:
        for number, time in _numbers_and_times(segments, span):
            yield _filled(segments.said["media"], values | {"Number": str(number), "Time": str(time)})
    elif listed := segments.children("{*}SegmentURL"):
        yield from (each.get("media", "") for each in listed)
    else:
        yield ""


def _numbers_and_times(segments: _Segments, span: _Span) -> Iterator[tuple[int, int]]:
    said = segments.said
    number, scale = whole_number(said.get("startNumber"), 1), whole_number(said.get("timescale"), 1)
    offset, time = whole_number(said.get("presentationTimeOffset")), 0
    timeline = segments.children("{*}SegmentTimeline/{*}S")
    for entry, following in zip_longest(timeline, timeline[1:]):
        time, number = whole_number(entry.get("t"), time), whole_number(entry.get("n"), number)
        duration, count = max(1, whole_number(entry.get("d"))), whole_number(entry.get("r")) + 1
        first = 0
        if count < 1:  # it repeats up to the next entry, or to the period's end
            end = whole_number(None if following is None else following.get("t"), round(offset + span.end * scale))
            count = _how_many(end - time, duration, span)
            first = max(0, math.ceil((offset + span.start * scale - time) / duration))
        for index in range(first, count):
            yield number + index, time + index * duration
        number, time = number + count, time + count * duration
    if not timeline:
        duration = whole_number(said.get("duration"))
        if duration <= 0:  # it is all one segment
            yield number, offset
            return
        count = _how_many(span.end * scale, duration, span)
        if "endNumber" in said:
            stated = whole_number(said["endNumber"]) - number + 1
            count = min(count, stated) if span.end else stated
        for index in range(math.ceil(span.start * scale / duration), count):
            yield number + index, offset + index * duration


def _how_many(length: float, duration: int, span: _Span) -> int:
    """A last, shorter segment counts, unless it is still being recorded."""
    return max(0, math.floor(length / duration) if span.is_live else math.ceil(length / duration - 1e-6))


def _filled(template: str, values: dict[str, str]) -> str:
    def value(identifier: re.Match[str]) -> str:
        return values.get(identifier[1], identifier[0])[:_LONGEST_TEMPLATE].zfill(int(identifier[2] or 0))

    return _IDENTIFIER.sub(value, template[:_LONGEST_TEMPLATE], 20)
