"""Crawls a slow and faulty web for a long time, and checks that memory, descriptors and speed stay level."""

import argparse
import asyncio
import json
import random
import signal
import socket
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import uvloop
from crawlers import positive
from measuring import own_megabytes, scratch_folder
from sites import listeners, response

PAGES_A_HOST = 100_000
MOST_GROWTH, MOST_CHANGE_OF_RATE = 1.1, 0.1
_FAULTS = ("error", "reset", "silence", "cut short", "garbage")
_SHARE_OF_FAULTS = 0.03
_SAMPLE_SECONDS = 5
_WORDS = ["tide", "marsh", "curlew", "harbour", "shingle", "estuary", "channel", "reed", "dune", "creek"]


class Web:
    """Each page is made when it is asked for."""

    def __init__(self, origins: list[str], latency: float) -> None:
        self.origins, self._latency, self._chance = origins, latency, random.Random(0)
        self.answered = self.faults = self.waiting = 0

    def _page(self, origin: str, number: int) -> bytes:
        chance = random.Random(f"{origin} {number}")
        links = [f"/{child % PAGES_A_HOST}.html" for child in (2 * number + 1, 2 * number + 2)]
        links += [f"{chance.choice(self.origins) * (n < 3)}/{chance.randrange(number + 1)}.html" for n in range(28)]
        text = "".join(f'<p>{" ".join(chance.choices(_WORDS, k=40))} <a href="{link}">more</a>' for link in links)
        return response(f"<!doctype html><title>{chance.random()}</title>{text}".encode())

    async def _answer(self, target: str, writer: asyncio.StreamWriter) -> bool:
        """Returns whether the connection stays open."""
        self.waiting += 1
        await asyncio.sleep(self._latency * self._chance.uniform(0.5, 1.5))
        self.waiting -= 1
        if not target.endswith(".html"):
            writer.write(response(b"", "text/plain", "404 Not Found"))
            return True
        page = self._page("http://{}:{}".format(*writer.get_extra_info("sockname")), int(target[1:-5]))
        fault = self._chance.choice(_FAULTS) if self._chance.random() < _SHARE_OF_FAULTS else ""
        self.answered, self.faults = self.answered + 1, self.faults + bool(fault)
        if fault == "reset":
            writer.transport.abort()
        elif fault != "silence":
            faulty = {"error": response(b"", status="500 Oops"), "cut short": page[:2000], "garbage": b"\0\xff" * 99}
            writer.write(faulty.get(fault, page))
        return fault in ("", "error", "silence")

    async def talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while await self._answer((await reader.readuntil(b"\r\n\r\n")).split(b" ")[1].decode(), writer):
                pass
        except (OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            pass
        finally:
            writer.close()


@dataclass
class Sample:
    rate: float
    megabytes: float
    descriptors: int
    connections: int


async def _watch(pid: int, web: Web, seconds: float) -> list[Sample]:
    samples, then, before = [], time.monotonic(), 0
    for _ in range(round(seconds / _SAMPLE_SECONDS)):
        await asyncio.sleep(_SAMPLE_SECONDS)
        if not (megabytes := own_megabytes(pid)):
            sys.exit("the crawl has ended too soon")
        now, descriptors = time.monotonic(), len(list(Path(f"/proc/{pid}/fd").iterdir()))
        samples.append(Sample((web.answered - before) / (now - then), megabytes, descriptors, web.waiting))
        then, before = now, web.answered
    return samples


async def soak(sockets: list[socket.socket], web: Web, toes: int, seconds: float) -> list[Sample]:
    for each in sockets:
        await asyncio.start_server(web.talk, sock=each)
    job = {
        "contact": "https://example.org/soak",
        "seeds": [f"{origin}/0.html" for origin in web.origins],
        "toe_threads": toes,
        "politeness": {"delay_factor": 0, "min_delay": 0},
        "fetch": {"idle_timeout": 5, "retry_delay": 1},
    }
    with scratch_folder() as scratch, (scratch / "output.txt").open("w") as output:
        (scratch / "soak.yaml").write_text(json.dumps(job))
        command = sys.executable, "-m", "toecrawl", "crawl", scratch / "soak.yaml", "--dir", scratch / "out"
        crawl = await asyncio.create_subprocess_exec(*command, stdout=output, stderr=output)
        try:
            return await _watch(crawl.pid, web, seconds)
        finally:
            if crawl.returncode is None:
                crawl.send_signal(signal.SIGTERM)
            await crawl.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=positive, default=20, help="(default: 20)")
    parser.add_argument("--connections", type=positive, default=300, help="(default: 300)")
    parser.add_argument("--latency", type=float, default=0.5, help="the mean, in seconds (default: 0.5)")
    options = parser.parse_args()
    sockets, origins = listeners(options.connections * 3 // 2)  # so that a toe whose host backs off finds another
    web = Web(origins, options.latency)
    samples = uvloop.run(soak(sockets, web, options.connections, options.minutes * 60))
    size = len(samples) // 4
    quarters = [samples[start : start + size] for start in range(0, 4 * size, size)]
    rates, memory, descriptors, connections = (
        [mean(getattr(sample, name) for sample in quarter) for quarter in quarters]
        for name in ("rate", "megabytes", "descriptors", "connections")
    )
    print(f"{web.answered:,} requests, {web.faults:,} of them met with a fault. The mean of each quarter:")
    rows = {"requests/s": rates, "MB": memory, "descriptors": descriptors, "waiting requests": connections}
    for name, values in rows.items():
        print(f"  {name:18}" + "".join(f"{value:8,.0f}" for value in values))
    # The caches fill in the first quarter.
    speed, growths = rates[3] / rates[0], [values[3] / values[1] for values in (memory, descriptors)]
    print(f"last to first: rate {speed:.3f}; last to second: memory {growths[0]:.3f}, descriptors {growths[1]:.3f}")
    sys.exit(abs(speed - 1) > MOST_CHANGE_OF_RATE or max(growths) > MOST_GROWTH)


if __name__ == "__main__":
    main()
