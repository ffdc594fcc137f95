"""Webhooks: plain JSON, and the group robots of Slack, DingTalk, Feishu and WeCom."""

import base64
import contextlib
import email.utils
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
from toecrawl.processors.postprocess.alerts.channel import (
    TIMEOUT,
    Channel,
    NotDelivered,
    connection_trouble,
    tells_of_a_limit,
)
from toecrawl.processors.postprocess.alerts.format import Digest
from toecrawl.processors.postprocess.alerts.wording import say

_MAX_ANSWER = 64 << 10
_MAX_WAIT = 3600
_SHORT_WAIT = 5
"""After a limit of unknown length. It fits into the end of a run, and the sender lengthens it if it is met again."""


def _signature(key: str, message: str) -> str:
    return base64.b64encode(hmac.digest(key.encode(), message.encode(), "sha256")).decode()


def _asked_wait(header: str) -> float:
    """The seconds that a Retry-After header asks for, as a number or a date. 0 if it is neither."""
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", header):
        return min(float(header), _MAX_WAIT)
    with contextlib.suppress(ValueError, OverflowError):
        return min(max(email.utils.parsedate_to_datetime(header).timestamp() - time.time(), 0), _MAX_WAIT)
    return 0


class Webhook(Channel):
    def payload(self, digest: Digest) -> dict[str, Any]:
        return {"version": 1, "id": digest.id, "job": digest.job, "alerts": digest.shown, "more": digest.more}

    def address(self) -> str:
        return self.url

    def headers(self, body: bytes) -> dict[str, str]:
        signature = hmac.digest(self.secret.encode(), body, "sha256").hex()
        return {"X-Toecrawl-Signature": f"sha256={signature}"} if self.secret else {}

    def refusal(self, status: int, answer: bytes) -> NotDelivered | None:
        """What the answer says against the message, if anything."""
        if 200 <= status < 300:
            return None
        word = self.masked(answer.decode()) if re.fullmatch(rb"[a-z_]{1,60}", answer) else ""
        if status == 429 or tells_of_a_limit(answer[:200].decode(errors="replace")):
            return NotDelivered(describe(status, word), wait=_SHORT_WAIT)
        return NotDelivered(describe(status, word), for_content=status in (400, 413, 422))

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
        if refusal := self.refusal(response.status, answer):
            if asked := _asked_wait(response.headers.get("Retry-After", "")):
                refusal.wait, refusal.for_content = asked, False
            raise refusal


class Slack(Webhook):
    max_bytes = 4000  # it splits a longer text
    gap = 1

    def payload(self, digest: Digest) -> dict[str, Any]:
        text = html.escape(digest.text, quote=False)
        return {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


class _ChatBot(Webhook):
    """A group chat's robot, whose answer has a code that is 0 for success. That says more than the status does."""

    answer_keys: ClassVar[dict[str, str]] = {"errcode": "errmsg"}
    """The key of the code, and that of its words, in each form of the answer."""
    waits: ClassVar[dict[int, float]] = {}
    """The seconds to wait after each code that means "too fast"."""
    content_codes: ClassVar[tuple[int, ...]] = ()

    def payload(self, digest: Digest) -> dict[str, Any]:
        return {"msgtype": "text", "text": {"content": digest.text}}

    def headers(self, body: bytes) -> dict[str, str]:
        return {}

    def refusal(self, status: int, answer: bytes) -> NotDelivered | None:
        by_status = super().refusal(status, answer)
        try:
            fields = msgspec.json.decode(answer, type=dict[str, Any])
            key = [key for key in self.answer_keys if key in fields][0]  # noqa: RUF015
            code, words = int(fields[key]), str(fields.get(self.answer_keys[key], ""))
        except (msgspec.DecodeError, IndexError, TypeError, ValueError, RecursionError):
            unknown = say("its answer is not that of a {kind} robot; check the url", kind=self.order.use)
            return by_status or NotDelivered(unknown)
        if not code:
            return by_status
        reason = say("error {code}: {words}", code=code, words=self.masked(words))
        is_a_limit = status == 429 or tells_of_a_limit(words)
        if code in self.waits and (is_a_limit or not self.is_about_content(code, words)):
            return NotDelivered(reason, wait=self.waits[code])
        if is_a_limit:
            return NotDelivered(reason, wait=_SHORT_WAIT)
        return NotDelivered(reason, for_content=status == 413 or self.is_about_content(code, words))

    def is_about_content(self, code: int, words: str) -> bool:
        return code in self.content_codes


class DingTalk(_ChatBot):
    max_bytes = 18_000  # of 20,000
    per_minute = 18  # over 20, it is silenced for ten minutes
    waits: ClassVar = {130101: 600, 410100: 600, 660026: 60, 90030: _MAX_WAIT}  # the last is the quota of the plan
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
    answer_keys: ClassVar = {"code": "msg", "StatusCode": "StatusMessage"}
    waits: ClassVar = {9499: _SHORT_WAIT, 11232: 60, 230020: 60}

    def is_about_content(self, code: int, words: str) -> bool:
        """9499 stands both for "too many request" and for "Bad Request", so only its words tell which."""
        return bool(re.search("bad request|invalid param|too (long|large)|size limit", words, re.IGNORECASE))

    def payload(self, digest: Digest) -> dict[str, Any]:
        now = int(time.time())
        signed = {"timestamp": str(now), "sign": _signature(f"{now}\n{self.secret}", "")} if self.secret else {}
        return {**signed, "msg_type": "text", "content": {"text": digest.text}}


class WeCom(_ChatBot):
    max_bytes = 2048
    per_minute = 18  # of 20
    waits: ClassVar = {45009: 60, 45033: _SHORT_WAIT}
    content_codes = (40058, 45002)

    def size(self, digest: Digest) -> int:
        return len(digest.text.encode())
