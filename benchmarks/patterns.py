"""What a user's pattern costs for a URL, against plain `re`, and what 5,000 URLs cost that a pattern is slow on.

It fails if an ordinary `scope.exclude` costs over twice as much as `re`, or the slow URLs over 200 deadlines.
"""

import re
import sys
import time
from collections.abc import Callable

from toecrawl.engine.patterns.deadline import LOOP_SECONDS
from toecrawl.engine.patterns.user_pattern import UserPattern, noting_timeouts

MAX_RATIO, MAX_DEADLINES = 2, 200
ORDINARY = [r"\.pdf$", r"[?&](sort|order)=", r"/page/\d+", r"/\d+/\d+/\d+/", r"/[^/]+/[^/]+/edit", r"(?i)/tags?/.*feed"]
URLS = [f"https://www.example.org/news/2026/council-approves-new-flood-defences-{n}.html" for n in range(5000)]


def seconds(tests: list[Callable[[str], object]]) -> float:
    started = time.thread_time()
    for url in URLS:
        any(test(url) for test in tests)
    return time.thread_time() - started


def main() -> int:
    plain = [re.compile(each).search for each in ORDINARY]
    ours = [UserPattern(each, "scope.exclude", "").test for each in ORDINARY]
    rounds = [(seconds(ours), seconds(plain)) for _ in range(7)]
    ratio = min(each[0] for each in rounds) / min(each[1] for each in rounds)
    with noting_timeouts():
        deadlines = seconds([UserPattern(r"/(\w|\w\w|-)+$", "scope.exclude", "").test]) / LOOP_SECONDS
    print(f"ordinary patterns: {ratio:.2f} times the cost of re; {len(URLS):,} slow URLs: {deadlines:.0f} deadlines")
    return int(ratio > MAX_RATIO or deadlines > MAX_DEADLINES)


if __name__ == "__main__":
    sys.exit(main())
