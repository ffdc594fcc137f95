"""The `mirror` processor: each response as a plain file."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from toecrawl.engine.api import CrawlError, CrawlURI, Processor, Stage
from toecrawl.engine.uri import MAX_BODY
from toecrawl.engine.web.published import published_file
from toecrawl.processors.write.mirror_names import mirror_path

MAX_INFLATION = 100


class _TooLarge(Exception):
    """The body decompresses to more than is allowed."""


def _content(curi: CrawlURI) -> Iterator[bytes]:
    room = max(MAX_BODY, MAX_INFLATION * curi.payload_size)
    for chunk in published_file(curi.url, curi.headers, partial(curi.stream, raw=True)) or curi.stream():
        room -= len(chunk)
        if room < 0:
            raise _TooLarge
        yield chunk


class Mirror(Processor):
    """Saves each whole 200 response as a plain file under `mirror/`, as it was published. Links are not rewritten.

    A file is on disk before its URI is committed. If a crash comes between, it is written again under the same name.
    """

    stage = Stage.WRITE
    critical = True

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.status == 200 and not curi.truncated and curi.method == "GET"

    async def process(self, curi: CrawlURI) -> None:
        path = Path("mirror", mirror_path(curi.url))
        try:
            await self.crawl.save_file(path, _content(curi))
        except _TooLarge:
            curi.annotate("unmirrored:inflation")
        except OSError as error:
            raise CrawlError(f"cannot write {self.crawl.folder / path}: {error.strerror}") from error
