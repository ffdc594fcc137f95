"""The main program of a worker process. It answers one message at a time, and keeps the pages that it has parsed."""

import contextlib
import ctypes
import gc
import importlib.util
import os
import signal
import socket
import sys
import threading
import time
import traceback
from importlib.machinery import SourceFileLoader
from typing import Any, BinaryIO

import msgspec

from toecrawl.engine.run.workers.messages import LENGTH_BYTES, Call, Define, Files, Reply, framed
from toecrawl.engine.run.workers.pickling import dump, load
from toecrawl.engine.run.workers.shared import PageView, ThePage, copy_from, with_page
from toecrawl.engine.util.start_up import only_to_crawl

_PR_SET_PDEATHSIG = 1
_decode_request = msgspec.msgpack.Decoder(Define | Call).decode


def _end_with_the_parent(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if prctl := getattr(ctypes.CDLL(None), "prctl", None):  # Linux ends it even in the middle of a call into C
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=watch, daemon=True).start()


def _import_by_path(files: Files) -> None:
    """Load those modules that their names alone do not lead to."""
    for name, file in files.items():
        if name in sys.modules or not file:
            continue
        with contextlib.suppress(ImportError):
            if (found := importlib.util.find_spec(name)) and found.origin == file:
                continue
        loader = SourceFileLoader(name, file)
        spec = importlib.util.spec_from_loader(name, loader)
        assert spec
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            exec(loader.source_to_code(loader.get_data(file), file), vars(module))
        except BaseException:
            del sys.modules[name]
            raise


def _pickled_error(error: BaseException) -> bytes:
    try:
        data = dump(error, "the error").data
        load(data)
    except Exception:
        return dump(RuntimeError(f"{type(error).__name__}: {error}"), "the error").data
    return data


class _Server:
    def __init__(self, requests: BinaryIO) -> None:
        self._requests = requests
        self._kept: dict[int, Any] = {}
        """Functions and pages, by number."""

    def answer_next(self) -> list[bytes]:
        request = _decode_request(self._read())
        parts = [self._read() for _ in range(3 if isinstance(request, Call) and request.is_new_page else 1)]
        reply = Reply()
        try:
            if isinstance(request, Define):
                return framed(reply, self._define(request, *parts))
            return framed(reply, self._call(request, reply, *parts))
        except BaseException as error:
            reply.traceback = traceback.format_exc().encode(errors="backslashreplace").decode()
            return framed(reply, _pickled_error(error))

    def _read(self) -> bytes:
        head = self._requests.read(LENGTH_BYTES)
        part = self._requests.read(int.from_bytes(head))
        if not head or len(part) < int.from_bytes(head):
            raise ConnectionError("the crawl has gone")
        return part

    def _define(self, request: Define, function: bytes) -> bytes:
        _import_by_path(request.files)
        self._kept[request.function] = load(function)
        return dump(None, "nothing").data

    def _call(self, request: Call, reply: Reply, arguments: bytes, facts: bytes = b"", body: bytes = b"") -> bytes:
        self._kept = {number: self._kept[number] for number in request.keep & self._kept.keys()}
        if request.is_new_page:
            self._kept[request.page] = copy_from(load(facts), body)
        _import_by_path(request.files)
        given = load(arguments)
        if request.page:
            curi = self._kept[request.page]
            curi.annotations = reply.annotations
            given = with_page(given, ThePage, PageView(curi, curi.results))
        # The signal ends the process even in the middle of libxml2 or a regular expression.
        signal.setitimer(signal.ITIMER_PROF, request.seconds or 0)
        try:
            result = self._kept[request.function](*given)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
        return dump(result, "the function's result").data


def main() -> None:
    descriptor, parent = map(int, sys.argv[1:])
    for number in (signal.SIGINT, signal.SIGTERM):  # a service manager signals every process, and the crawl then stops
        signal.signal(number, lambda number, frame: None)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
    _end_with_the_parent(parent)
    only_to_crawl()
    gc.freeze()
    sys.stdout = sys.stderr  # the crawl's own output may be data
    os.set_inheritable(descriptor, False)
    with socket.socket(fileno=descriptor) as channel, contextlib.suppress(ConnectionError):
        server = _Server(channel.makefile("rb"))
        pieces = framed(Reply(), b"")  # says that it has started
        while True:
            while pieces:
                channel.sendall(pieces.pop(0))
            pieces = server.answer_next()
