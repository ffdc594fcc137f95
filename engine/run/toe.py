"""The ToeThread: takes one URI at a time through the chain."""

import asyncio
from dataclasses import replace

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.frontier import Fate, Outcome
from toecrawl.engine.processor import Stage
from toecrawl.engine.run.chain import Chain
from toecrawl.engine.run.committer import Committer
from toecrawl.engine.run.dispatcher import Dispatcher
from toecrawl.engine.run.retry import back_off, retry_after
from toecrawl.engine.status import Status
from toecrawl.engine.storage.staging import Staged, current_staged
from toecrawl.engine.uri import CrawlURI

_AFTER_FETCH = (Stage.EXTRACT, Stage.WRITE, Stage.POSTPROCESS)


class ToeThread:
    """An asyncio task. `curi` and `stage` say what it is doing."""

    def __init__(
        self, number: int, crawl: CrawlContext, chain: Chain, dispatcher: Dispatcher, committer: Committer
    ) -> None:
        self.number = number
        self.curi: CrawlURI | None = None
        self.stage: Stage | None = None
        self.busy_since = 0.0
        self._crawl, self._chain, self._dispatcher, self._committer = crawl, chain, dispatcher, committer
        self._interrupted = self._stopping = self._retiring = False
        self._next: asyncio.Future[CrawlURI] | None = None
        self.task = asyncio.create_task(self._run(), name=f"toe {number}")

    def interrupt_fetch(self) -> None:
        """Give up a fetch that is under way. Its URI goes back to its queue."""
        if self.stage in (Stage.PREFETCH, Stage.FETCH) and not self._interrupted:
            self._interrupted = True
            self.task.cancel()

    def stop(self) -> None:
        """End the task. The URI in hand is not committed, so it is still queued in the next run."""
        self._stopping = True
        self.task.cancel()

    def retire(self) -> None:
        """End the task once the URI in hand is finished."""
        self._retiring = True
        if self._next:
            self._next.cancel()

    async def _run(self) -> None:
        try:
            while not (self._stopping or self._retiring):  # a processor may have swallowed the cancellation
                self._next = self._dispatcher.take()
                try:
                    self.curi = await self._next
                except asyncio.CancelledError:
                    if self._retiring:
                        return
                    raise
                await self._work_on(self.curi)
                self.curi = self.stage = None
                self._dispatcher.done()
                await self._committer.room()
        finally:
            self.curi = self.stage = None

    async def _work_on(self, curi: CrawlURI) -> None:
        curi.toe, self.busy_since = self.number, self._crawl.clock()
        current_staged.set(curi.staged)
        try:
            in_its_queue = await self._fetch(curi)
        except asyncio.CancelledError:
            if not self._interrupted or self._stopping:
                raise
            self._give_back(curi)
            return
        finally:
            if self._interrupted:
                self._interrupted = False
                self.task.uncancel()
        # A processor that pauses the crawl leaves its URI untried, for when the crawl goes on.
        if curi.prerequisite or (curi.finished and curi.status == Status.UNTRIED and self._crawl.holds):
            self._give_back(curi)
            return
        outcome = self._release(curi, in_its_queue)
        if outcome.fate is Fate.DONE:
            await self._finish(curi)
        self._committer.submit(outcome)

    async def _fetch(self, curi: CrawlURI) -> bool:
        self.stage = Stage.PREFETCH
        await self._committer.quotas.admit(curi)
        await self._chain.run(Stage.PREFETCH, curi)
        if curi.finished:
            return True
        if not self._crawl.frontier.belongs(curi):
            return False
        self.stage = Stage.FETCH
        if curi.staged.pass_number > 1 and not curi.is_prerequisite:
            curi.history = self._crawl.history.of(curi.url)
        curi.fetch_started = started = self._crawl.clock()
        try:
            await self._chain.run(Stage.FETCH, curi)
        finally:
            curi.fetch_seconds = self._crawl.clock() - started
        if curi.capture is None and not curi.finished:
            curi.finish(Status.BLOCKED, "no processor fetched it")
        return True

    def _give_back(self, curi: CrawlURI) -> None:
        self._crawl.frontier.give_back(curi, self._crawl.clock())
        self._committer.quotas.fetched(curi, final=False)
        self._dispatcher.fetched(curi, final=False)

    def _release(self, curi: CrawlURI, in_its_queue: bool) -> Outcome:
        """Decide the URI's fate, and let its queue go on while the rest of the chain runs."""
        crawl, now = self._crawl, self._crawl.clock()
        order = crawl.order.for_host(curi.host)
        if asked := retry_after(curi, order, now):
            crawl.frontier.hold_host(curi.host, now + asked)
        if not in_its_queue:
            outcome = Outcome(Staged(), curi, Fate.MOVE)
        elif curi.may_retry and curi.attempt <= order.fetch.max_retries:
            wait = asked or back_off(curi.attempt, order, self._dispatcher.site_answers)
            outcome = Outcome(Staged(), curi, Fate.RETRY, now + wait)
        else:
            outcome = Outcome(curi.staged, curi)
        crawl.frontier.release(curi, now)
        self._committer.quotas.fetched(curi, final=outcome.fate is Fate.DONE)
        self._dispatcher.fetched(curi, final=outcome.fate is Fate.DONE)
        return outcome

    async def _finish(self, curi: CrawlURI) -> None:
        self.stage = Stage.EXTRACT
        if curi.staged.rows:
            self._publish(curi)
        sent = curi.capture
        if curi.recalled and sent:
            curi.receive(replace(curi.recalled, request=sent.request, address=sent.address))
        for stage in _AFTER_FETCH:
            self.stage = stage
            await self._chain.run(stage, curi, self._publish)
        if curi.finished:
            curi.links = []
        if curi.recalled and sent:
            curi.capture, curi.recalled, curi.status = sent, None, curi.status if curi.finished else sent.status
        if curi.asked_by:
            await self._chain.deliver_prerequisite(curi)
        if curi.reason and curi.status <= 0:
            curi.annotate(curi.reason)
        for observe in self._crawl.observers:
            observe(curi)
        curi.forget_content()

    def _publish(self, curi: CrawlURI) -> None:
        self._committer.publish(curi.staged)
