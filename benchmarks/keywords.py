"""The CPU time of matching posts against 10 terms and against 10,000. It fails if the ratio is over 1.5."""

import argparse
import random
import string
import sys
import time

from toecrawl.processors.postprocess.keywords.expressions import parse_term
from toecrawl.processors.postprocess.keywords.matcher import Matcher

MAX_RATIO = 1.5
FEW, MANY = 10, 10_000
ROUNDS = 5
HAN = [chr(code) for code in range(0x4E00, 0x4E00 + 3000)]


def word(rng: random.Random, is_chinese: bool, length: int) -> str:
    return "".join(rng.choices(HAN, k=length) if is_chinese else rng.choices(string.ascii_lowercase, k=2 * length))


def post(rng: random.Random, mentioned: list[str]) -> str:
    """Half are Chinese, and one in a hundred has a term."""
    is_chinese = rng.random() < 0.5
    words = [word(rng, is_chinese, rng.randint(1, 3)) for _ in range(rng.randint(10, 80))]
    return ("" if is_chinese else " ").join(words) + (f" {rng.choice(mentioned)}" if rng.random() < 0.01 else "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=20_000)
    rng = random.Random(1)
    terms = [word(rng, number % 2 == 0, rng.randint(4, 6)) for number in range(MANY)]
    posts = [post(rng, terms[:FEW]) for _ in range(parser.parse_args().posts)]
    matchers, best = {}, dict.fromkeys((FEW, MANY), float("inf"))
    for count in best:
        started = time.process_time()
        matchers[count] = Matcher(map(parse_term, terms[:count]))
        print(f"{count:>6,} terms: ready in {time.process_time() - started:.2f} s")
    matches = {}
    for _ in range(ROUNDS):
        for count, matcher in matchers.items():
            started = time.process_time()
            matches[count] = sum(bool(matcher.find(text)) for text in posts)
            best[count] = min(best[count], time.process_time() - started)
    for count, seconds in best.items():
        print(f"{count:>6,} terms: {seconds / len(posts) * 1e6:.1f} µs a post, {matches[count]} posts match")
    ratio = best[MANY] / best[FEW]
    print(f"ratio: {ratio:.2f}")
    return int(ratio > MAX_RATIO)


if __name__ == "__main__":
    sys.exit(main())
