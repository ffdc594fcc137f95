"""Fills `seen: leveldb` with 10 and with 100 million URLs, then times both on one new link to nine known."""

import argparse
import contextlib
import random
import shutil
import statistics
import time
from collections.abc import Iterable
from pathlib import Path

from measuring import PeakMemory, folder_bytes, scratch_folder

from toecrawl.engine.storage.store import Changes, Table
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.frontier.queues.rows import Row
from toecrawl.frontier.seen.included import AlreadyIncluded

HOSTS, LINKS_A_PAGE, LINKS_A_COMMIT = 2000, 50, 20_000
ROUNDS, LINKS_A_ROUND = 5, 500_000
COUNT = Table.META.key("benchmark")


def link(number: int) -> Row:
    page = number // LINKS_A_PAGE
    site = f"https://bbs.site{page % HOSTS}.com/"
    # Scrambled, since a crawl does not find a site's threads in order.
    return Row(f"{site}thread-{number * 2654435761 % 2**32}-1-1.html", "LL", f"{site}forum-2-{page}.html", site)


class Seen:
    def __init__(self, folder: Path) -> None:
        self._store = LevelStore(folder)
        self._included = AlreadyIncluded(self._store, 1)
        self.count = int(self._store.get(COUNT) or 0)

    def commit(self, links: Iterable[Row]) -> None:
        changes: Changes = {}
        included = self._included
        self.count += sum(row.url not in included.recent and included.add(row, changes) for row in links)
        self._store.write(changes | {COUNT: b"%d" % self.count})

    def fill(self, size: int) -> None:
        while self.count < size:
            self.commit(map(link, range(self.count, min(size, self.count + LINKS_A_COMMIT))))
            if self.count % 5_000_000 == 0:
                print(f"  {self.count:,}", flush=True)

    def links_a_second(self, chance: random.Random) -> float:
        """The known links are drawn evenly from all, so no cache helps."""
        seconds = 0.0
        for _ in range(LINKS_A_ROUND // LINKS_A_COMMIT):
            before, new = self.count, LINKS_A_COMMIT // 10
            numbers = [*range(before, before + new), *(chance.randrange(before) for _ in range(9 * new))]
            links, started = [link(number) for number in numbers], time.perf_counter()
            self.commit(links)
            seconds += time.perf_counter() - started
            assert self.count == before + new, "a known link was taken for new, or a new one for known"
        return LINKS_A_ROUND / seconds

    def close(self) -> None:
        self._store.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=float, default=1e8, help="the larger size (default: 1e8)")
    parser.add_argument("--dir", type=Path, help="keep the databases here, so that another run need not fill them")
    options = parser.parse_args()
    sizes = int(options.urls) // 10, int(options.urls)

    with scratch_folder() as scratch, PeakMemory() as peak:
        folders = [(options.dir or scratch) / str(size) for size in sizes]
        for size, folder in zip(sizes, folders, strict=True):
            if folders[0].exists() and not folder.exists():
                shutil.copytree(folders[0], folder)
            folder.mkdir(parents=True, exist_ok=True)
            with contextlib.closing(Seen(folder)) as seen:
                seen.fill(size)
        medians = []
        for size, folder in zip(sizes, folders, strict=True):
            with contextlib.closing(Seen(folder)) as seen:
                chance = random.Random(seen.count)
                medians.append(statistics.median(seen.links_a_second(chance) for _ in range(ROUNDS)))
            print(f"{size:,} URLs: {medians[-1]:,.0f} links/s, {folder_bytes(folder) / seen.count:.0f} B a URL on disk")
    print(f"ratio {medians[1] / medians[0]:.2f}; peak memory {peak.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
