"""Connecting to MongoDB, for the seen filter and the writer. pymongo is an extra, so it is imported late."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from toecrawl.engine.errors import CrawlError, Unavailable
from toecrawl.engine.order.types import Section
from toecrawl.engine.util.server_url import ANSWER_SECONDS, CONNECT_SECONDS, ServerUrl, check_url, require_extra

if TYPE_CHECKING:
    from pymongo import MongoClient, WriteConcern

Document = dict[str, Any]
_DEFAULT_URL = "mongodb://127.0.0.1:27017"
_TIMEOUTS = {
    "serverSelectionTimeoutMS": CONNECT_SECONDS * 1000,
    "connectTimeoutMS": CONNECT_SECONDS * 1000,
    "socketTimeoutMS": ANSWER_SECONDS * 1000,
}
_LOGIN_REFUSED = {13, 18}
# Shutting down, changing primary, or out of disk.
_TRANSIENT_ERRORS = {6, 7, 50, 64, 89, 91, 189, 262, 9001, 10107, 11600, 11601, 11602, 13435, 13436, 14031}
_MongoUrl = Annotated[str, AfterValidator(lambda url: check_url(url, ("mongodb", "mongodb+srv"), _DEFAULT_URL))]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$", max_length=63)]


class MongoSettings(Section):
    url: _MongoUrl = _DEFAULT_URL
    """Any connection string. With a password: mongodb://user:${MONGODB_PASSWORD}@host:27017."""
    database: Name = "toecrawl"
    """The database to write to."""

    @model_validator(mode="after")
    def _is_installed(self) -> Self:
        require_extra("pymongo", "mongodb")
        return self


@contextlib.contextmanager
def translated_errors(server: ServerUrl) -> Iterator[None]:
    """Turn pymongo's errors into Unavailable, if they are transient, or CrawlError. Neither shows a password."""
    from pymongo import errors

    try:
        yield
    except errors.ConnectionFailure as error:
        cause = str(error).partition(" (configured timeouts")[0].partition(", Timeout: ")[0]
        raise Unavailable(server.error_message("cannot be reached", cause)) from None
    except errors.OperationFailure as error:
        details = error.details or {}
        first = [*details.get("writeErrors", []), *details.get("writeConcernErrors", []), details][0]
        code, cause = first.get("code"), first.get("errmsg", error)
        what = "refused the user name or password" if code in _LOGIN_REFUSED else "refused a command"
        raise (Unavailable if code in _TRANSIENT_ERRORS else CrawlError)(server.error_message(what, cause)) from None
    except errors.PyMongoError as error:
        raise CrawlError(server.error_message("cannot be used", error)) from None


def connect(server: ServerUrl) -> "MongoClient[Document]":
    from pymongo import MongoClient

    given = server.with_secrets.lower()
    timeouts: Document = {name: ms for name, ms in _TIMEOUTS.items() if f"{name.lower()}=" not in given}
    try:
        return MongoClient(server.with_secrets, retryReads=False, retryWrites=False, **timeouts)
    except (ValueError, OSError) as error:
        raise CrawlError(server.error_message("has a wrong option in its url", error)) from None


def durable_writes(client: "MongoClient[Document]") -> "WriteConcern":
    """A durable write concern. Asked for a majority, a standalone server may answer before it syncs (seen in 8.3)."""
    from pymongo import WriteConcern

    hello = client.admin.command("hello")
    stands_alone = "setName" not in hello and hello.get("msg") != "isdbgrid"
    return WriteConcern(w=1 if stands_alone else "majority", j=True)
