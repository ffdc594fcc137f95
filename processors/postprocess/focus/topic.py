"""A topic: weighted terms, and how strongly a text speaks of them, from 0 to 1."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from urllib.parse import unquote

from toecrawl.engine.web.urls import split_url
from toecrawl.processors.postprocess.focus.words import COMMON, is_character, plain_words, words

Phrase = tuple[str, ...]

_PART_OF_A_PHRASE = 0.2
_ONE_MENTION = 0.8
_WORDS_TO_A_MENTION = 120
"""In a long text, a term that is this frequent gives half of what it can."""
_SHORTEST_GLUED = 5
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)")


def _forms(term: str) -> Iterator[tuple[Phrase, float]]:
    """The ways in which a text may mention the term, each with the share of a mention that it is."""
    phrase, plain = tuple(words(term)), plain_words(term)
    yield phrase, 1
    if any(map(is_character, phrase)):
        yield from ((pair, _PART_OF_A_PHRASE) for pair in pairwise(phrase) if len(phrase) > 3)
    elif len(phrase) > 1:
        yield from (((word,), _PART_OF_A_PHRASE) for word in phrase if word not in COMMON)
        yield tuple(words("".join(plain))), 1
        initials = tuple(words("".join(word[0] for word in plain)))
        if len(plain) > 2 and initials[0] not in COMMON:
            yield initials, 1


class Topic:
    def __init__(self, terms: Mapping[str, float]) -> None:
        heaviest = max((weight for weight in terms.values() if weight > 0), default=1)
        self._weights = [max(-1, weight / heaviest) for weight in terms.values()]
        self._by_first_word: defaultdict[str, list[tuple[list[str], int, float]]] = defaultdict(list)
        self._glued: dict[str, int] = {}
        for index, term in enumerate(terms):
            for phrase, share in dict(reversed(list(_forms(term)))).items():
                if phrase and (share == 1 or self._weights[index] > 0):
                    self._by_first_word[phrase[0]].append((list(phrase), index, share))
                    if share == 1 and len(phrase) == 1 and len(phrase[0]) >= _SHORTEST_GLUED:
                        self._glued[phrase[0]] = index
        self._glued_pattern = re.compile("|".join(map(re.escape, self._glued)) or "(?!)")

    def _mentions(self, text: list[str]) -> Counter[tuple[int, float]]:
        found: Counter[tuple[int, float]] = Counter()
        forms = self._by_first_word
        for position in [position for position, word in enumerate(text) if word in forms]:
            for phrase, index, share in forms[text[position]]:
                if text[position : position + len(phrase)] == phrase:
                    found[index, share] += 1
        return found

    def _combined(self, strengths: Mapping[int, float]) -> float:
        """One score from the terms' strengths. Each is evidence of its own, so two terms say more than one."""
        chances = [self._weights[index] * strength for index, strength in strengths.items()]
        in_favour = 1 - math.prod(1 - chance for chance in chances if chance > 0)
        return in_favour * math.prod(1 + chance for chance in chances if chance < 0)

    def _of_few_words(self, mentions: Counter[tuple[int, float]]) -> float:
        return self._combined({index: _ONE_MENTION * share for index, share in sorted(mentions)}) if mentions else 0

    def of_a_label(self, text: str) -> float:
        """The score of a title or an anchor, where one mention is enough."""
        return self._of_few_words(self._mentions(words(text)))

    def of_a_url(self, url: str) -> float:
        """The score of a URL, where words are often run together."""
        target = unquote(split_url(url)[1][:300])
        mentions = self._mentions(words(_CAMEL_CASE.sub(" ", target)))
        mentions.update((self._glued[stem], 0.75) for stem in self._glued_pattern.findall(target.lower()))
        return self._of_few_words(mentions)

    def of_a_text(self, text: str) -> float:
        all_words = words(text)
        counts: defaultdict[int, float] = defaultdict(float)
        for (index, share), count in self._mentions(all_words).items():
            counts[index] += count * share * share
        half = 1 + len(all_words) / _WORDS_TO_A_MENTION
        return self._combined({index: _ONE_MENTION * count / (count + half) for index, count in counts.items()})
