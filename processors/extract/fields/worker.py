"""The template worker process: templates and then pages come on its standard input, and records go to its output."""

import signal
import sys
from datetime import UTC, datetime
from typing import IO

import msgspec

from toecrawl.processors.extract.fields.page import TemplatePage
from toecrawl.processors.extract.fields.reading import FieldValues, read_records
from toecrawl.processors.extract.fields.template import Template

MAX_REPLY_BYTES = 16 << 20


class Request(msgspec.Struct):
    templates: list[int]
    text: str
    url: str
    charset: str
    fetched: float
    seconds: float


class Reply(msgspec.Struct):
    records: list[list[FieldValues]] = []
    """The records of each template that was asked for."""
    error: str = ""


def send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(8) + message)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    """Read one message. It is empty if the other side has gone."""
    length = int.from_bytes(pipe.read(8))
    return message if len(message := pipe.read(length)) == length else b""


def _answer(request: Request, templates: list[Template]) -> bytes:
    try:
        page = TemplatePage(request.text, request.url, request.charset, datetime.fromtimestamp(request.fetched, UTC))
        reply = msgspec.json.encode(Reply([read_records(templates[index], page) for index in request.templates]))
    except Exception as error:
        return msgspec.json.encode(Reply(error=ascii(error)))
    if len(reply) > MAX_REPLY_BYTES:
        return msgspec.json.encode(Reply(error=f"its records take more than {MAX_REPLY_BYTES >> 20} MiB"))
    return reply


def main() -> None:
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    templates = [Template.model_validate(each) for each in msgspec.json.decode(receive(requests) or b"[]")]
    send(replies, b"ready")
    while message := receive(requests):
        request = msgspec.json.decode(message, type=Request)
        # The signal ends the process even in the middle of libxml2, and even if the crawl has been killed.
        signal.setitimer(signal.ITIMER_PROF, request.seconds)
        reply = _answer(request, templates)
        signal.setitimer(signal.ITIMER_PROF, 0)
        send(replies, reply)
