"""Times `article` and trafilatura on the same saved pages. It fails if `article` takes over 1.5 times as long."""

import argparse
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import trafilatura

from toecrawl.engine.web.dom import parse_page
from toecrawl.jobs.output.saved_pages import read_pages
from toecrawl.processors.extract.article import find_article

MAX_RATIO = 1.5


def article(page: str) -> object:
    return find_article(parse_page(page.encode(), "")[0], "", datetime.now(UTC))


def trafilatura_text(page: str) -> object:
    return trafilatura.extract(page, include_comments=False)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER", help="of .html or .html.gz files")
    pages = [curi.text for _, curi in read_pages(parser.parse_args().folders, parser.error) if curi.is_html]
    if not pages:
        parser.error("there are no HTML pages")

    seconds = dict.fromkeys((article, trafilatura_text), 0.0)
    for extract in seconds:
        extract(pages[0])  # loads what is loaded on first use
    for page in pages:
        for extract in seconds:
            started = time.process_time()
            extract(page)
            seconds[extract] += time.process_time() - started
    print(f"{len(pages):,} pages; processor time a page, parsing included")
    for name, total in zip(("article", f"trafilatura {trafilatura.__version__}"), seconds.values(), strict=True):
        print(f"  {name:20}{total / len(pages) * 1000:8.1f} ms")
    ratio = seconds[article] / seconds[trafilatura_text]
    print(f"  ratio {ratio:.2f}; at most {MAX_RATIO} is wanted")
    return ratio > MAX_RATIO


if __name__ == "__main__":
    sys.exit(main())
