"""Turns what a handler raises into a status and a message."""

import logging

from aiohttp import web
from aiohttp.http import HttpProcessingError
from msgspec import Struct

from toecrawl.engine.errors import CrawlError, JobError, WrongState
from toecrawl.engine.util.text import printable
from toecrawl.jobs.config.editor_check import JobRefused
from toecrawl.jobs.manager.job_store import NoSuchFile, NoSuchJob
from toecrawl.jobs.output.items.files import NoSuchItems
from toecrawl.jobs.views import LineProblem

log = logging.getLogger(__name__)
_STATUSES: dict[type[Exception], int] = {
    NoSuchJob: 404,
    NoSuchFile: 404,
    NoSuchItems: 404,
    WrongState: 409,
    JobError: 422,
    CrawlError: 500,
}


class Refusal(Exception):
    def __init__(self, status: int, message: str, challenge: str = "Bearer") -> None:
        super().__init__(message)
        self.status = status
        self.challenge = challenge
        """The WWW-Authenticate header of a 401."""


class Failure(Struct, omit_defaults=True):
    error: str
    problems: list[LineProblem] = []
    """What is wrong with a job that was refused."""


def failure_of(request: web.Request, error: Exception) -> tuple[int, Failure]:
    if isinstance(error, Refusal):
        return error.status, Failure(str(error))
    if isinstance(error, web.HTTPRequestEntityTooLarge):
        return error.status, Failure(f"the request is too large; the limit is {request.client_max_size >> 20} MiB")
    if isinstance(error, web.HTTPException):
        is_stock = error.text in (None, f"{error.status}: {error.reason}")
        return error.status, Failure(error.reason.lower() if is_stock else str(error.text))
    if isinstance(error, web.RequestPayloadError | HttpProcessingError | ConnectionError):
        return 400, Failure("the request's body cannot be read")
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return status, Failure(str(error), error.problems if isinstance(error, JobRefused) else [])
    # The path only: a query may hold the token.
    log.error("%s %s failed: %s", request.method, printable(request.path), printable(repr(error)))
    reason = str(error) if isinstance(error, OSError) else "its terminal has the cause"
    return 500, Failure(f"the console failed: {reason}")
