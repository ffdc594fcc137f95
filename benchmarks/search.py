"""How long the search index takes to make, how large it is, and how long a query takes.

python benchmarks/search.py [DOCUMENTS]

The documents are made up: eight in ten are English articles and one is Chinese, of about 700 words and with Zipf's
distribution, and one is a product. Times are CPU time. The targets are for 100,000 documents.
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import msgspec
import numpy as np
from measuring import PeakMemory, folder_bytes, scratch_folder

from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.search.finding import needs_of, opened
from toecrawl.jobs.output.search.query import Request

COMMON = "the of and to a in is that for it as was with be by on not he this are or his from at which but have".split()  # noqa: SIM905
SYLLABLES = [first + second for first in "bcdfghklmnprstvz" for second in ("a", "e", "i", "o", "un")]
CHARACTERS = np.array([*"的一是在不了有和人这中大为上个国", *map(chr, range(0x5000, 0x5000 + 4000))], object)
MAX_SECONDS, MAX_MEGABYTES, MAX_MILLISECONDS = 120, 300, 100


def word(number: int) -> str:
    return (word(number // len(SYLLABLES)) if number >= len(SYLLABLES) else "") + SYLLABLES[number % len(SYLLABLES)]


WORDS = np.array(COMMON + [word(number) for number in range(100, 300_000)], object)
QUERIES = [
    *(WORDS[20_000], f"{WORDS[300]} {WORDS[2000]}", f"{WORDS[40]} -{WORDS[50]}"),
    *("the", "that it was not", '"of the"', "was site:site7.example since:2024", "中国", "中国人在这个"),
    *("8 GB price<3000 sort:price", "memory>=8 sort:-price", ""),
]


def write_documents(folder: Path, count: int) -> None:
    random = np.random.default_rng(1)
    shares = {len(each): np.cumsum(1 / np.arange(2, len(each) + 2) ** 1.1) for each in (WORDS, CHARACTERS)}

    def text(vocabulary: np.ndarray, length: int) -> str:
        cumulative, (space, stop) = shares[len(vocabulary)], (" ", ". ") if vocabulary is WORDS else ("", "，")
        drawn = vocabulary[np.searchsorted(cumulative, random.random(length) * cumulative[-1])].tolist()
        return stop.join(space.join(drawn[at : at + 15]).capitalize() for at in range(0, length, 15))

    (folder / "items").mkdir()
    with (folder / "items/articles.jsonl").open("wb") as articles, (folder / "items/products.jsonl").open("wb") as shop:
        for n in range(count):
            vocabulary = CHARACTERS if n % 10 == 1 else WORDS
            item: dict[str, object] = {"url": f"https://site{n % 50}.example/{n}", "title": text(vocabulary, 8)}
            if n % 10:
                body = text(vocabulary, int(random.lognormal(6.3, 0.7)) * (1 if vocabulary is WORDS else 2))
                item |= {"text": body, "markdown": body, "author": text(WORDS, 2), "date": f"{2020 + n % 6}-05-17"}
            else:
                specs = {"Memory": f"{4 << n % 3} GB", **{WORDS[100 + k]: f"{n * k % 900} mm" for k in range(15)}}
                item |= {
                    "price": {"amount": n % 6000, "currency": "CNY"},
                    "description": text(WORDS, 150),
                    "specs": specs,
                }
            (articles if n % 10 else shop).write(msgspec.json.encode(item | {"pass": 1}) + b"\n")


def milliseconds(folder: Path, query: str) -> tuple[float, int]:
    """What the console does for a query: it checks the index, opens it, and makes 20 hits with their snippets."""
    request, start = Request(query), time.process_time()
    needs = needs_of({"job": CrawlFolder(folder)}, request)
    assert not any(need.store.backlog(need.text_kinds) for need in needs)
    with opened(needs, request) as search:
        total = search.results(0, 20).total
    return 1000 * (time.process_time() - start), total


def measure(folder: Path, count: int) -> bool:
    command = [sys.executable, "-m", "toecrawl", "search", str(folder), "the"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    with PeakMemory(process.pid) as peak:
        _, status, used = os.wait4(process.pid, 0)
    seconds, memory = used.ru_utime + used.ru_stime, peak.megabytes
    items, disk = folder_bytes(folder / "items") / 1e6, folder_bytes(folder / "state") / 1e6
    print(f"{count:,} documents, {items:.0f} MB: {seconds:.1f} s, {memory:.0f} MB of memory, {disk:.0f} MB on disk")
    slowest = 0.0
    for query in QUERIES:
        runs = [milliseconds(folder, query) for _ in range(5)]
        median = statistics.median(taken for taken, _ in runs)
        slowest = max(slowest, median)
        print(f"{median:6.0f} ms {runs[0][1]:8,} found  {query}")
    return not status and seconds < MAX_SECONDS and max(memory, disk) < MAX_MEGABYTES and slowest < MAX_MILLISECONDS


if __name__ == "__main__":
    documents = int(sys.argv[1]) if sys.argv[1:] else 100_000
    with scratch_folder() as scratch:
        write_documents(scratch, documents)
        is_met = measure(scratch, documents)
    print("The targets are met." if is_met else "A target is missed.")
    sys.exit(not is_met)
