"""What every kind of destination has in common."""

import os
import re
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Sequence
from typing import ClassVar

from toecrawl.engine.order.alerts import AlertOrder
from toecrawl.engine.order.secrets import REFERENCE, reveal, secret_value
from toecrawl.engine.translation.language import LANGUAGES, marked
from toecrawl.processors.postprocess.alerts.alert import Alert
from toecrawl.processors.postprocess.alerts.format import Digest, one_line
from toecrawl.processors.postprocess.alerts.wording import say

TIMEOUT = 20
_UNTRUSTED = marked("its certificate is not trusted (OpenSSL code {code})")
_LIMIT = re.compile(
    r"too many (?:req|mess|mail|conn)|too (?:fast|frequent)|\bfreq|\brate\b|rate.?limit|throttl|quota|sending limit"
    r"|限流|频繁|频率|太快",
    re.IGNORECASE,
)


class NotDelivered(Exception):
    """A message was not delivered. The reason holds no secret."""

    def __init__(self, reason: str, *, wait: float = 0, for_content: bool = False) -> None:
        super().__init__(reason)
        self.wait = wait
        """How long the receiver wants to be left alone."""
        self.for_content = for_content
        """Whether only this message's content was refused, so that another might be taken."""


def tells_of_a_limit(answer: str) -> bool:
    """Whether a refusal's words say "not so many". Services have more such codes than they document."""
    return bool(_LIMIT.search(answer))


def connection_trouble(error: BaseException, untrusted: str = _UNTRUSTED) -> str:
    """Why the connection failed, in our own words: a library's message would name the URL."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, TimeoutError):
            return say("it did not answer in time")
        if why := getattr(cause, "verify_code", None):
            return say(untrusted, code=why)
        if isinstance(cause, ConnectionError) and cause.errno:
            return os.strerror(cause.errno).lower()
        cause = cause.__cause__
    return say("the connection failed ({error})", error=type(error).__name__)


class Channel(ABC):
    max_alerts: ClassVar[int] = 100
    max_bytes: ClassVar[int] = 500_000
    per_minute: ClassVar[int] = 600
    gap: ClassVar[float] = 0
    """Seconds between two messages."""

    def __init__(self, order: AlertOrder) -> None:
        self.order, self.language = order, LANGUAGES[order.language]
        self.url, self.secret = reveal(order.url or ""), reveal(order.secret or "")

    @abstractmethod
    async def send(self, digest: Digest) -> None:
        """Deliver one message, or raise NotDelivered."""

    def size(self, digest: Digest) -> int:
        return len(digest.text.encode())

    def digest(self, job: str, alerts: Sequence[Alert], waiting: int) -> Digest:
        """As many of the first alerts as fit one message."""

        def of(count: int) -> Digest:
            return Digest(job, alerts[:count], max(waiting, len(alerts)) - count, self.language)

        counts = range(2, len(alerts) + 1)
        return of(1 + bisect_left(counts, True, key=lambda count: self.size(of(count)) > self.max_bytes))

    def masked(self, answer: object) -> str:
        """A receiver's answer without secrets, since it may repeat what it was sent."""
        order = self.order
        names = REFERENCE.findall(f"{order.url} {order.secret} {order.user} {order.password}")
        hidden = {self.url, *map(secret_value, names), *re.findall(r"[^/?&=:@]{8,}", self.url)}
        text = str(answer)
        for secret in sorted(hidden, key=len, reverse=True):
            text = text.replace(secret, "***")
        return one_line(text[:200])
