"""Logs the shards' messages here, as those of one crawl."""

import logging
from collections import Counter
from collections.abc import Iterable

_REMEMBERED = 1000


class Messages:
    """What every shard says, such as that the job has changed, is shown once."""

    def __init__(self) -> None:
        self._said: dict[str, Counter[int]] = {}

    def show(self, shard: int, messages: Iterable[tuple[int, str, str]]) -> None:
        if len(self._said) > _REMEMBERED:
            self._said.clear()
        for level, logger, text in messages:
            if level == logging.DEBUG:
                logging.getLogger(logger).debug("shard %d: %s", shard, text)
                continue
            times = self._said.setdefault(text, Counter())
            if times[shard] == max(times.values(), default=0):
                logging.getLogger(logger).log(level, "%s", text)
            times[shard] += 1
