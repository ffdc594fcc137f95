"""Sends one destination's alerts from the outbox, with retries and within its rate limit."""

import asyncio
import contextlib
import logging
import sqlite3
import time
from collections.abc import Sequence

from toecrawl.engine.errors import JobError
from toecrawl.processors.postprocess.alerts.alert import Alert, stable_id, timestamp
from toecrawl.processors.postprocess.alerts.channel import Channel, NotDelivered
from toecrawl.processors.postprocess.alerts.destinations import Destination
from toecrawl.processors.postprocess.alerts.format import Digest
from toecrawl.processors.postprocess.alerts.outbox import AlertOutbox, Failure
from toecrawl.processors.postprocess.alerts.smtp import EmailChannel
from toecrawl.processors.postprocess.alerts.webhooks import DingTalk, Feishu, Slack, Webhook, WeCom
from toecrawl.processors.postprocess.alerts.wording import say

LAST_WAIT = 8.0
"""How long the end of a run waits for the destinations."""
_FIRST_RETRY, _LONGEST_RETRY, _LAST_TRIES = 1.0, 300.0, 2
_CHANNELS: dict[str, type[Channel]] = {
    "webhook": Webhook,
    "slack": Slack,
    "dingtalk": DingTalk,
    "feishu": Feishu,
    "wecom": WeCom,
    "email": EmailChannel,
}
log = logging.getLogger(__name__)


def channel_to(destination: Destination) -> Channel:
    """Raises JobError if a secret is not in the environment, or does not suit."""
    channel = _CHANNELS[destination.order.use](destination.order)
    try:
        destination.order.check_url(channel.url)
    except ValueError as error:
        raise JobError(str(error)) from None
    return channel


async def send_test(destinations: Sequence[Destination], job: str) -> dict[str, str]:
    """Send a test to each webhook and address. Returns by its name why it was not delivered, or "" if it was."""
    text = say("This job's alerts will arrive here.")
    alert = Alert(stable_id(time.time()), "test", 0, timestamp(), say("Test"), text)

    async def outcome(destination: Destination) -> tuple[str, str]:
        try:
            channel = channel_to(destination)
            await channel.send(Digest(job, [alert], language=channel.language))
        except (NotDelivered, JobError) as error:
            return destination.name, str(error)
        return destination.name, ""

    return dict(await asyncio.gather(*(outcome(each) for each in destinations if not each.is_feed)))


def note_failure(outbox: AlertOutbox, key: str, reason: str, asked: float = 0) -> float:
    """Store a failure for the console to show and go by. Returns the seconds to wait, which double with each."""
    last = outbox.failure(key)
    tries = last.tries + 1 if last else 1
    wait = max(asked, min(_FIRST_RETRY * 2.0 ** min(tries - 1, 20), _LONGEST_RETRY))
    outbox.set_note(key, "failure", Failure(reason, time.time() + wait, tries))
    return wait


class AlertSender:
    def __init__(self, destination: Destination, outbox: AlertOutbox, job: str) -> None:
        self.name, self.key, self.channel = destination.name, destination.key, channel_to(destination)
        self.failure = ""
        """Why the last message was not delivered."""
        self.is_drained = False
        """Whether nothing waited at the end. What another shard adds after that is its own to send."""
        self._outbox, self._job = outbox, job
        self._has_alerts, self._ending = asyncio.Event(), asyncio.Event()
        self._due = time.time()
        """Alerts from before this moment wait for no digest."""
        self._room = self.channel.max_alerts
        """The most alerts in the next message. It is halved when a message is refused for its content."""

    def wake(self) -> None:
        self._has_alerts.set()

    def end(self) -> None:
        """Let `run` return once all is sent, or it is plain that it will not be."""
        self._ending.set()
        self._has_alerts.set()

    async def run(self, last_tries: int = _LAST_TRIES) -> None:
        """Send until `end` is called, and then until all is sent or `last_tries` more messages have failed."""
        while True:
            is_ending = self._ending.is_set()
            try:
                if not await self._step(is_ending):
                    return
            except (NotDelivered, JobError, sqlite3.Error, OSError) as error:
                asked = getattr(error, "wait", 0)
                wait = await self._note_failure(str(error), asked)
                last_tries -= is_ending
                if not last_tries:
                    return
                if asked:
                    if not await self._delay(wait):
                        return
                elif is_ending:
                    await asyncio.sleep(_FIRST_RETRY)
                else:  # an alert that is refused for its words must not delay new ones
                    await _wait(self._has_alerts if getattr(error, "for_content", False) else self._ending, wait)

    async def _note_failure(self, reason: str, asked: float) -> float:
        if reason != self.failure:
            log.warning("%s is not delivered to, and will be tried again: %s", self.name, reason)
        log.debug("sending to %s failed: %s", self.name, reason)
        self.failure = reason
        try:
            return await asyncio.to_thread(note_failure, self._outbox, self.key, reason, asked)
        except sqlite3.Error:  # the disk may be what failed
            return max(asked, LAST_WAIT)

    async def _step(self, is_ending: bool) -> bool:
        """Send one message or wait for a reason to. Returns whether to go on."""
        self._has_alerts.clear()
        backlog = await asyncio.to_thread(self._outbox.backlog, self.key)
        now = time.time()
        if not backlog.count:
            self.is_drained, self._room = is_ending, self.channel.max_alerts
            if not is_ending:
                await self._has_alerts.wait()
            return not is_ending
        if backlog.since > self._due:
            early = backlog.since + self.channel.order.digest - now
            if early > 0 and not (is_ending or backlog.is_urgent):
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
        alerts = await asyncio.to_thread(self._outbox.next_for, self.key, self._room)
        digest = await asyncio.to_thread(self.channel.digest, self._job, alerts, waiting)
        try:
            await self.channel.send(digest)
        except NotDelivered as error:
            if not error.for_content:
                raise
            if len(digest.alerts) == 1:
                self._room = self.channel.max_alerts
                await asyncio.to_thread(self._outbox.refused, self.key, digest.alerts)
                raise
            self._room = (len(digest.alerts) + 1) // 2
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
            self.failure = self.failure or say("it takes no more messages this minute")
            return False
        await asyncio.sleep(left)
        return True


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
