"""Carries the shards' log messages to the coordinator, which logs them as those of one crawl."""

import logging
from collections import Counter, deque
from collections.abc import Iterable

_REMEMBERED = 1000


class LogBuffer(logging.Handler):
    """A shard's end, which keeps its latest messages until the next heartbeat."""

    def __init__(self) -> None:
        super().__init__()
        self.unsent: deque[tuple[int, str, str]] = deque(maxlen=_REMEMBERED)

    def emit(self, record: logging.LogRecord) -> None:
        self.unsent.append((record.levelno, record.name, record.getMessage()))


class LogRelay:
    """The coordinator's end. What every shard says, such as that the job has changed, is logged once."""

    def __init__(self) -> None:
        self._counts: dict[str, Counter[int]] = {}

    def show(self, shard: int, messages: Iterable[tuple[int, str, str]]) -> None:
        if len(self._counts) > _REMEMBERED:
            self._counts.clear()
        for level, logger, text in messages:
            if level == logging.DEBUG:
                logging.getLogger(logger).debug("shard %d: %s", shard, text)
                continue
            times = self._counts.setdefault(text, Counter())
            if times[shard] == max(times.values(), default=0):
                logging.getLogger(logger).log(level, "%s", text)
            times[shard] += 1
