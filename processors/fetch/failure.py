"""The exception that ends a try with one of the crawler's own statuses."""

from dataclasses import dataclass

from toecrawl.engine.status import Status


@dataclass
class FetchFailed(Exception):
    status: Status
    reason: str
    retry: bool = True
