"""Times `toecrawl rank` on a generated graph in which a few pages get most of the links."""

import argparse
import random
import subprocess
import sys
import time

from measuring import PeakMemory, scratch_folder

from toecrawl import CrawlOrder, open_crawl
from toecrawl.processors.postprocess.focus.graph_file import GRAPH, graph_record

LINKS_A_PAGE, HOSTS = 50, 2000


def url(number: int) -> str:
    return f"https://site{number % HOSTS}.example/{number}.html"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--links", type=float, default=1e7, help="default: 1e7")
    parser.add_argument("--known", type=int, default=10, help="pages linked to, for each one fetched (default: 10)")
    options = parser.parse_args()
    pages, chance = int(options.links) // LINKS_A_PAGE, random.Random(0)
    with scratch_folder() as folder:
        open_crawl(CrawlOrder(seeds=[url(0)], contact="benchmark"), folder).close()
        (folder / GRAPH).parent.mkdir()
        with (folder / GRAPH).open("wb") as file:
            for page in range(pages):
                targets: set[int] = set()
                while len(targets) < LINKS_A_PAGE:
                    targets |= {int(pages * options.known * chance.random() ** 3)} - {page}
                file.write(graph_record(url(page), map(url, targets)))
        started = time.monotonic()
        command = subprocess.Popen(
            [sys.executable, "-m", "toecrawl", "rank", folder], stdout=subprocess.PIPE, text=True
        )
        with PeakMemory(command.pid) as peak:
            print(command.communicate()[0].partition("\n")[0])
        print(f"{time.monotonic() - started:.1f} s, peak memory {peak.megabytes:.0f} MB")
        sys.exit(command.returncode)


if __name__ == "__main__":
    main()
