"""Recognises a post that has no id on its page: by thread, author, date and likeness of text."""

import re
from collections import defaultdict
from collections.abc import MutableMapping
from itertools import pairwise
from typing import Any, NamedTuple

import xxhash

from toecrawl.engine.util.pacing import paced
from toecrawl.processors.extract.posts.finding import Post, Sighting
from toecrawl.processors.extract.posts.identity import digest

SKETCH_SIZE = 24
MAX_REMEMBERED = 500
"""How many posts of one author in one thread are remembered. An older one keeps its id until it is edited."""
MAX_COMPARISONS = 20_000
"""The limit for one page. Beyond it, only a post that is unchanged is recognised."""

_TOKEN = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")


class _KnownPost(NamedTuple):
    id: str
    date: str
    """Empty if it was missing or reckoned from the time of the visit."""
    position: str
    page: str
    sketch: list[int]


def sketch_of(text: str) -> list[int]:
    """A MinHash sketch of a text: the smallest hashes of its words and pairs of words."""
    words = _TOKEN.findall(text[:5000].lower()) or [text[:100]]
    features = {*words, *map(" ".join, pairwise(words))}
    return sorted(xxhash.xxh32_intdigest(feature.encode(errors="replace")) for feature in features)[:SKETCH_SIZE]


def likeness(one: list[int], other: list[int]) -> float:
    """An estimate of the share of the shorter text that the longer has, so that an addition changes little."""
    limit = min((sketch[-1] for sketch in (one, other) if len(sketch) == SKETCH_SIZE), default=1 << 32)
    sample, other_sample = ({value for value in sketch if value <= limit} for sketch in (one, other))
    return len(sample & other_sample) / max(min(len(sample), len(other_sample)), 1)


async def recognise(
    sightings: list[tuple[Sighting, list[int]]], page_url: str, state: MutableMapping[str, Any]
) -> None:
    """Give each post the id that it had when first seen, and remember it as it is now. Each comes with its sketch."""
    page = digest(page_url)
    by_author: dict[str, list[tuple[Post, _KnownPost]]] = defaultdict(list)
    former_keys: dict[str, str] = {}
    async for sighting, sketch in paced(sightings):
        if sighting.thread is not None:
            post = sighting.post
            date = post.date if post.date and sighting.is_date_fixed else ""
            known = _KnownPost(post.id, date, sighting.position, page, sketch)
            key = f"by:{digest(sighting.thread, post.author)}"
            by_author[key].append((post, known))
            if sighting.former_thread not in (None, sighting.thread):
                former_keys[key] = f"by:{digest(sighting.former_thread, post.author)}"
    budget = MAX_COMPARISONS
    async for key, own in paced(by_author.items()):
        stored = state.get(key, [])
        rows = state.get(former_keys[key], []) if key in former_keys and not stored else stored
        before, seen = [_KnownPost(*row) for row in rows], [known for _, known in own]
        budget -= len(seen) * len(before)
        pairs = await _pair(seen, before, is_thorough=budget >= 0) if before else {}
        for index, earlier in pairs.items():
            own[index][0].id = earlier.id
            seen[index] = seen[index]._replace(id=earlier.id)
        ids = {one.id for one in seen}
        after = [*(one for one in before if one.id not in ids), *seen][-MAX_REMEMBERED:]
        if not stored or sorted(after) != sorted(before):
            state[key] = [tuple(one) for one in after]


async def _pair(seen: list[_KnownPost], before: list[_KnownPost], *, is_thorough: bool) -> dict[int, _KnownPost]:
    """Pair the posts seen now, by index, with earlier ones: one to one, the surest first."""
    if is_thorough:
        rated = [(_sureness(new, old), n, old) async for n, new in paced(enumerate(seen)) for old in before]
    else:
        same = {(old.date, *old.sketch): old for old in before}
        rated = [(1.0, n, old) async for n, new in paced(enumerate(seen)) if (old := same.get((new.date, *new.sketch)))]
    pairs: dict[int, _KnownPost] = {}
    used = set()
    for _, index, old in sorted((one for one in rated if one[0] > 0), key=lambda one: -one[0]):
        if index not in pairs and old.id not in used:
            pairs[index] = old
            used.add(old.id)
    return pairs


def _sureness(new: _KnownPost, old: _KnownPost) -> float:
    """How sure it is that two sightings are of one post. Zero if they are two posts."""
    is_in_place = new.page == old.page and new.position == old.position
    if new.date and old.date and new.date != old.date:
        # Some forums show the date of the last edit.
        return 0.5 if is_in_place and new.position and likeness(new.sketch, old.sketch) >= 0.6 else 0
    alike, is_unchanged = likeness(new.sketch, old.sketch), new.sketch == old.sketch
    is_same_minute = "T" in new.date and new.date == old.date
    # Two posts of one minute can fall either side of a page break, so the time alone is not enough.
    may_be_its_number = bool(new.position) and old.position in (new.position, "")
    is_rewritten = is_same_minute and (is_in_place or may_be_its_number)
    # A few words, such as "thanks", are in many a longer post.
    is_telling = min(len(new.sketch), len(old.sketch)) > 5 or is_same_minute
    needed = 0.8 if new.position != old.position else 0.4 if is_same_minute else 0.6
    if is_unchanged or is_rewritten or (is_telling and alike >= needed):
        return 1 + alike + 2 * is_unchanged + is_same_minute + is_in_place / 2
    # Its author's post under the same number, wholly rewritten. A comment keeps its number on whichever page.
    is_numbered_alike = new.position == old.position and (is_in_place or new.position.startswith("c"))
    return 0.25 if new.position and is_numbered_alike else 0
