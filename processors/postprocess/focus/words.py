"""Text as a list of comparable words: English ones stemmed, and each Chinese character a word."""

import re
import threading
import unicodedata

import Stemmer

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").fullmatch
_LONGEST_WORD = 40


class _Stemmers(threading.local):
    """A stemmer for each thread, since one may not be shared."""

    def __init__(self) -> None:
        self.english = Stemmer.Stemmer("english")


_stemmers = _Stemmers()


def plain_words(text: str) -> list[str]:
    return [word[:_LONGEST_WORD] for word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold())]


def words(text: str) -> list[str]:
    return list(_stemmers.english.stemWords(plain_words(text)))


def is_character(word: str) -> bool:
    """Whether the word is one character of a script that puts no spaces between words."""
    return bool(_IS_UNSPACED(word))


COMMON = frozenset(
    words(
        """a about after all also an and any are as at be because been before between both but by can could did do does
        each even first for from get go had has have he her here his how i if in into is it its just like made make many
        may me might more most much must my new no not now of on one only or other our out over own same see she should
        so some such take than that the their them then there these they this those through to too two under up us use
        very was way we well were what when where whether which while who why will with within without would you your
        的 了 是 和 与 在 也 就 都 而 及 或 这 那 我 你 他 她 它 们 个 不 有 吗 呢 吧 啊 很 被 把 从 为 以 之 其 一"""
    )
)
