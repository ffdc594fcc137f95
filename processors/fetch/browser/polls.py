"""Tells the requests that a page is waiting for from those that it will go on making for ever."""

from dataclasses import dataclass

from toecrawl.engine.util.lru import LruCache

_IDLE_ROUNDS, _UNCHANGED_WEIGHT = 24, 8
_REMEMBERED_PATHS = 1000
_KNOWN_AFTER, _TRIED_AGAIN_EVERY = 2, 25
_BRIEF_SECONDS, _CAUTION = 1.0, 4


@dataclass
class _Rounds:
    idle: int = 0
    is_answered: bool = False
    digest: str = ""


class Polls:
    """What one page has asked of each path since it last changed. A round is a request that follows an answer.

    A series of pages of data has a few rounds with different answers. A poll has many, or the same answer again.
    """

    def __init__(self) -> None:
        self._paths: dict[str, _Rounds] = {}

    def is_poll(self, path: str) -> bool:
        """Count a request, and return whether its path is being polled."""
        rounds = self._paths.setdefault(path, _Rounds())
        rounds.idle += rounds.is_answered
        rounds.is_answered = False
        return rounds.idle > _IDLE_ROUNDS

    def answered(self, path: str, digest: str) -> None:
        if rounds := self._paths.get(path):
            rounds.idle += _UNCHANGED_WEIGHT * (digest == rounds.digest and not rounds.is_answered)
            rounds.is_answered, rounds.digest = True, digest


@dataclass
class _Waits:
    misses: int = 0
    slowest_answer: float = 0.0


class LongPolls:
    """The paths that have left pages waiting in vain. Later pages wait little longer than any answer has taken."""

    def __init__(self) -> None:
        self._paths: LruCache[_Waits] = LruCache(_REMEMBERED_PATHS)

    def _waits(self, path: str) -> _Waits:
        return self._paths.get(path) or self._paths.put(path, _Waits(), size=1)

    def patience(self, path: str, most: float) -> float:
        """Now and then it is `most` again, in case the server was only slow."""
        waits = self._paths.peek(path)
        if waits is None or waits.misses < _KNOWN_AFTER or waits.misses % _TRIED_AGAIN_EVERY == 0:
            return most
        return min(most, max(_BRIEF_SECONDS, _CAUTION * waits.slowest_answer))

    def answered(self, path: str, seconds: float) -> None:
        waits = self._waits(path)
        waits.slowest_answer = max(waits.slowest_answer, seconds)

    def missed(self, path: str) -> None:
        self._waits(path).misses += 1
