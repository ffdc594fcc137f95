"""Whether a host answers, and when one that does not is given up."""

import errno
import os
from enum import IntEnum

import msgspec

from toecrawl.engine.status import Status, describe
from toecrawl.engine.uri import CrawlURI

MIN_FAILURES = 4
PATIENCE = 20
"""A host that has answered before is given up only after an outage of this many times `retry_delay`."""
GIVEN_UP_SECONDS = 3600
_REFUSED = os.strerror(errno.ECONNREFUSED).lower()
_ON_OUR_SIDE = ("the proxy:", os.strerror(errno.ENETUNREACH).lower())
_UNREACHED = (Status.DNS_FAILED, Status.CONNECT_FAILED)
_UNANSWERED = (*_UNREACHED, Status.CONNECTION_LOST, Status.TIMEOUT)


class Liveness(IntEnum):
    """What is known of a host, best first. A lease from a host that is not live is a *probe*."""

    LIVE = 0
    UNTRIED = 1
    FAILING = 2


class Outage(msgspec.Struct, array_like=True):
    """The tries in a row that one origin has not answered."""

    since: float
    failures: int = 0
    status: int = 0
    reason: str = ""
    given_up_at: float = 0.0

    def add(self, curi: CrawlURI) -> None:
        self.failures += 1
        self.status, self.reason = curi.status, curi.reason

    def is_lasting(self, retry_delay: float, last_response: float, now: float) -> bool:
        """Whether to give up a host that used to answer. A refusal, or another's response, shows our network is up."""
        has_network = self.reason == _REFUSED or last_response > self.since + retry_delay
        return has_network and now - self.since >= PATIENCE * retry_delay

    def give_up(self, curi: CrawlURI, now: float) -> None:
        """From here on, `status` and `reason` are what the origin's other URLs end with."""
        self.given_up_at = now
        if curi.asked_by == "robots" and curi.status != Status.DNS_FAILED:
            self.status, self.reason = Status.ROBOTS_UNREACHABLE, describe(curi.status, curi.reason)


def is_sign_of_outage(curi: CrawlURI, has_answered: bool) -> bool:
    """Whether a try's failure is its host's. If a host has answered before, silence may be the fault of one page."""
    is_the_hosts = curi.status in (_UNREACHED if has_answered else _UNANSWERED)
    return curi.may_retry and is_the_hosts and not curi.reason.startswith(_ON_OUR_SIDE)
