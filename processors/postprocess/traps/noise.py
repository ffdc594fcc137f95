"""Takes out of a page's text what differs from one visit to the next: the time, counters and tokens."""

import re

from toecrawl.processors.postprocess.counter_words import Feature, counter_pattern

_MOMENT = re.compile(
    r"\d(?<!\d\d)(?:\d?:\d\d:\d\d(?:[.,]\d+)?|\d{9}(?:\d{3}|\d{6}|\d{9}|\.\d+)?\b|\d*+\.\d++ ?(?:s|sec\w*)\b"
    r"|[\d.]{0,12}+ ?(?:[mµ]s|msec|millisec\w*)\b)"
)
_CLOCK = re.compile(r"\d\d?:\d\d")
_NONCE = re.compile(
    r"\b(?=[a-z\d]{8})(?:[0-9a-f]{8}(?:[0-9a-f]{4,}|(?:-[0-9a-f]{4}){4}[0-9a-f]{8})|(?![a-z]++\b)[a-z\d]{16,64})\b",
    re.ASCII,
)

# A bare number or code may be all that a page has to say, so these go only where a word nearby tells what they are.
_COUNTED = re.compile(counter_pattern(Feature.TRAPS))
_NAMES_A_TOKEN = re.compile(
    r"token|nonce|[cx]srf|formhash|\b(?:session|request|trace|ray|visitor|ref(?:erence)?(?= ?[#:]))(?:[-_ ]?id)?\b"
)
_NUMBER = re.compile(r"\d[\d,.]*+(?:st|nd|rd|th)?")
_TOKEN = re.compile(r"(?<![\w+/-])(?![a-z]{1,15}(?![\w+/-]))[\w+/-]{6,}+=*+", re.ASCII)
_GAP = re.compile(r"\s{2,}")
_NUMBER_REACH = 16
_TOKEN_REACH = 16


def _counts(text: str) -> list[tuple[int, int]]:
    """The numbers next to a word such as `visitors`."""
    spans = []
    for word in _COUNTED.finditer(text):
        start = max(0, word.start() - 2 * _NUMBER_REACH)
        before = [*_NUMBER.finditer(text, start, word.start())][-1:]
        after = _NUMBER.search(text, word.end(), word.end() + 2 * _NUMBER_REACH)
        near = [(after.start() - word.end(), after)] if after else []
        near += [(word.start() - each.end(), each) for each in before]
        near = [(gap + _NUMBER_REACH * _is_apart(text, word, each), each) for gap, each in near if gap <= _NUMBER_REACH]
        spans += [min(near, key=lambda each: each[0])[1].span()] if near else []
    return spans


def _is_apart(text: str, word: re.Match[str], number: re.Match[str]) -> bool:
    return "\n" in text[min(word.end(), number.end()) : max(word.start(), number.start())]


def _tokens(text: str) -> list[tuple[int, int]]:
    found = ((word, _TOKEN.search(text, word.end(), word.end() + 300)) for word in _NAMES_A_TOKEN.finditer(text))
    return [token.span() for word, token in found if token and token.start() - word.end() <= _TOKEN_REACH]


def without_noise(text: str) -> str:
    """The text in lower case, without times, counters and tokens. `text` has a line for each run of text."""
    text = _GAP.sub("\n", _MOMENT.sub("", _NONCE.sub("", text.lower())))
    if len(_CLOCK.findall(text)) == 1:
        text = _CLOCK.sub("", text)
    kept, position = [], 0
    for start, end in sorted(_counts(text) + _tokens(text)):
        kept.append(text[position:start])
        position = max(position, end)
    return "".join([*kept, text[position:]])
