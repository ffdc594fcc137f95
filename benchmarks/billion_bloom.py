"""Fills a Bloom filter that is made for a billion URLs at 1%, saves it, loads it again and checks it.

It needs 1.3 GB of memory, and 1.2 GB of disk in the temporary folder. The exit status is 1 if a check fails.
"""

import argparse
import math
import resource
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from toecrawl.frontier.seen.filter import SeenBatch, SeenContext
from toecrawl.frontier.seen.filters.bits import hashed
from toecrawl.frontier.seen.filters.bloom import BloomSeen
from toecrawl.frontier.seen.sizing import parse_count, predicted_error

MOST_MEMORY = 1.3e9
URLS_A_SITE = 10_000
PATHS = [f".example.org/articles/{number}.html" for number in range(URLS_A_SITE)]


def sites(name: str, urls: int, step: int = 1) -> Iterator[list[str]]:
    for number in range(0, urls // URLS_A_SITE, step):
        start = f"https://{name}{number}"
        yield [start + path for path in PATHS]


def is_as_predicted(found: float, predicted: float) -> bool:
    """Within four standard deviations of a count of rare events."""
    return abs(found - predicted) <= 4 * math.sqrt(predicted) + 1


def check_strangers(seen: BloomSeen, urls: int, strangers: int) -> bool:
    """Far below capacity, false positives are too rare to count. Near misses follow the same law, and are not."""
    bits, hashes = seen.shape()
    counts, false_positives = np.zeros(hashes + 1, int), 0
    for keys in sites("stranger", strangers):
        false_positives += sum(seen.contains(keys))
        hits = np.concatenate(list(seen.array.hits(hashed(keys))))
        counts += np.bincount(np.count_nonzero(hits, axis=1), minlength=hashes + 1)
    expected = strangers * predicted_error(bits, hashes, urls)
    print(f"false positives among {strangers:,} new URLs: {false_positives:,}, predicted {expected:,.2f}")
    holds, share = is_as_predicted(false_positives, expected), -math.expm1(-hashes * urls / bits)
    print(f"bits set: {seen.array.ones / bits:.4%}, predicted {share:.4%}")
    for hit, count in enumerate(counts.tolist()):
        expected = strangers * math.comb(hashes, hit) * share**hit * (1 - share) ** (hashes - hit)
        print(f"new URLs that find {hit} of their {hashes} bits set: {count:,}, predicted {expected:,.1f}")
        holds &= is_as_predicted(count, expected)
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=parse_count, default=100_000_000, help="how many to add; up to 1e9")
    urls = max(1, parser.parse_args().urls // URLS_A_SITE) * URLS_A_SITE
    seen = BloomSeen(capacity=1e9, error_rate=0.01)
    with tempfile.TemporaryDirectory() as folder:
        context = SeenContext(Path(folder), "benchmark", "benchmark", 1)
        seen.open(context)
        for position, keys in enumerate(sites("www", urls), 1):
            seen.add(SeenBatch(position, keys))
            if position % 1000 == 0:
                print(f"added {position * URLS_A_SITE:,}", file=sys.stderr)
        seen.save()
        seen.close()
        file_size = sum(path.stat().st_size for path in context.folder.iterdir())
        seen = BloomSeen(capacity=1e9, error_rate=0.01)
        seen.open(context)
    print("{:,} URLs in {:,} bits with {} hashes".format(urls, *seen.shape()))
    answers = [(len(keys), sum(seen.contains(keys))) for keys in sites("www", urls, step=100)]
    asked, found = map(sum, zip(*answers, strict=True))
    print(f"added URLs found after loading: {found:,} of {asked:,}")
    errs_as_predicted = check_strangers(seen, urls, min(urls, 5_000_000))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"file: {file_size / 1e9:.3f} GB; peak memory of the process: {peak / 1e9:.3f} GB")
    holds = found == asked and errs_as_predicted and peak < MOST_MEMORY
    print("holds" if holds else "FAILS")
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
