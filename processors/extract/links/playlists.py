"""The `playlist_links` processor: the parts of an HLS or DASH video."""

import re
from functools import partial
from itertools import groupby, islice

from toecrawl.engine.api import CrawlURI, Hop, Processor, Stage, Status
from toecrawl.engine.web.mime import leading_text, xml_root
from toecrawl.processors.extract.links.stage_links import is_content, run_finder, stage_needs
from toecrawl.processors.extract.parsers.collector import MAX_LINKS, Collector, PageLinks, seconds_for
from toecrawl.processors.extract.parsers.hls import hls_references, is_live_playlist

MAX_PLAYLIST = 8 << 20
LIVE = "liveStream"
_VIDEO = "video"
"""The key, in the data of a video's parts, of the URL of its first playlist."""
_HLS = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,100}#EXTM3U")
_NEVER_A_PLAYLIST = ("image/", "font/", "text/css")
_TOO_LARGE = "its video is larger than fetch.max_bytes"


def _is_dash(start: bytes) -> bool:
    return start.find(b"MPD", 0, 2048) >= 0 and xml_root(leading_text(start))[0] == "mpd"


def _find_in_hls(curi: CrawlURI, seconds: float | None) -> PageLinks:
    body = curi.body
    collector = Collector(seconds or seconds_for(min(len(body), MAX_PLAYLIST)))
    if len(body) > MAX_PLAYLIST:
        collector.cut, body = "size", body[: body.rfind(b"\n", 0, MAX_PLAYLIST) + 1]
    text = body.decode("utf-8-sig", "replace")
    if is_live_playlist(text):
        curi.annotate(LIVE)
    collector.take_all(hls_references(text, collector.is_late), (Hop.EMBED, "hls"), curi.url)
    return collector.found()


def _find_in_dash(curi: CrawlURI, seconds: float | None) -> PageLinks:
    from toecrawl.processors.extract.parsers import dash  # few crawls meet one

    collector = Collector(seconds or seconds_for(MAX_PLAYLIST))
    root = dash.parse_manifest(curi.body[:MAX_PLAYLIST])
    if root is None or len(curi.body) > MAX_PLAYLIST:
        collector.cut = "malformed" if root is None else "size"
    if root is not None:
        if dash.is_live_manifest(root):
            curi.annotate(LIVE)
        files = dash.dash_references(root, curi.url, curi.fetched_at, collector.is_late)
        for base, group in groupby(islice(files, MAX_LINKS), key=lambda file: file[1]):
            collector.take_all((reference for reference, _ in group), (Hop.EMBED, "dash"), base)
            if collector.is_late() or collector.is_full():
                break
        if not collector.cut and next(files, None):
            collector.cut = "links"
    return collector.found()


class PlaylistLinks(Processor):
    """Finds the segments, keys, sound and subtitles of an HLS or DASH video, at one quality.

    A video counts as one file: its parts together may have `fetch.max_bytes`.
    """

    stage = Stage.EXTRACT
    warns_on_reshard = False

    def should_process(self, curi: CrawlURI) -> bool:
        if _VIDEO in curi.data:
            return is_content(curi)
        return not curi.content_type.startswith(_NEVER_A_PLAYLIST) and _is_a_playlist(curi)

    async def process(self, curi: CrawlURI) -> None:
        video = curi.data.get(_VIDEO, curi.url)
        if not _is_a_playlist(curi):
            self.state[video] = self.crawl.pass_number, self._bytes_of(video) + curi.payload_size
            return
        find = _find_in_hls if _HLS.match(curi.body_start) else _find_in_dash
        found = await run_finder(self, curi, partial(find, curi), is_heavy=curi.is_large)
        for link in found.links:
            link.data = {_VIDEO: video}
        await stage_needs(self, curi, found)

    def before_fetch(self, curi: CrawlURI) -> None:
        video = curi.data.get(_VIDEO)
        if video and self._bytes_of(video) >= self.crawl.order.for_host(curi.host).fetch.max_bytes:
            self.warn("size", "some videos are larger than fetch.max_bytes, so their ends are missing", video)
            curi.finish(Status.OVER_QUOTA, _TOO_LARGE)

    def _bytes_of(self, video: str) -> int:
        pass_number, size = self.state.get(video) or (0, 0)
        return int(size) if pass_number == self.crawl.pass_number else 0


def _is_a_playlist(curi: CrawlURI) -> bool:
    return bool(_HLS.match(curi.body_start) or _is_dash(curi.body_start)) and is_content(curi)
