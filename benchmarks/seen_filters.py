"""Compares the ten seen filters: speed, memory, disk and false positives. Prints a Markdown table and draws a chart.

Each filter is filled in a process of its own, site after site as a crawl would fill it. What is timed comes last, at
full size: adds and look-ups that are scattered over all the sites, 1,000 to a call. Half of the look-ups are known.
It needs Linux. A filter whose server is not installed is left out.
"""

import argparse
import contextlib
import multiprocessing
import pkgutil
import random
import sys
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from measuring import folder_bytes, own_megabytes, scratch_folder

from toecrawl.engine.storage.store import Changes
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.frontier.queues.rows import Row
from toecrawl.frontier.records import record_key
from toecrawl.frontier.seen.catalogue import BUILT_IN
from toecrawl.frontier.seen.filter import SeenBatch, SeenContext, UrlEvent
from toecrawl.frontier.seen.included import AlreadyIncluded
from toecrawl.frontier.seen.journal import JournalledFilter
from toecrawl.frontier.seen.sizing import bloom_shape, parse_count, predicted_error, scalable_prediction

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from support.servers import SERVERS  # noqa: E402

URLS_A_SITE, A_CALL, A_FILLING_CALL = 1000, 1000, 20_000
MOST_TIMED, MOST_IN_A_SERVER, STRANGERS = 50_000, 1_000_000, 200_000
ERROR_RATE, BITMAP_BITS_A_URL = 0.01, 50
PATIENCE = {"redis": "?socket_timeout=120", "mongodb": "/?socketTimeoutMS=120000"}
_random = random.Random(1)
WORDS = ["".join(_random.choices("eeettaaoinnsrhldcumfpgwybv", k=_random.randint(4, 8))) for _ in range(10_007)]
PAGES = [f"{'-'.join(_random.choices(WORDS, k=3))}-{number % 1000}.html" for number in range(100_000)]


def site_urls(site: int, pages: Iterable[int]) -> list[str]:
    """About 73 characters each, as in https://www.word12.com/word/articles/word-word-word-123.html."""
    home = f"https://www.{WORDS[site % len(WORDS)]}{site}.com/"
    folders = [f"{home}{word}/articles/" for word in WORDS[site % 9000 : site % 9000 + 8]]
    first = site * 7919 % (len(PAGES) - 2 * URLS_A_SITE)
    return [folders[page & 7] + PAGES[first + page] for page in pages]


def scattered(sites: int, pages: range, count: int) -> list[str]:
    numbers = random.Random(2).sample(range(sites * len(pages)), count)
    return [site_urls(number % sites, [pages[number // sites]])[0] for number in numbers]


def parts(urls: list[str]) -> Iterator[list[str]]:
    return (urls[start : start + A_CALL] for start in range(0, len(urls), A_CALL))


def lossy(name: str, size: int) -> tuple[dict[str, float], float | None]:
    """The filter's settings, and its predicted error rate if it has one."""
    if name == "bitmap":
        return {"bits": size * BITMAP_BITS_A_URL}, predicted_error(size * BITMAP_BITS_A_URL, 1, size)
    if name == "bloom":
        return {"capacity": size, "error_rate": ERROR_RATE}, predicted_error(*bloom_shape(size, ERROR_RATE), size)
    if name == "scalable_bloom":
        return {"capacity": size // 10, "error_rate": ERROR_RATE}, scalable_prediction(size // 10, ERROR_RATE, size)[1]
    return {}, None


class Records:
    """`leveldb`. An add is a synced write of whole URL records."""

    def __init__(self, folder: Path) -> None:
        self.store = LevelStore(folder / "records")
        self.included = AlreadyIncluded(self.store, 1)

    def add(self, urls: list[str]) -> None:
        changes: Changes = {}
        for url, via in zip(urls, urls[-1:] + urls, strict=False):
            self.included.set_status(Row(url, "LL", via, via[: via.index("/", 8) + 1]), 200, "", "", changes)
        self.store.write(changes)

    def contains(self, urls: list[str]) -> list[bool]:
        return [self.store.get(record_key(url)) is not None for url in urls]

    def close(self) -> None:
        self.store.close()


class Filter:
    """Any other. A server's filter is saved in the crawl's journal, so that is written too."""

    def __init__(self, folder: Path, name: str, settings: dict[str, object]) -> None:
        self.seen = pkgutil.resolve_name(BUILT_IN[name])(**settings)
        self.contains, self.position = self.seen.contains, 0
        self.seen.open(context := SeenContext(folder, "0" * 32, "benchmark", 1))
        self.store = None if self.seen.saves else LevelStore(folder / "journal")
        self.journal = self.store and JournalledFilter(self.seen, self.store, context)

    def add(self, urls: list[str]) -> None:
        events = []
        if self.seen.wants_events:
            events = [UrlEvent(url, url, "LL", urls[at - 1], None, time.time()) for at, url in enumerate(urls)]
        if self.store and self.journal:
            changes: Changes = {}
            self.journal.write(urls, events, 0, changes)
            self.store.write(changes)
        self.position += 1
        self.seen.add(SeenBatch(self.position, urls, events))

    def close(self) -> None:
        self.seen.save()
        self.seen.close()
        if self.store:
            self.store.close()


@dataclass
class Result:
    name: str
    size: int
    adds: float
    look_ups: float
    memory: float
    disk: float
    false_positives: float
    predicted: float | None


def server_disk(name: str, server) -> int:
    """Its data files, without the log that MongoDB keeps at a fixed size."""
    with server.client() as client:
        if name == "redis":
            client.save()
            return folder_bytes(server.folder)
        client.admin.command("fsync")
        return int(client.toecrawl.command("dbStats")["totalSize"])


def measure(name: str, size: int) -> Result:
    sites, timed = size // URLS_A_SITE, min(MOST_TIMED, size // 10)
    early = range(URLS_A_SITE - timed // sites)
    late = scattered(sites, range(len(early), URLS_A_SITE), size - sites * len(early))
    known = scattered(sites, early, timed // 2)
    mixed = known + scattered(sites, range(URLS_A_SITE, 2 * URLS_A_SITE), len(known))
    random.Random(3).shuffle(mixed)
    settings, predicted = lossy(name, size)
    with scratch_folder() as scratch, contextlib.ExitStack() as running:
        (folder := Path(scratch, "filter")).mkdir()
        server = running.enter_context(SERVERS[name](Path(scratch, "server"))) if name in SERVERS else None
        settings |= {"url": server.url + PATIENCE[name]} if server else {}
        subject = Records(folder) if name == "leveldb" else Filter(folder, name, settings)
        holder = server.process.pid if server else "self"
        memory = -own_megabytes(holder) * 1e6
        sites_a_call = max(1, min(A_FILLING_CALL, size // 500) // URLS_A_SITE)
        for first in range(0, sites, sites_a_call):
            some = range(first, min(sites, first + sites_a_call))
            subject.add([url for site in some for url in site_urls(site, early)])
        started = time.perf_counter()
        for part in parts(late):
            subject.add([url.encode().decode() for url in part])  # copies, so that a filter that keeps them pays
        adds = len(late) / (time.perf_counter() - started)
        started = time.perf_counter()
        for part in parts(mixed):
            subject.contains(part)
        look_ups = len(mixed) / (time.perf_counter() - started)
        memory += own_megabytes(holder) * 1e6
        if not all(all(subject.contains(part)) for part in parts(known)):
            raise SystemExit(f"{name} has forgotten a URL")
        strangers = range(sites, sites + (STRANGERS if predicted else timed) // URLS_A_SITE)
        wrong = sum(sum(subject.contains(site_urls(site, range(URLS_A_SITE)))) for site in strangers)
        subject.close()
        for database in folder.glob("*/CURRENT"):  # opening it deletes what an unfinished compaction has left
            LevelStore(database.parent).close()
        disk = folder_bytes(folder) + (server_disk(name, server) if server else 0)
    return Result(
        name, size, adds, look_ups, memory / size, disk / size, wrong / len(strangers) / URLS_A_SITE, predicted
    )


def table_row(result: Result) -> str:
    rates = (f"{float(f'{rate:.2g}'):,.0f}" for rate in (result.adds, result.look_ups))
    sizes = (f"{size:.1f}" if size < 100 else f"{size:.0f}" for size in (result.memory, result.disk))
    errors = (f"{rate:.2%}" if rate else "0" for rate in (result.false_positives, result.predicted))
    return "| " + " | ".join([f"`{result.name}`", f"{result.size:,}", *rates, *sizes, *errors]) + " |"


def draw(results: list[Result], path: Path) -> None:
    """Each filter at its largest size."""
    from matplotlib.figure import Figure

    shown = list({result.name: result for result in results}.values())
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    panels = {
        "Memory, bytes a URL": [result.memory for result in shown],
        "Disk, bytes a URL": [result.disk for result in shown],
        "Thousand adds a second": [result.adds / 1000 for result in shown],
        "Thousand look-ups a second": [result.look_ups / 1000 for result in shown],
    }
    names = [f"{result.name} ({result.size:,})" for result in shown]
    colours = ["#d9822b" if result.predicted else "#2b6c8f" for result in shown]
    for axes, (title, values) in zip(figure.subplots(1, len(panels), sharey=True), panels.items(), strict=True):
        labels = [f"{value:.1f}" if value < 10 else f"{value:,.0f}" for value in values]
        axes.bar_label(axes.barh(names, values, color=colours), labels, padding=3)
        axes.set_title(title, loc="left", fontsize=11)
        axes.set(xticks=[], xlim=(0, max(values) * 1.3), ylim=(len(shown) - 0.4, -0.6))
        axes.tick_params(length=0)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.suptitle("Seen filters, and how many URLs each held. Blue ones are exact; orange ones are lossy.")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=parse_count, nargs="+", default=[100_000, 10_000_000], metavar="URLS")
    parser.add_argument("--filters", choices=BUILT_IN, nargs="+", default=list(BUILT_IN), metavar="NAME")
    parser.add_argument("--chart", type=Path, default=ROOT / "docs/images/seen-filters.png")
    options = parser.parse_args()
    if any(size % 10_000 for size in options.sizes):
        parser.error("each size must be a multiple of 10,000")
    print("| `seen` | URLs | Adds/s | Look-ups/s | Memory, B/URL | Disk, B/URL | False positives | Predicted |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    results = []
    for name in options.filters:
        if name in SERVERS and not SERVERS[name].executable():
            print(f"{name} is left out: {SERVERS[name].program} is not installed", file=sys.stderr)
            continue
        for size in sorted({min(size, MOST_IN_A_SERVER) if name in SERVERS else size for size in options.sizes}):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                results.append(process.submit(measure, name, size).result())
            print(table_row(results[-1]), flush=True)
    if results:
        draw(results, options.chart)
        print(f"\n![Memory, disk and speed of each filter](images/{options.chart.name})")


if __name__ == "__main__":
    main()
