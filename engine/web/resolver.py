"""The system's resolver, through c-ares: it reads the hosts file and the DNS settings, and needs no thread a name."""

import asyncio
import contextlib
import socket
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from toecrawl.engine.util.descriptors import require_a_descriptor

if TYPE_CHECKING:
    import pycares

_TRIES = 7
"""c-ares asks again after as little as 0.25 s if the server is usually quick. So many tries outlast a slow answer."""
_LOOK_UPS_A_CHANNEL = 10_000
"""A channel caches every answer for up to an hour, with no cap, so it is replaced now and then."""
_threads = ThreadPoolExecutor(8, "dns")


class AresResolver:
    """Returns a host's addresses, or raises OSError. `name_servers` replace the system's."""

    def __init__(self, name_servers: Sequence[str] = ()) -> None:
        self._name_servers = name_servers
        self._channel: pycares.Channel | None = None
        self._look_ups = 0

    async def __call__(self, host: str) -> Sequence[str]:
        import pycares  # a crawl of addresses needs none

        require_a_descriptor()  # without one, the hosts file is skipped and the name servers seem to be down
        if self._channel is None or self._look_ups >= _LOOK_UPS_A_CHANNEL:
            self._channel, self._look_ups = pycares.Channel(tries=_TRIES, servers=self._name_servers), 0
        self._look_ups += 1
        loop = asyncio.get_running_loop()
        replies: asyncio.Queue[tuple[Any, int | None]] = asyncio.Queue()

        def on_reply(result: Any, error: int | None) -> None:
            with contextlib.suppress(RuntimeError):  # the crawl has ended, and its loop is closed
                loop.call_soon_threadsafe(replies.put_nowait, (result, error))

        self._channel.getaddrinfo(host, None, type=socket.SOCK_STREAM, callback=on_reply)
        result, error = await replies.get()
        if error is None:
            return list(dict.fromkeys(node.addr[0].decode() for node in result.nodes))
        if error == pycares.errno.ARES_ETIMEOUT:
            raise TimeoutError
        if error in (pycares.errno.ARES_ENOTFOUND, pycares.errno.ARES_ENODATA, pycares.errno.ARES_EBADNAME):
            raise socket.gaierror(socket.EAI_NONAME, "no such name")
        raise socket.gaierror(socket.EAI_AGAIN, pycares.errno.strerror(error))


_ares = AresResolver()


def _getaddrinfo(host: str) -> Sequence[str]:
    require_a_descriptor()  # without one, the C library may say that there is no such host
    found = socket.getaddrinfo(host.encode(), None, socket.AF_UNSPEC, socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


async def system_resolver(host: str) -> Sequence[str]:
    """Names on the local link go to the C library, since only that knows mDNS and the like."""
    name = host.rstrip(".")
    if "." not in name or name.endswith(".local"):
        return await asyncio.get_running_loop().run_in_executor(_threads, _getaddrinfo, host)
    return await _ares(host)
