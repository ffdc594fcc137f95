"""Webhooks: plain JSON, and the group robots of Slack, DingTalk, Feishu and WeCom."""

import base64
import hmac
import html
import re
import time
from typing import Any, ClassVar
from urllib.parse import urlencode

import aiohttp
import msgspec

from toecrawl.engine.status import describe
from toecrawl.engine.version import VERSION
from toecrawl.processors.postprocess.alerts.channel import TIMEOUT, Channel, NotDelivered, connection_trouble
from toecrawl.processors.postprocess.alerts.format import Digest

_MAX_ANSWER = 64 << 10
_MAX_WAIT = 3600


def _signature(key: str, message: str) -> str:
    return base64.b64encode(hmac.digest(key.encode(), message.encode(), "sha256")).decode()


class Webhook(Channel):
    def payload(self, digest: Digest) -> dict[str, Any]:
        return {"version": 1, "id": digest.id, "job": digest.job, "alerts": digest.alerts, "more": digest.more}

    def address(self) -> str:
        return self.url

    def headers(self, body: bytes) -> dict[str, str]:
        signature = hmac.digest(self.secret.encode(), body, "sha256").hex()
        return {"X-Toecrawl-Signature": f"sha256={signature}"} if self.secret else {}

    def check(self, answer: bytes) -> None:
        """Raises NotDelivered if an answer with a good status tells of an error."""

    def size(self, digest: Digest) -> int:
        return len(msgspec.json.encode(self.payload(digest)))

    async def send(self, digest: Digest) -> None:
        body = msgspec.json.encode(self.payload(digest))
        answer = b""
        headers = {"Content-Type": "application/json; charset=utf-8", "User-Agent": f"toecrawl/{VERSION}"}
        try:
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(TIMEOUT), headers=headers) as session,
                session.post(self.address(), data=body, headers=self.headers(body), allow_redirects=False) as response,
            ):
                while len(answer) < _MAX_ANSWER and (chunk := await response.content.readany()):
                    answer += chunk
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise NotDelivered(connection_trouble(error)) from None
        if not 200 <= response.status < 300:
            word = self.masked(answer.decode()) if re.fullmatch(rb"[a-z_]{1,60}", answer) else ""
            asked = response.headers.get("Retry-After", "")
            wait = min(int(asked), _MAX_WAIT) if re.fullmatch("[0-9]{1,9}", asked) else 0
            for_content = response.status in (400, 413, 422)
            raise NotDelivered(describe(response.status, word), wait=wait, for_content=for_content)
        self.check(answer)


class Slack(Webhook):
    max_bytes = 4000  # it splits a longer text
    gap = 1

    def payload(self, digest: Digest) -> dict[str, Any]:
        text = html.escape(digest.text, quote=False)
        return {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


class _ChatBot(Webhook):
    """A group chat's robot, which answers 200 whatever happens, with a code that is 0 for success."""

    code_key: ClassVar[str] = "errcode"
    message_key: ClassVar[str] = "errmsg"
    waits: ClassVar[dict[int, float]] = {}
    """The seconds to wait after each code that means "too fast"."""
    content_codes: ClassVar[tuple[int, ...]] = ()

    def payload(self, digest: Digest) -> dict[str, Any]:
        return {"msgtype": "text", "text": {"content": digest.text}}

    def headers(self, body: bytes) -> dict[str, str]:
        return {}

    def check(self, answer: bytes) -> None:
        try:
            fields = msgspec.json.decode(answer, type=dict[str, Any])
            code = int(fields[self.code_key])
        except (msgspec.DecodeError, KeyError, TypeError, ValueError, RecursionError):
            raise NotDelivered(f"its answer is not that of a {self.order.use} robot; check the url") from None
        if code:
            reason = f"error {code}: {self.masked(fields.get(self.message_key, ''))}"
            raise NotDelivered(reason, wait=self.waits.get(code, 0), for_content=code in self.content_codes)


class DingTalk(_ChatBot):
    max_bytes = 18_000  # of 20,000
    per_minute = 18  # over 20, it is silenced for ten minutes
    waits: ClassVar = {130101: 600, 410100: 600}
    content_codes = (101002, 430101, 430102, 430103, 430104, 460101)

    def address(self) -> str:
        if not self.secret:
            return self.url
        now = int(time.time() * 1000)
        query = urlencode({"timestamp": now, "sign": _signature(self.secret, f"{now}\n{self.secret}")})
        return self.url + ("&" if "?" in self.url else "?") + query


class Feishu(_ChatBot):
    max_bytes = 18_000  # of 20 KB
    per_minute = 90  # of 100, and 5 a second
    gap = 0.25
    code_key, message_key = "code", "msg"
    waits: ClassVar = {11232: 60}
    content_codes = (9499,)

    def payload(self, digest: Digest) -> dict[str, Any]:
        now = int(time.time())
        signed = {"timestamp": str(now), "sign": _signature(f"{now}\n{self.secret}", "")} if self.secret else {}
        return {**signed, "msg_type": "text", "content": {"text": digest.text}}


class WeCom(_ChatBot):
    max_bytes = 2048
    per_minute = 18  # of 20
    waits: ClassVar = {45009: 60}
    content_codes = (40058,)

    def size(self, digest: Digest) -> int:
        return len(digest.text.encode())
