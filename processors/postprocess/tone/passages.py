"""The sentences around a mention, on which its tone is judged."""

import re

MAX_PASSAGES = 3
_SENTENCES_BEFORE, _SENTENCES_AFTER = 1, 2
# The model reads 128 tokens, which is about 480 bytes of UTF-8 in English and in Chinese alike.
_BYTES_BEFORE, _BYTES_AFTER = 180, 300
_SENTENCE_END = re.compile(r"(?:[。！？\n]|[.!?]+(?=\s))[\s。！？]*")


def _before(text: str, start: int) -> str:
    near = text[max(start - _BYTES_BEFORE, 0) : start].encode(errors="replace")[-_BYTES_BEFORE:].decode(errors="ignore")
    starts = [0, *(end.end() for end in _SENTENCE_END.finditer(near))]
    return near[starts[-1 - _SENTENCES_BEFORE :][0] :]


def _after(text: str, end: int) -> str:
    near = text[end : end + _BYTES_AFTER].encode(errors="replace")[:_BYTES_AFTER].decode(errors="ignore")
    ends = [*(found.end() for found in _SENTENCE_END.finditer(near)), len(near)]
    return near[: ends[: 1 + _SENTENCES_AFTER][-1]]


def passages_around(text: str, spans: list[tuple[int, int]]) -> list[str]:
    """A passage for each of the first few mentions that an earlier passage does not hold."""
    passages: list[str] = []
    reached = 0
    for start, end in sorted(spans) or [(0, 0)]:
        if start < reached:
            continue
        end = min(end, start + _BYTES_AFTER)
        after = _after(text, end)
        passages.append(" ".join((_before(text, start) + text[start:end] + after).split()))
        reached = end + len(after)
        if len(passages) == MAX_PASSAGES:
            break
    return passages
