"""Sends one destination's alerts from the outbox, with retries and within its rate limit."""

import asyncio
import contextlib
import logging
import sqlite3
import time
from collections.abc import Iterator, Sequence

from toecrawl.engine.order.alerts import AlertOrder
from toecrawl.processors.postprocess.alerts.alert import stable_id
from toecrawl.processors.postprocess.alerts.channel import Channel, NotDelivered
from toecrawl.processors.postprocess.alerts.outbox import AlertOutbox
from toecrawl.processors.postprocess.alerts.smtp import EmailChannel
from toecrawl.processors.postprocess.alerts.webhooks import DingTalk, Feishu, Slack, Webhook, WeCom

LAST_WAIT = 8.0
"""How long the end of a run waits for the destinations."""
_FIRST_RETRY, _LONGEST_RETRY, _LAST_TRIES = 1.0, 300.0, 2
_WEBHOOKS = {"webhook": Webhook, "slack": Slack, "dingtalk": DingTalk, "feishu": Feishu, "wecom": WeCom}
log = logging.getLogger(__name__)


def channels(orders: Sequence[AlertOrder]) -> Iterator[tuple[str, Channel]]:
    """Each destination's channel, with a name for it that gives no secret away."""
    for index, order in enumerate(orders):
        if order.use == "email":
            for address in order.to:
                yield f"alerts[{index}] (email to {address})", EmailChannel(order.model_copy(update={"to": [address]}))
        elif order.use != "feed":
            yield f"alerts[{index}] ({order.use})", _WEBHOOKS[order.use](order)


class AlertSender:
    def __init__(self, name: str, channel: Channel, outbox: AlertOutbox, job: str) -> None:
        self.name, self.channel = name, channel
        self.key = stable_id(channel.order.use, channel.order.url, channel.order.to)
        self.failure = ""
        """Why the last message was not delivered."""
        self.is_drained = False
        """Whether nothing waited at the end. What another shard adds after that is its own to send."""
        self._outbox, self._job = outbox, job
        self._has_alerts, self._ending = asyncio.Event(), asyncio.Event()
        self._due = time.time()
        """Alerts from before this moment wait for no digest."""

    def wake(self) -> None:
        self._has_alerts.set()

    def end(self) -> None:
        """Let `run` return once all is sent, or it is plain that it will not be."""
        self._ending.set()
        self._has_alerts.set()

    async def run(self) -> None:
        retry, last_tries = _FIRST_RETRY, _LAST_TRIES
        while True:
            is_ending = self._ending.is_set()
            try:
                if not await self._step(is_ending):
                    return
                retry = retry if self.failure else _FIRST_RETRY
            except (NotDelivered, sqlite3.Error, OSError) as error:
                if str(error) != self.failure:
                    log.warning("%s is not delivered to, and will be tried again: %s", self.name, error)
                log.debug("sending to %s failed: %s", self.name, error)
                self.failure = str(error)
                if is_ending:
                    last_tries -= 1
                if not last_tries:
                    return
                if asked := getattr(error, "wait", 0):
                    if not await self._delay(asked):
                        return
                elif is_ending:
                    await asyncio.sleep(_FIRST_RETRY)
                else:
                    await _wait(self._ending, retry)
                    retry = min(retry * 2, _LONGEST_RETRY)

    async def _step(self, is_ending: bool) -> bool:
        """Send one message or wait for a reason to. Returns whether to go on."""
        self._has_alerts.clear()
        backlog = await asyncio.to_thread(self._outbox.backlog, self.key)
        now = time.time()
        if not backlog.count:
            self.is_drained = is_ending
            if not is_ending:
                await self._has_alerts.wait()
            return not is_ending
        if backlog.since > self._due:
            early = backlog.since + self.channel.order.digest - now
            if early > 0 and not (is_ending or backlog.has_trouble):
                await _wait(self._has_alerts, early)
                return True
            self._due = now
        async with self._outbox.lock(self.key):
            if not (waiting := (await asyncio.to_thread(self._outbox.backlog, self.key)).count):
                return True
            if not (wait := await asyncio.to_thread(self._outbox.reserve_request, self.key, self.channel.per_minute)):
                await self._send(waiting)
                return True
        return await self._delay(wait)

    async def _send(self, waiting: int) -> None:
        alerts = await asyncio.to_thread(self._outbox.next_for, self.key, self.channel.max_alerts)
        digest = await asyncio.to_thread(self.channel.digest, self._job, alerts, waiting)
        try:
            await self.channel.send(digest)
        except NotDelivered as error:
            if error.for_content:
                await asyncio.to_thread(self._outbox.refused, self.key, digest.alerts)
            if not error.for_content or len(digest.alerts) == 1:
                raise
        else:
            log.debug("sent %d alerts to %s", len(digest.alerts), self.name)
            self.failure = ""
            await asyncio.to_thread(self._outbox.delivered, self.key, digest.alerts)
        await asyncio.sleep(self.channel.gap)

    async def _delay(self, seconds: float) -> bool:
        """Wait so long. Returns False as soon as it is known that the run will end first."""
        log.debug("%s takes no message for %.0f s", self.name, seconds)
        until = time.monotonic() + seconds
        await _wait(self._ending, seconds)
        if (left := until - time.monotonic()) >= LAST_WAIT:
            self.failure = self.failure or "it takes no more messages this minute"
            return False
        await asyncio.sleep(left)
        return True


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
