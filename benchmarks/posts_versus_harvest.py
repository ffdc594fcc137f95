"""The processor time that `posts` and Harvest take over the same saved pages, parsing included. Nothing is fetched.

python3 -m venv /tmp/harvest && /tmp/harvest/bin/pip install harvest-webforum
python benchmarks/posts_versus_harvest.py /tmp/harvest/bin/python PAGES
"""

import argparse
import gzip
import json
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

TARGET = 10
URL = "https://forum.example/thread"


def read_page(path: Path) -> str:
    """UTF-8 HTML, or JSON with an `html` key as in Harvest's corpus; either may be gzipped."""
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return str(json.loads(data)["html"]) if ".json" in path.suffixes else data.decode(errors="replace")


def refuse_the_network(event: str, _: object) -> None:
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        raise SystemExit(f"stopped: {event} was called")


def counter_of(program: str) -> Callable[[str], int]:
    if program == "harvest":
        from harvest import extract_data

        return lambda html: len(extract_data(html, URL)["posts"])
    from toecrawl.engine.web.dom import parse_page
    from toecrawl.processors.extract.posts import find_posts

    return lambda html: len(find_posts(parse_page(html.encode(errors="replace"), URL)[0], URL, datetime.now(UTC)))


def measure(program: str, paths: list[Path]) -> list[tuple[float, int | None]]:
    """For each page, seconds and the number of posts, which is None if the program raised."""
    sys.addaudithook(refuse_the_network)
    count = counter_of(program)
    results: list[tuple[float, int | None]] = []
    # The first run loads what is loaded lazily, and is not counted.
    for html in map(read_page, [paths[0], *paths]):
        started = time.process_time()
        try:
            posts = count(html)
        except Exception:
            posts = None
        results.append((time.process_time() - started, posts))
    return results[1:]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("python", help="an interpreter that has harvest-webforum")
    parser.add_argument("pages", type=Path, help="a folder of .html or .json files, gzipped or not")
    parser.add_argument("--limit", type=int, help="take only the first pages")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    args = parser.parse_args()
    paths = [path for path in sorted(args.pages.glob("*")) if {".html", ".json"} & set(path.suffixes)][: args.limit]
    if not paths:
        parser.error(f"there are no pages in {args.pages}")
    if args.measure:
        print(json.dumps(measure(args.measure, paths)))
        return 0
    runs = {}
    for program, python in (("posts", sys.executable), ("harvest", args.python)):
        command = [python, __file__, *sys.argv[1:], "--measure", program]
        runs[program] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])
    shared = [n for n in range(len(paths)) if all(run[n][1] is not None for run in runs.values())]
    if not shared:
        sys.exit("there is no page that both programs could read")
    seconds = {program: sum(run[n][0] for n in shared) for program, run in runs.items()}
    for program, run in runs.items():
        posts, failures = sum(run[n][1] for n in shared), sum(count is None for _, count in run)
        print(f"{program:8} {seconds[program] / len(shared) * 1000:7.1f} ms a page, {posts} posts, {failures} failures")
    ratio = seconds["harvest"] / seconds["posts"]
    print(f"posts is {ratio:.1f} times as fast on the {len(shared)} pages that both read (target: {TARGET})")
    return int(ratio < TARGET)


if __name__ == "__main__":
    sys.exit(main())
