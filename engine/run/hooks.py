"""Calls the processors' hooks for the start and end of a run and of a pass, and commits what they stage."""

import asyncio
import logging
from collections.abc import Callable

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.outcome import Outcome
from toecrawl.engine.run.chain import Chain, Step, await_if_needed, hook_errors
from toecrawl.engine.run.committer import Committer
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.staging import Staged, current_staged

log = logging.getLogger(__name__)


class Hooks:
    def __init__(self, chain: Chain, committer: Committer, statistics: Statistics) -> None:
        self._steps, self._committer, self._statistics = chain.steps, committer, statistics
        self._opened: list[Step] = []
        self._deliveries: list[asyncio.Task[None]] = []

    async def open(self) -> None:
        """Open the processors and start the deliveries. One that cannot open fails the crawl: it may be a guard."""
        for step in self._steps:
            self._committer.submit(Outcome(await self._call(step, "open")))
            self._opened.append(step)
        self._deliveries = [asyncio.create_task(journal.run()) for journal in self._committer.hook_journals]

    async def pass_ended(self, complete: bool, after: int = 0) -> None:
        """Call the `pass_ended` hooks, and commit what they stage together with the fact that they ran."""
        totals = self._statistics
        results = [await self._call_or_log(step, "pass_ended", complete) for step in self._steps]
        await self._committer.flush()  # a commit that is being planned would save the fact without the results
        for staged in results:
            self._committer.submit(Outcome(staged))
        totals.ended_after = after
        totals.pass_ended = not totals.follows_abandoned_pass
        totals.follows_abandoned_pass = False
        await self._committer.flush()

    async def deliver(self, out_of_time: Callable[[], bool]) -> None:
        """Let the `committed` hooks catch up. What they do not get to waits for the next run."""
        for journal in self._committer.hook_journals:
            journal.end()
        while not all(task.done() for task in self._deliveries) and not out_of_time():
            await asyncio.wait(self._deliveries, timeout=0.1)

    async def close(self) -> None:
        for task in self._deliveries:
            task.cancel()
        await asyncio.gather(*self._deliveries, return_exceptions=True)
        while self._opened:
            staged = await self._call_or_log(self._opened.pop(), "close")
            self._committer.submit(Outcome(staged))

    async def _call(self, step: Step, name: str, *arguments: object) -> Staged:
        ends_earlier_pass = name == "pass_ended" and self._statistics.follows_abandoned_pass
        staged = Staged(self._statistics.pass_number - 1 if ends_earlier_pass else self._statistics.pass_number)
        token = current_staged.set(staged)
        log.debug("calling %s.%s", step.name, name)
        try:
            with hook_errors(step, name):
                await await_if_needed(getattr(step.processor, name)(*arguments))
        finally:
            current_staged.reset(token)
        return staged

    async def _call_or_log(self, step: Step, name: str, *arguments: object) -> Staged:
        try:
            return await self._call(step, name, *arguments)
        except CrawlError as error:
            log.error("%s", error)
            return Staged(failed_processors=[step.name])
