"""The sites that the benchmarks crawl, served from memory on loopback addresses."""

import asyncio
import contextlib
import gzip
import json
import mimetypes
import random
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote, urldefrag, urljoin

import lxml.html
import uvloop

ServerTls = Callable[[str], ssl.SSLContext]
"""Gives the TLS context of the host at an address."""
LINKS_ON_A_PAGE = 50
_WORDS = ["tide", "marsh", "curlew", "harbour", "the", "of", "and", "shingle", "estuary", "a", "channel", "reed"]


def response(body: bytes, kind: str = "text/html; charset=utf-8", status: str = "200 OK") -> bytes:
    return f"HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


_MISSING = response(b"missing", "text/plain", "404 Not Found")


@dataclass
class Site:
    seeds: list[str]
    responses: dict[str, bytes]
    pages: set[str]
    """The URLs that a crawler must fetch."""
    latency: float = 0.0
    asked: set[str] = field(default_factory=set)
    first_request: float = 0.0


class _Connection(asyncio.Protocol):
    def __init__(self, site: Site) -> None:
        self._site, self._buffer = site, b""

    def connection_made(self, transport: asyncio.Transport) -> None:
        scheme = "https" if transport.get_extra_info("sslcontext") else "http"
        self._transport, self._origin = transport, _origin(transport.get_extra_info("sockname"), scheme)

    def data_received(self, data: bytes) -> None:
        *requests, self._buffer = (self._buffer + data).split(b"\r\n\r\n")
        site = self._site
        for request in requests:
            url = self._origin + quote(unquote(request.split(b" ", 2)[1].decode()))
            site.first_request = site.first_request or time.monotonic()
            site.asked.add(url)
            if site.latency:
                asyncio.get_running_loop().call_later(site.latency, self._answer, url)
            else:
                self._answer(url)

    def _answer(self, url: str) -> None:
        if not self._transport.is_closing():
            self._transport.write(self._site.responses.get(url, _MISSING))


def _origin(address: tuple[str, int], scheme: str) -> str:
    return f"{scheme}://{address[0]}:{address[1]}"


def listeners(count: int, scheme: str = "http") -> tuple[list[socket.socket], list[str]]:
    """Each host is an address of its own, so no DNS is needed. Linux answers on all of 127.0.0.0/8."""
    sockets = [socket.create_server((f"127.0.{n // 250}.{n % 250 + 1}", 0), backlog=1024) for n in range(count)]
    return sockets, [_origin(each.getsockname(), scheme) for each in sockets]


@contextlib.contextmanager
def _serving(site: Site, sockets: list[socket.socket], tls: ServerTls | None = None) -> Iterator[Site]:
    loop = uvloop.new_event_loop()
    servers = []
    for each in sockets:
        context = tls(each.getsockname()[0]) if tls else None
        servers.append(loop.run_until_complete(loop.create_server(lambda: _Connection(site), sock=each, ssl=context)))
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield site
    finally:
        for server in servers:
            loop.call_soon_threadsafe(server.close)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def generated_site(
    hosts: int, pages_per_host: int, latency: float = 0.0, tls: ServerTls | None = None
) -> contextlib.AbstractContextManager[Site]:
    """The same pages on every run. Two links of each form a tree that reaches all of its host; the rest are random."""
    sockets, origins = listeners(hosts, "https" if tls else "http")
    chance, responses = random.Random(0), {}
    for origin in origins:
        for number in range(pages_per_host):
            links = [f"/{child % pages_per_host}.html" for child in (2 * number + 1, 2 * number + 2)]
            while len(links) < LINKS_ON_A_PAGE:
                elsewhere = chance.choice(origins) if chance.random() < 0.1 else ""
                links.append(f"{elsewhere}/{chance.randrange(pages_per_host)}.html")
            text = "".join(
                f'<p>{" ".join(chance.choices(_WORDS, k=40))} <a href="{link}">more</a></p>\n' for link in links
            )
            page = f"<!doctype html><html><head><title>Page {number}</title></head><body>{text}</body></html>"
            responses[f"{origin}/{number}.html"] = response(page.encode())
    return _serving(Site([f"{origin}/0.html" for origin in origins], responses, set(responses), latency), sockets, tls)


def scripted_site(hosts: int, pages_per_host: int, latency: float) -> contextlib.AbstractContextManager[Site]:
    """Shops whose pages are one empty shell. A shared script gets each page's text, picture and links from an API."""
    sockets, origins = listeners(hosts)
    script = """fetch(`/api${location.pathname}`).then(answer => answer.json()).then(item => {
        const links = item.next.map(number => `<a href="/${number}">next</a>`).join("");
        document.body.innerHTML = `<p>${item.text}</p><img src="/picture${location.pathname}">${links}`;
    });"""
    shell = response(b'<!doctype html><title>Shop</title><body><script src="/shop.js" defer></script>')
    picture = response(b'<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"/>', "image/svg+xml")
    chance, responses = random.Random(0), {}
    for origin in origins:
        responses[f"{origin}/shop.js"] = response((script + "/* a framework */" * 15_000).encode(), "text/javascript")
        for number in range(pages_per_host):
            children = list(range(4 * number + 1, min(4 * number + 5, pages_per_host)))
            item = {"text": " ".join(chance.choices(_WORDS, k=200)), "next": children}
            responses[f"{origin}/{number}"], responses[f"{origin}/picture/{number}"] = shell, picture
            responses[f"{origin}/api/{number}"] = response(json.dumps(item).encode(), "application/json")
    return _serving(Site([f"{origin}/0" for origin in origins], responses, set(responses), latency), sockets)


def saved_pages(*folders: Path) -> list[bytes]:
    """The HTML files in the folders, which may be gzipped."""
    paths = sorted(path for folder in folders for path in folder.rglob("*.htm*") if path.is_file())
    return [gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in paths]


def saved_site(pages: list[bytes], hosts: int, pages_per_host: int) -> contextlib.AbstractContextManager[Site]:
    """Saved pages in turn, each behind two links that form a tree. A `<base>` leads their own links off the site."""
    sockets, origins = listeners(hosts)
    responses = {}
    for origin in origins:
        for number in range(pages_per_host):
            children = (f"{origin}/{child % pages_per_host}.html" for child in (2 * number + 1, 2 * number + 2))
            start = '<!doctype html><base href="http://saved.invalid/">'
            start += "".join(f'<a href="{child}">more</a>' for child in children)
            responses[f"{origin}/{number}.html"] = response(start.encode() + pages[len(responses) % len(pages)])
    return _serving(Site([f"{origin}/0.html" for origin in origins], responses, set(responses)), sockets)


def folder_site(folder: Path) -> contextlib.AbstractContextManager[Site]:
    """A folder's files on one host. Its pages are the HTML files that `<a>` links reach from index.html."""
    sockets, (origin,) = listeners(1)
    files = {
        f"{origin}/{quote(path.relative_to(folder).as_posix())}": path for path in folder.rglob("*") if path.is_file()
    }
    files.pop(f"{origin}/robots.txt", None)  # every page is to be fetched, without a delay
    kinds = {url: mimetypes.guess_type(path)[0] or "application/octet-stream" for url, path in files.items()}
    seed = f"{origin}/index.html"
    pages, unread = {seed}, [seed]
    while unread:
        page = unread.pop()
        for reference in lxml.html.fromstring(files[page].read_bytes().strip() or b"<p>").xpath("//a/@href"):
            url = urldefrag(urljoin(page, quote(unquote(reference), "/:#"))).url
            if kinds.get(url) == "text/html" and url not in pages:
                pages.add(url)
                unread.append(url)
    responses = {url: response(path.read_bytes(), kinds[url]) for url, path in files.items()}
    return _serving(Site([seed], responses, pages), sockets)
