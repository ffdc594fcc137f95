"""Notices a compressed body that broke off while it was decoded, and whose later links are therefore lost."""

from toecrawl.engine.api import CrawlURI
from toecrawl.engine.uri import MAX_BODY
from toecrawl.engine.web.codings import decodes_whole

_USUAL_ENDINGS = (b"</html>", b"</HTML>", b"</svg>", b"}", b"*/")


def note_damage(curi: CrawlURI) -> None:
    """Annotate `badCoding` if decoding broke off. Only a body with an unusual ending is decoded again to check."""
    coding = curi.headers.get("Content-Encoding", "").strip().lower()
    if not coding or curi.truncated or max(curi.payload_size, len(curi.body)) >= MAX_BODY:
        return
    if not curi.body[-200:].rstrip().endswith(_USUAL_ENDINGS):
        packed = b"".join(curi.stream(raw=True))
        if packed != curi.body and not decodes_whole(packed, coding, MAX_BODY):
            curi.annotate("badCoding")
