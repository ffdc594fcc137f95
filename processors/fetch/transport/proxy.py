"""HTTP proxies: what is sent to one, and how its own answers are told from the site's."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote

from toecrawl.engine.order.secrets import reveal
from toecrawl.engine.status import Status, describe, is_transient
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.urls import parse_seed, split_origin, split_url
from toecrawl.processors.fetch.failure import FetchFailed
from toecrawl.processors.fetch.transport.protocol import RawProtocol

_FROM_A_GATEWAY = (407, 502, 504)
_ANSWER_TO_CONNECT = re.compile(rb"HTTP/1\.\d +(\d{3}).*?\n\r?\n", re.DOTALL)
_MAX_ANSWER_BYTES = 16 << 10
_ERROR_PARAMETER = re.compile(r";\s*error=")


@dataclass(frozen=True)
class Proxy:
    origin: str
    authorization: str = field(repr=False)

    @classmethod
    def parse(cls, setting: str) -> Self:
        """Read `fetch.proxy`. Secrets go in after splitting, so may hold any character; an unset one is a JobError."""
        userinfo, _, address = setting.removeprefix("http://").rpartition("@")
        user, _, password = userinfo.partition(":")
        pair = f"{reveal(unquote(user))}:{reveal(password)}".encode()
        return cls(split_url(parse_seed(address))[0], f"Basic {b64encode(pair).decode()}" if userinfo else "")

    def authorized(self, request: bytes) -> bytes:
        if not self.authorization:
            return request
        head, end, body = request.partition(b"\r\n\r\n")
        return b"%s\r\nProxy-Authorization: %s%s%s" % (head, self.authorization.encode(), end, body)

    async def open_tunnel(self, protocol: RawProtocol, origin: str, user_agent: str) -> None:
        """Have the proxy connect to an https origin. Raises FetchFailed."""
        _, host, port = split_origin(origin)
        target, authority = f"{host}:{port or 443}", origin.removeprefix("https://")
        request = f"CONNECT {target} HTTP/1.1\r\nHost: {authority}\r\nUser-Agent: {user_agent}\r\n\r\n"
        protocol.send(self.authorized(request.encode()))
        head = b""
        while not (answer := _ANSWER_TO_CONNECT.match(head)):
            data = await protocol.receive()
            if not data or len(head) > _MAX_ANSWER_BYTES:
                raise FetchFailed(Status.CONNECT_FAILED, "the proxy: no proper answer to CONNECT")
            head += data
        if not 200 <= int(answer[1]) < 300:
            raise refusal(int(answer[1]))

    def is_quoted_in(self, capture: Capture) -> bool:
        """Whether the response holds the proxy's credentials, as an error page that repeats the request does."""
        secret = self.authorization.rstrip("=").encode()
        return bool(secret) and (secret in capture.head or secret in next(iter(capture.payload)))


def absolute_form(origin: str, request: bytes) -> bytes:
    method, _, rest = request.partition(b" ")
    return b"%s %s%s" % (method, origin.encode(), rest)


def is_the_proxys_own(capture: Capture) -> bool:
    """Whether the proxy itself answered, as told by the status or a header (RFC 9209's, Squid's, Tinyproxy's)."""
    headers = capture.headers
    is_known_proxy = "X-Squid-Error" in headers or headers.get("Server", "").startswith("tinyproxy")
    reports_error = any(_ERROR_PARAMETER.search(value) for value in headers.getall("Proxy-Status", ()))
    return capture.status in _FROM_A_GATEWAY or (capture.status >= 400 and (is_known_proxy or reports_error))


def refusal(status: int) -> FetchFailed:
    """The failure for a proxy's own answer. Its words are not kept, since an error page may quote the credentials."""
    advice = " (check the user and password in fetch.proxy)" if status == 407 else ""
    return FetchFailed(Status.CONNECT_FAILED, f"the proxy answered {describe(status)}{advice}", is_transient(status))
