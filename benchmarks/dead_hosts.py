"""Crawls a long seed list of which 40% is dead, and then its live hosts alone, each for the same time."""

import argparse
import asyncio
import contextlib
import json
import multiprocessing
import random
import socket
import struct
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import uvloop
from crawlers import positive
from measuring import PeakMemory, scratch_folder
from sites import response

from toecrawl import open_crawl
from toecrawl.engine.web.resolver import AresResolver
from toecrawl.jobs.process import run_in_this_process

FATES = {"live": 60, "refused": 10, "silent": 10, "unknown": 15, "lame": 5}
"""A host's name ends in its fate. An unknown name does not exist, and a lame one gets no answer from DNS."""
ADDRESSES = {"live": "127.0.0.1", "refused": "127.2.0.1", "silent": "127.3.0.1"}
PAGES = ("/", "/1", "/2", "/3", "/4")
FIRST_PAGE_SECONDS, LEAST_RATIO = 10, 0.7
_LINKS = "".join(f'<a href="{path}">more</a>' for path in PAGES)


class _NameServer(asyncio.DatagramProtocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.DatagramTransport, transport)

    def datagram_received(self, query: bytes, asker: tuple[str, int]) -> None:
        question = query[12 : query.index(0, 12) + 5]
        fate = question[1 : 1 + question[0]].decode().rpartition("-")[2]
        if fate == "lame":
            return
        answers = []
        if fate in ADDRESSES and question.endswith(b"\0\1\0\1"):
            answers.append(struct.pack(">HHHIH", 0xC00C, 1, 1, 3600, 4) + socket.inet_aton(ADDRESSES[fate]))
        head = struct.pack(">5H", 0x8180 if fate in ADDRESSES else 0x8183, 1, len(answers), 0, 0)
        self._transport.sendto(b"".join([query[:2], head, question, *answers]), asker)


class _LiveHost(asyncio.Protocol):
    def __init__(self, latency: float, times: list[float]) -> None:
        self._latency, self._times = latency, times

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, request: bytes) -> None:
        answer = response(b"", status="404 Not Found")
        if not request.startswith(b"GET /robots.txt"):
            self._times.append(time.monotonic())
            answer = response(f"<p>{len(self._times)}</p>{_LINKS}".encode())
        asyncio.get_running_loop().call_later(self._latency, self._send, answer)

    def _send(self, answer: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(answer)


@contextlib.contextmanager
def _silent_port(port: int) -> Iterator[None]:
    """A port whose backlog is full, so that the kernel drops every attempt to connect."""
    with contextlib.ExitStack() as sockets:
        sockets.enter_context(socket.create_server((ADDRESSES["silent"], port), backlog=0))
        for _ in range(3):
            filler = sockets.enter_context(socket.socket())
            filler.setblocking(False)
            filler.connect_ex((ADDRESSES["silent"], port))
        yield


def _crawl(job: Path, name_server: str) -> None:
    async def run() -> None:
        resolver = AresResolver([name_server])
        await open_crawl(job, job.with_name("out"), resolver=resolver).run()

    run_in_this_process(run())


async def measure(hosts: list[str], seconds: int, latency: float) -> tuple[float, float]:
    """The seconds from the start to the first page, and the pages a second from then on."""
    loop, times = asyncio.get_running_loop(), list[float]()
    web = await loop.create_server(lambda: _LiveHost(latency, times), ADDRESSES["live"], 0, backlog=4096)
    dns, _ = await loop.create_datagram_endpoint(_NameServer, ("127.0.0.1", 0))
    port, name_server = web.sockets[0].getsockname()[1], f"127.0.0.1:{dns.get_extra_info('sockname')[1]}"
    wanted = len(PAGES) * sum(host.endswith("-live.test") for host in hosts)
    with scratch_folder() as scratch, _silent_port(port), contextlib.closing(web), contextlib.closing(dns):
        (scratch / "seeds.txt").write_text("".join(f"http://{host}:{port}/\n" for host in hosts))
        job = scratch / "job.yaml"
        job.write_text(json.dumps({"seeds_file": "seeds.txt", "contact": "https://example.org/"}))
        crawler = multiprocessing.get_context("spawn").Process(target=_crawl, args=(job, name_server))
        started = time.monotonic()
        crawler.start()
        with PeakMemory(crawler.pid or 0) as memory:
            while crawler.is_alive() and len(times) < wanted and time.monotonic() < started + seconds:
                await asyncio.sleep(0.1)
        ended = time.monotonic()
        crawler.kill()
        crawler.join()
    if not times:
        sys.exit("no page was fetched")
    first, rate = times[0] - started, len(times) / (ended - times[0])
    print(f"{len(hosts):8,} seeds: first page after {first:.1f} s, then {rate:,.0f} pages/s; {memory.megabytes:.0f} MB")
    return first, rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=positive, default=100_000, help="(default: 100000)")
    parser.add_argument("--seconds", type=positive, default=120, help="for each crawl at most (default: 120)")
    parser.add_argument("--latency", type=float, default=0.1, help="of a live host, in seconds (default: 0.1)")
    options = parser.parse_args()
    fates = random.Random(0).choices(list(FATES), list(FATES.values()), k=options.seeds)
    hosts = [f"{number}-{fate}.test" for number, fate in enumerate(fates)]
    live = [host for host in hosts if host.endswith("-live.test")]
    first, rate = uvloop.run(measure(hosts, options.seconds, options.latency))
    _, rate_alone = uvloop.run(measure(live, options.seconds, options.latency))
    print(f"{rate / rate_alone:.0%} of the rate of the live hosts alone")
    if first > FIRST_PAGE_SECONDS or rate < LEAST_RATIO * rate_alone:
        sys.exit(f"wanted: the first page within {FIRST_PAGE_SECONDS} s, and {LEAST_RATIO:.0%} of the rate")


if __name__ == "__main__":
    main()
