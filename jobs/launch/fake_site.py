"""A web site made of a dict, which takes the network's place in a crawl that tests processors."""

import inspect
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urljoin

from multidict import CIMultiDict

from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.urls import parse_url


@dataclass
class SentRequest:
    """A request as the fake site got it."""

    method: str
    url: str
    headers: CIMultiDict[str]
    body: bytes

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.url.partition("?")[2], keep_blank_values=True))


def _parse_request(origin: str, sent: bytes) -> SentRequest:
    head, _, body = sent.partition(b"\r\n\r\n")
    first, *lines = head.decode(errors="replace").split("\r\n")
    method, target, _ = first.split(" ")
    fields = (line.partition(": ") for line in lines)
    return SentRequest(method, origin + target, CIMultiDict((name, value) for name, _, value in fields), body)


def _as_capture(page: object) -> Capture:
    status, headers, body = page if isinstance(page, tuple) and len(page) == 3 else (200, {}, page)
    if isinstance(body, dict | list):
        kind, body = "application/json", json.dumps(body).encode()
    elif isinstance(body, str):
        kind, body = "text/html; charset=utf-8", body.encode()
    elif isinstance(body, bytes):
        kind = "text/html"
    else:
        raise TypeError(f"a route must give text, bytes, a dict, a list or (status, headers, body), not {page!r}")
    fields = CIMultiDict[str](headers)
    fields.setdefault("Content-Type", kind)
    fields.setdefault("Content-Length", str(len(body)))
    return Capture.synthetic(status, fields, body)


class FakeSite:
    """Answers in the place of an HttpClient. A route is a URL, or a path on the site of `base`."""

    def __init__(self, routes: Mapping[str, Any], base: str) -> None:
        self.requests: list[SentRequest] = []
        self._routes = {parse_url(urljoin(base, target)): page for target, page in routes.items()}

    async def fetch(self, origin: str, sent: bytes, *_: object) -> Capture:
        request = _parse_request(origin, sent)
        self.requests.append(request)
        page = self._routes.get(request.url, self._routes.get(request.url.partition("?")[0], (404, {}, "")))
        if callable(page):
            page = page(request)
        capture = _as_capture(await page if inspect.isawaitable(page) else page)
        capture.request = sent
        return capture

    async def close(self) -> None:
        pass
