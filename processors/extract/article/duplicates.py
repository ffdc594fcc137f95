"""Which pages repeat another's text, exactly or nearly. All that is known of earlier pages is in the state, on disk.

The first page with a text is its original. Near copies are found by MinHash, with bands as keys."""

import re
import struct
from collections.abc import Iterator, MutableMapping
from heapq import nsmallest
from typing import Any, Literal, NamedTuple

import xxhash

from toecrawl.processors.extract.text.facts import fingerprint

_TOKEN = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_SHINGLE = 3
_SKETCH_SIZE = 192
_BANDS, _BAND_SIZE = 12, 4
_MIN_SHINGLES = 50
_MAX_CHARACTERS = 1 << 20
_NEAR, _NEAR_UNDER_ANOTHER_TITLE = 0.8, 0.9
_SUBJECT_CHARACTERS = 50_000
_KEPT_COPIES = 8


class Signature(NamedTuple):
    """What texts are compared by."""

    fingerprint: str
    title: str
    sketch: bytes
    """The smallest hashes of its runs of words. Empty if it is too short or too long to have near copies."""
    noindex: bool


class Verdict(NamedTuple):
    duplicate: Literal["exact", "near"] | None = None
    duplicate_of: str | None = None


def signature_of(title: str | None, text: str, noindex: bool) -> Signature:
    words = _words(text) if len(text) <= _MAX_CHARACTERS else []
    shingles = map(" ".join, zip(*(words[start:] for start in range(_SHINGLE)), strict=False))
    hashes = nsmallest(_SKETCH_SIZE, {xxhash.xxh32_intdigest(shingle.encode(errors="replace")) for shingle in shingles})
    sketch = struct.pack(f"<{len(hashes)}I", *hashes) if len(hashes) >= _MIN_SHINGLES else b""
    return Signature(fingerprint(text), (title or "")[:300], sketch, noindex)


def _words(text: str) -> list[str]:
    return _TOKEN.findall(text.casefold())


def _hashes(signature: Signature) -> tuple[int, ...]:
    return struct.unpack(f"<{len(signature.sketch) // 4}I", signature.sketch)


def _keys(signature: Signature) -> list[str]:
    """The keys under which an original is found: its exact text, and the bands of its sketch."""
    bands: list[list[int]] = [[] for _ in range(_BANDS)]
    for value in _hashes(signature):
        bands[value % _BANDS].append(value)
    names = (xxhash.xxh3_64_hexdigest(repr(band[:_BAND_SIZE]).encode()) for band in bands if band)
    return [f"text:{signature.fingerprint}", *(f"band:{name}" for name in names)]


def _likeness(one: Signature, other: Signature) -> float:
    """An estimate of the share of their runs of words that two texts have in common."""
    first, second = set(_hashes(one)), set(_hashes(other))
    sample = sorted(first | second)[:_SKETCH_SIZE]
    return sum(value in first and value in second for value in sample) / max(len(sample), 1)


def _is_near(page: Signature, text: str, original: Signature) -> bool:
    likeness = _likeness(page, original)
    if likeness < _NEAR:
        return False
    own, others = set(_words(page.title)), set(_words(original.title))
    if own <= others or others <= own:
        return True
    # One template filled in for two subjects, such as two models, names each in its title and in its text.
    words = set(_words(text[:_SUBJECT_CHARACTERS]))
    has_its_own_subject = bool((own - others) & words) and not (others - own) <= words
    return likeness >= _NEAR_UNDER_ANOTHER_TITLE and not has_its_own_subject


class Originals:
    """The index of texts, in a processor's state.

    `original:URL` is a signature, and `copies:URL` a few of the URLs that repeat it. `copy:URL` is the URL that it
    repeats and the time of its fetch. `orphan:URL` is that time, for a copy that has lost its original.
    """

    def __init__(self, state: MutableMapping[str, Any]) -> None:
        self._state = state

    def judge(self, url: str, page: Signature, text: str, fetched: str) -> Verdict:
        """Say whether the page repeats another, and remember it as it is now."""
        self._state.pop(f"orphan:{url}", None)
        before = self._signature(url)
        if before and before.fingerprint != page.fingerprint:
            self.forget(url)
        is_unchanged = before is not None and before.fingerprint == page.fingerprint
        verdict = Verdict() if is_unchanged else self._compare(page, text)
        if verdict.duplicate_of:
            self._state[f"copy:{url}"] = [verdict.duplicate_of, fetched]
            copies = self._state.get(f"copies:{verdict.duplicate_of}", [])
            if url not in copies and len(copies) < _KEPT_COPIES:
                self._state[f"copies:{verdict.duplicate_of}"] = [*copies, url]
        elif before != page or self._state.get(f"text:{page.fingerprint}") is None:
            self._state.pop(f"copy:{url}", None)
            self._state[f"original:{url}"] = list(page)
            self._state.update(dict.fromkeys(_keys(page), url))
        return verdict

    def forget(self, url: str) -> None:
        """The page no longer has the text that it had, so its copies must be judged again."""
        self._state.pop(f"copy:{url}", None)
        self._state.pop(f"orphan:{url}", None)
        before = self._signature(url)
        if before is None:
            return
        del self._state[f"original:{url}"]
        for key in _keys(before):
            if self._state.get(key) == url:
                del self._state[key]
        for copy in self._state.pop(f"copies:{url}", []):
            original, fetched = self._state.get(f"copy:{copy}", ("", ""))
            if original == url:
                self._state[f"orphan:{copy}"] = fetched

    def _signature(self, url: str) -> Signature | None:
        stored = self._state.get(f"original:{url}")
        return Signature(*stored) if stored else None

    def _compare(self, page: Signature, text: str) -> Verdict:
        for url, original in self._candidates(page):
            if original.noindex and not page.noindex:  # whoever leaves out both kinds would lose the text
                continue
            if original.fingerprint == page.fingerprint:
                return Verdict("exact", url)
            if _is_near(page, text, original):
                return Verdict("near", url)
        return Verdict()

    def _candidates(self, page: Signature) -> Iterator[tuple[str, Signature]]:
        for url in dict.fromkeys(filter(None, map(self._state.get, _keys(page)))):
            if original := self._signature(url):
                yield url, original
