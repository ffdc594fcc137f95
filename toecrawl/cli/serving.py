"""`toecrawl serve`."""

import asyncio
import ipaddress
import logging
import secrets
import socket
import ssl
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from toecrawl.cli.console_address import TOKEN_VARIABLE, Address, published, token_from_environment
from toecrawl.cli.interrupts import on_interrupt, quit_on_the_next_interrupt
from toecrawl.cli.messages import show_messages
from toecrawl.engine.errors import JobError
from toecrawl.engine.util.text import printable
from toecrawl.jobs.manager.manager import JobManager
from toecrawl.jobs.process import allow_many_files
from toecrawl.webui.app import make_app
from toecrawl.webui.security import is_host_name, login_link
from toecrawl.webui.server import bind, serving, tls_context

log = logging.getLogger(__name__)
_SHORTEST_GOOD_TOKEN = 16


def run_console(
    root: Path, host: str, port: int, allowed_hosts: list[str], max_running: int, cert: Path | None, key: Path | None
) -> None:
    show_messages()
    allow_many_files()
    if (cert is None) != (key is None):
        raise JobError("--cert and --key go together")
    for name in allowed_hosts:
        if not is_host_name(name):
            raise JobError(f"--allow-host takes one name, such as crawler.example.org (found {name!r})")
    tls = tls_context(cert, key) if cert and key else None
    given_token = token_from_environment()
    with bind(host, port) as listener:
        for risk in risks(listener.getsockname()[0], bool(tls), given_token):
            log.warning("%s", risk)
        token = given_token or secrets.token_urlsafe(24)
        address = Address(_url(listener, tls), token, str(cert.absolute()) if cert else None)
        # The owner of a given token knows it, and this output may well end up in a log.
        link = f"{address.url}/ with ${TOKEN_VARIABLE}" if given_token else login_link(address.url, token)
        greeting = f"The console is serving {printable(str(root))}. Log in at {link}"
        manager = JobManager(root, max_running)
        app = make_app(manager, token, [host, *allowed_hosts])
        asyncio.run(_serve(manager, serving(app, listener, tls), address, greeting))


def risks(bound_to: str, has_tls: bool, given_token: str) -> Iterator[str]:
    if not (has_tls or ipaddress.ip_address(bound_to).is_loopback):
        yield "other machines can reach the console, and without --cert and --key the token travels unencrypted"
    if 0 < len(given_token) < _SHORTEST_GOOD_TOKEN:
        yield f"${TOKEN_VARIABLE} is short enough to guess; use {_SHORTEST_GOOD_TOKEN} characters or more"


def _url(listener: socket.socket, tls: ssl.SSLContext | None) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


async def _serve(manager: JobManager, http: AbstractAsyncContextManager[None], address: Address, greeting: str) -> None:
    loop, interrupted = asyncio.get_running_loop(), asyncio.Event()
    on_interrupt(quit_on_the_next_interrupt, lambda: loop.call_soon_threadsafe(interrupted.set))
    async with manager, http:
        with published(manager.root, address):
            print(greeting)
            await interrupted.wait()
        log.info("stopping: running jobs go on when the console next starts")
