"""The ToePool: as many ToeThreads as the order asks for."""

import asyncio
from collections.abc import Callable

from toecrawl.engine.run.toe import ToeThread


class ToePool:
    def __init__(self, start_toe: Callable[[int], ToeThread]) -> None:
        self.toes: list[ToeThread] = []
        self._retired: list[ToeThread] = []
        """Toes that were told to end, and may still be working on a URI."""
        self._start_toe = start_toe

    def resize(self, size: int) -> None:
        while len(self.toes) < size:
            self.toes.append(self._start_toe(len(self.toes) + 1))
        self._retired = [toe for toe in self._retired if not toe.task.done()]
        while len(self.toes) > size:
            self._retired.append(self.toes.pop())
            self._retired[-1].retire()

    def interrupt_fetches(self) -> None:
        for toe in (*self.toes, *self._retired):
            toe.interrupt_fetch()

    async def stop(self) -> None:
        toes = [*self.toes, *self._retired]
        for toe in toes:
            toe.stop()
        await asyncio.gather(*(toe.task for toe in toes), return_exceptions=True)
