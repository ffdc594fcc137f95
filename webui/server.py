"""Runs the console's HTTP server: its socket, TLS and shutdown."""

import contextlib
import errno
import logging
import os
import socket
import ssl
from collections.abc import AsyncIterator
from pathlib import Path

from aiohttp import web

from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.run.service import in_background
from toecrawl.webui.connections import CONNECTIONS, IDLE_SECONDS, Connections

# aiohttp logs a malformed request with a traceback and the request's own bytes, which may hold the token.
_SILENT_LOG = logging.Logger("toecrawl.http", logging.CRITICAL + 1)
_SHUTDOWN_SECONDS = 2


def tls_context(cert: Path, key: Path) -> ssl.SSLContext:
    def refuse_passphrase() -> str:
        raise JobError(f"{key} is protected by a passphrase; give a key without one")

    for path in (cert, key):
        try:
            path.open("rb").close()
        except OSError as error:
            raise JobError(f"{path}: {error.strerror}") from None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert, key, refuse_passphrase)
    except ssl.SSLError as error:
        cause = error.reason.lower().replace("_", " ") if error.reason else "both must be in PEM format"
        raise JobError(f"{cert} and {key} are not a certificate and its key: {cause}") from None
    return context


def bind(host: str, port: int) -> socket.socket:
    """A listening socket. Port 0 takes any free one."""
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise JobError(f"cannot listen on {host}: it is not an address or a known name") from None
    family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    try:
        return socket.create_server(address, family=family, backlog=socket.SOMAXCONN)
    except OSError as error:
        hint = "; choose another with --port" if error.errno in (errno.EADDRINUSE, errno.EACCES) else ""
        raise CrawlError(f"cannot listen on {host} port {port}: {os.strerror(error.errno or 0)}{hint}") from None


@contextlib.asynccontextmanager
async def serving(app: web.Application, listener: socket.socket, tls: ssl.SSLContext | None) -> AsyncIterator[None]:
    app[CONNECTIONS] = connections = Connections()
    runner = web.AppRunner(
        app, access_log=None, logger=_SILENT_LOG, shutdown_timeout=_SHUTDOWN_SECONDS, keepalive_timeout=IDLE_SECONDS
    )
    await runner.setup()
    assert runner.server
    try:
        with listener:
            async with in_background(connections.serve(listener, runner.server, tls)):
                yield
    finally:
        await runner.cleanup()
