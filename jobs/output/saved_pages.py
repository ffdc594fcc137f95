"""Pages that are already on disk: saved files, WARC files, and folders of them."""

import email
import gzip
import html
import io
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from toecrawl.engine.storage.recovery import OPEN
from toecrawl.engine.uri import MAX_BODY, CrawlURI
from toecrawl.engine.warc.reader import DamagedWarc
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.charset import decode_saved_page
from toecrawl.engine.web.urls import host_of, parse_url
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.warc_pages import read_warc

NOWHERE = "https://unknown.invalid/"
"""The start of the URL of a saved page that does not say where it is from."""
_PAGE_NAME = re.compile(r"\.([sxm]?html?|mht|warc)(\.gz)?$", re.IGNORECASE)
_SAVED_FROM = re.compile(r"<!-- saved from url=\(\d+\)(\S+)")
_OWN_ADDRESS = "//link[@rel='canonical']/@href | //meta[@property='og:url']/@content"
_MHTML = re.compile(rb"(?:[\w-]+:.*\n(?:[ \t].*\n)*)*?Content-Type: *multipart/related", re.IGNORECASE)
_BINARY = re.compile(r"^%PDF-|[\x00-\x08]")
_OPENING = 1024


class SavedPage(NamedTuple):
    source: str
    curi: CrawlURI


class _Unreadable(Exception):
    """A file that holds no page. The message says why, without the file's name."""


def read_pages(paths: Iterable[Path], complain: Callable[[str], None]) -> Iterator[SavedPage]:
    """The pages of these files and folders, in order. An unreadable file goes to `complain`, and the rest are read."""
    for path in paths:
        for file in _files(path, complain) if os.path.isdir(path) else [path]:  # noqa: PTH112
            try:
                for curi in _read(file):
                    yield SavedPage(os.fsencode(file).decode(errors="replace"), curi)
            except EOFError:
                if file.suffix != OPEN:  # a crawl is still writing it, or was killed
                    complain(f"{file} is cut short")
            except (gzip.BadGzipFile, zlib.error):
                complain(f"{file} is damaged: it does not unpack as gzip")
            except DamagedWarc as error:
                complain(f"{file} is damaged: {error}")
            except OSError as error:
                complain(f"cannot read {file}: {error.strerror}")
            except _Unreadable as error:
                complain(f"{file} {error}")


def _files(folder: Path, complain: Callable[[str], None]) -> list[Path]:
    """A folder's HTML and WARC files by name, with numbers in their order. In a crawl folder, only the archive."""
    found: list[Path] = []
    for parent, folders, names in os.walk(
        folder, onerror=lambda e: complain(f"cannot read {e.filename}: {e.strerror}")
    ):
        is_crawl = CrawlFolder(Path(parent)).was_crawled
        folders[:] = [name for name in folders if (name == "warcs" if is_crawl else not name.startswith("."))]
        wanted = (name for name in names if _PAGE_NAME.search(name.removesuffix(OPEN)) and not name.startswith("."))
        found += [] if is_crawl else [Path(parent, name) for name in wanted]
    if not found:
        complain(f"{folder} has no HTML or WARC files")
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def _read(path: Path) -> Iterator[CrawlURI]:
    """The pages in one file, whose kind is told by its first bytes, not by its name."""
    if path.suffix == OPEN and not path.exists() and path.with_suffix("").exists():
        path = path.with_suffix("")  # the crawl has closed it since the folder was listed
    with path.open("rb") as file:
        stream: io.BufferedReader | gzip.GzipFile = file
        if file.peek(2).startswith(b"\x1f\x8b"):
            stream = gzip.GzipFile(fileobj=file)
        opening = stream.peek(5)
        if opening.startswith(b"WARC/"):
            yield from read_warc(stream)
        elif path.name.removesuffix(OPEN).endswith((".warc", ".warc.gz")):
            raise _Unreadable("is not a WARC file") if opening else EOFError
        elif opening.startswith(b"%PDF-"):
            yield _saved_pdf(stream, path.name, os.fstat(file.fileno()).st_mtime)
        else:
            yield _saved_page(stream.read(MAX_BODY + 1), path.name, os.fstat(file.fileno()).st_mtime)


def _saved_pdf(stream: io.BufferedIOBase, name: str, saved: float) -> CrawlURI:
    curi = CrawlURI(NOWHERE + quote(os.fsencode(name)))
    curi.receive(Capture.synthetic(200, {"Content-Type": "application/pdf"}, iter(lambda: stream.read(1 << 20), b"")))
    curi.fetch_started = saved
    return curi


def _saved_page(body: bytes, name: str, saved: float) -> CrawlURI:
    if len(body) > MAX_BODY:
        raise _Unreadable(f"is larger than a page may be, {MAX_BODY >> 20} MiB")
    addresses = []
    if _MHTML.match(body[: 4 * _OPENING]):
        for part in email.message_from_bytes(body).walk():
            if part.get_content_type() == "text/html" and isinstance(payload := part.get_payload(decode=True), bytes):
                body, addresses = payload, [str(part.get("Content-Location", ""))]
                break
    text = decode_saved_page(body)
    curi = CrawlURI(NOWHERE + quote(os.fsencode(name)))
    curi.respond(200, {"Content-Type": "text/html; charset=utf-8"}, text.encode())
    if not curi.is_html or (_BINARY.search(text[:_OPENING]) and not text.lstrip().startswith("<")):
        raise _Unreadable("is neither an HTML page nor a WARC file")
    curi.fetch_started = saved
    addresses += map(html.unescape, _SAVED_FROM.findall(text[:_OPENING]))
    for address in [*addresses, *curi.dom.xpath(_OWN_ADDRESS)]:
        try:
            url = parse_url(str(address))
        except ValueError:
            continue
        curi.url = curi.seed = curi.dom.getroottree().docinfo.URL = url
        curi.host = host_of(url)
        break
    return curi
