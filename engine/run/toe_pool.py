"""The ToePool: as many ToeThreads as the order asks for, and those that have stepped aside to wait for a host."""

import asyncio
import contextlib
from collections.abc import Callable

from toecrawl.engine.run.toe import ToeParts, ToeThread
from toecrawl.engine.waiting import Wait, most_waits

REJOIN_SECONDS = 5.0
"""After this a toe goes on without a place. Those who have one may be waiting for it, as for a quota or a login."""


class ToePool:
    def __init__(self, parts: ToeParts, watch: Callable[[asyncio.Task[None]], object]) -> None:
        self.toes: list[ToeThread] = []
        """The toe in each place, by its number."""
        self.aside: dict[ToeThread, None] = {}
        """The toes that gave up their places to wait for a host, oldest first. Each ends with its URI, or rejoins."""
        self._parts, self._watch = parts, watch
        self._alive: set[ToeThread] = set()
        self._rejoining: dict[ToeThread, asyncio.Event] = {}
        self._most_aside = most_waits()

    def _start_toe(self, number: int) -> ToeThread:
        toe = ToeThread(number, self._parts, self)
        self._alive.add(toe)
        toe.task.add_done_callback(lambda _: self._alive.discard(toe))
        self._watch(toe.task)
        return toe

    def resize(self, size: int) -> None:
        while len(self.toes) < size:
            self.toes.append(self._start_toe(len(self.toes) + 1))
        while len(self.toes) > size:
            self.toes.pop().retire()

    def step_aside(self, toe: ToeThread) -> None:
        """Give a waiting toe's place to a new one."""
        if not toe.is_retiring and len(self.aside) < self._most_aside:
            toe.retire()
            self.aside[toe] = None
            self.toes[toe.number - 1] = self._start_toe(toe.number)

    async def rejoin(self, toe: ToeThread) -> None:
        """Give a toe that stepped aside the place of an idle one, or else the next place that is free."""
        if toe not in self.aside:
            return
        if idle := next((each for each in reversed(self.toes) if each.is_idle), None):
            self._replace(idle, toe)
            return
        has_place = self._rejoining[toe] = asyncio.Event()
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(REJOIN_SECONDS):
                    await has_place.wait()
        finally:
            self._rejoining.pop(toe, None)
            self.aside.pop(toe, None)

    def hand_over(self, toe: ToeThread) -> None:
        """Called by a toe that has no URI. It retires if another waits for its place."""
        if toe.is_retiring:
            self.aside.pop(toe, None)
        elif self._rejoining:
            first = next(iter(self._rejoining))
            self._replace(toe, first)
            self._rejoining.pop(first).set()

    def _replace(self, old: ToeThread, new: ToeThread) -> None:
        del self.aside[new]
        new.number, new.is_retiring = old.number, False
        self.toes[old.number - 1] = new
        old.retire()

    def interrupt_fetches(self) -> None:
        for toe in self._alive:
            toe.interrupt_fetch()

    def interrupt_waits(self) -> None:
        """Give up the long waits for DNS or a connection. No request has been sent, so nothing is lost."""
        for toe in self.aside:
            if toe.wait and toe.wait[0] in (Wait.DNS, Wait.CONNECTION):
                toe.interrupt_fetch()

    async def stop(self) -> None:
        toes = list(self._alive)
        for toe in toes:
            toe.stop()
        await asyncio.gather(*(toe.task for toe in toes), return_exceptions=True)
        self.aside.clear()
