"""Authors and dates against the labels of Harvest's corpus, WEB-FORUM-52."""

import gzip
import json
import re
from collections import Counter
from datetime import UTC, datetime
from urllib.parse import urljoin

from support.data import shared_data
from toecrawl.engine.web.dom import parse_page
from toecrawl.processors.extract.posts import find_posts

NOW = datetime(2020, 7, 1, tzinfo=UTC)  # About when the pages were saved.
MONTHS = "jan f[eé] m[aä]r a[pv]r ma[iy] jui?n jui?l a[uo] sep o[ck]t nov d[eé][cz]".split()  # noqa: SIM905


def label(post, name):
    return (post.get(name) or {}).get("surface_form") or ""


def likeness(one, other):
    one, other = (Counter(re.findall(r"\w+", text)) for text in (one, other))
    return 2 * (one & other).total() / (one.total() + other.total() or 1)


def pairs():
    for path in sorted(shared_data("forums-harvest").glob("*.json.gz")):
        page = json.loads(gzip.decompress(path.read_bytes()))
        dom = parse_page(page["html"].encode(errors="replace"), page["url"])[0]
        base, free = urljoin(page["url"], "".join(dom.xpath("head/base/@href"))), page["gold_standard_annotation"]
        for post in find_posts(dom, page["url"], NOW):
            rated = [likeness(post.text, label(gold, "post_text")) for gold in free]
            if max(rated, default=0) >= 0.8:
                yield post, free.pop(rated.index(max(rated))), base


def is_same_day(iso, written):
    """Without our own reader of dates: the label must have the day, the month and any year that it gives."""
    year, month, day = (int(part) for part in f"{iso}-0"[:10].split("-")[:3])
    numbers = [int(number) for number in re.findall(r"\d+", re.sub(r"\d+[:h]\d\d(:\d\d)?", "", written))]
    has_month = month in numbers or re.search(rf"\b{MONTHS[month - 1]}", written, re.I)
    days = [number for number in numbers if number < 32]
    return bool(has_month) and (day in days or not days) and all(number == year for number in numbers if number > 999)


def test_nine_in_ten_authors_and_dates_are_right():
    found = list(pairs())
    authors = [
        label(gold, "user") == post.author or urljoin(base, label(gold, "user")) == post.author_url
        for post, gold, base in found
    ]
    dates = [bool(post.date) and is_same_day(post.date, label(gold, "datetime")) for post, gold, _ in found]
    print(f"of {len(found)} posts, {sum(authors)} authors and {sum(dates)} dates are right")
    assert len(found) > 180
    assert sum(authors) >= 0.9 * len(found)
    assert sum(dates) >= 0.9 * len(found)
