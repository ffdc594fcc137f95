"""Applies templates in child processes, because nothing else can interrupt a runaway XPath."""

import contextlib
import os
import queue
import signal
import subprocess
import sys
from collections.abc import Sequence

import msgspec

from toecrawl.engine.api import CrawlURI
from toecrawl.processors.extract.fields import worker
from toecrawl.processors.extract.fields.reading import FieldValues
from toecrawl.processors.extract.fields.template import Template

# Processor time, which other work on the machine does not use up.
MAX_SECONDS = 2.0
MAX_SECONDS_PER_CHARACTER = 1e-6
_PROCESSES = 2
"""More than one, so that one host's slow pages hold up no other's."""


class Unreadable(Exception):
    """A page that the templates could not be applied to."""


class _WorkerProcess:
    def __init__(self, templates: bytes) -> None:
        self._templates = templates
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> "subprocess.Popen[bytes]":
        if self._process and self._process.poll() is None:
            return self._process
        self.stop()
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {worker.__name__} import main; main()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the crawl
        )
        self._exchange(process, self._templates)
        return process

    def ask(self, request: worker.Request) -> worker.Reply:
        return msgspec.json.decode(self._exchange(self.start(), msgspec.json.encode(request)), type=worker.Reply)

    def _exchange(self, process: "subprocess.Popen[bytes]", message: bytes) -> bytes:
        assert process.stdin and process.stdout
        with contextlib.suppress(BrokenPipeError):
            worker.send(process.stdin, message)
            if reply := worker.receive(process.stdout):
                return reply
        if process.wait() == -signal.SIGPROF:
            raise Unreadable("the templates took too long on this page")
        raise Unreadable(f"the process that applies templates ended with status {process.returncode}")

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(BrokenPipeError), process:
                process.kill()


class WorkerPool:
    """The child processes. These methods block, and may be called from several threads."""

    def __init__(self, templates: Sequence[Template]) -> None:
        encoded = msgspec.json.encode([template.model_dump() for template in templates])
        self._all = [_WorkerProcess(encoded) for _ in range(_PROCESSES)]
        self._idle: queue.LifoQueue[_WorkerProcess] = queue.LifoQueue()
        self._is_closed = False
        for child in self._all:
            self._idle.put(child)

    def open(self) -> None:
        """Start one process. The others start only if pages of several hosts come at once."""
        self._all[-1].start()

    def read(self, templates: list[int], curi: CrawlURI) -> list[list[FieldValues]]:
        seconds = MAX_SECONDS + MAX_SECONDS_PER_CHARACTER * len(curi.text)
        child = self._idle.get()
        try:
            if self._is_closed:
                raise Unreadable("the crawl has ended")
            reply = child.ask(worker.Request(templates, curi.text, curi.url, curi.charset, curi.fetched_at, seconds))
        finally:
            self._idle.put(child)
        if reply.error:
            raise Unreadable(reply.error)
        return reply.records

    def close(self) -> None:
        """Wait for the pages being read, then stop the processes."""
        self._is_closed = True
        for child in [self._idle.get() for _ in self._all]:
            child.stop()
            self._idle.put(child)
