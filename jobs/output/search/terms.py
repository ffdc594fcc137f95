"""Text as index terms: folded and stemmed words, numbers without separators, and each Chinese character by itself."""

import threading
import unicodedata
from collections.abc import Iterator

import regex
import Stemmer

from toecrawl.processors.postprocess.keywords.folding import UNSPACED, fold

BREAK = "¶"
"""A term that keeps a phrase from running on into the next field, or past the end of a run of Chinese."""
ENGLISH = "en"
_STEMMED = frozenset(
    "ar ca da de el en es eu fi fr ga hi hu id it lt ne nl no pt ro ru sr sv ta tr".split()  # noqa: SIM905
)
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]"
_TOKEN = regex.compile(
    rf"[A-Za-z](?:\+\+|#)(?!{_LETTER})"
    rf"|{_LETTER}[{_LETTER}\xad\u200c\u200d]*(?:['’][sS](?!{_LETTER}))?"
    r"|[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)*"
    rf"|[{UNSPACED}]"
    rf"|(?<=[{UNSPACED}])(?![\p{{L}}\p{{M}}\d])",
    regex.V1,
)
_IS_UNSPACED = regex.compile(f"[{UNSPACED}]").match
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+|'s$| ")
_ZERO_FRACTION = regex.compile(r"^(\d+)\.0+$")
_LONGEST_TERM = 40
_MAX_REMEMBERED = 300_000
_AT_ONCE = 1 << 16


def is_unspaced(term: str) -> bool:
    """Whether the term is a character of a script that puts no spaces between words."""
    return bool(_IS_UNSPACED(term))


def language_of(tag: object) -> str:
    """The language whose stemmer serves a tag such as `de-AT`. English serves those that have none."""
    code = tag.lower().replace("_", "-").partition("-")[0] if isinstance(tag, str) else ""
    return code if code in _STEMMED else ENGLISH


class _Terms(dict[str, str]):
    """The terms of each run of text between spaces, in one language. Most runs come again, so they are remembered."""

    def __init__(self, language: str) -> None:
        self._stemmer = Stemmer.Stemmer(language, 0)

    def __missing__(self, run: str) -> str:
        word = run.strip('.,;:()"')
        if word.isascii() and word.isalpha():
            found: str = self._stemmer.stemWord(word[:_LONGEST_TERM].lower())
        elif (tokens := _TOKEN.findall(run))[:1] == [run] or not run:
            found = self._term(run)
        else:
            found = " ".join(filter(None, map(self.__getitem__, tokens)))
        if len(run) <= _LONGEST_TERM:
            if len(self) >= _MAX_REMEMBERED:
                self.clear()
            self[run] = found
        return found

    def _term(self, token: str) -> str:
        if not token:
            return BREAK
        if token[0].isdecimal():
            return _ZERO_FRACTION.sub(r"\1", fold(token).replace(",", ""))[:_LONGEST_TERM]
        word = unicodedata.normalize("NFC", _ACCENTS.sub("", fold(token)))[:_LONGEST_TERM]
        return word if is_unspaced(token) else str(self._stemmer.stemWord(word))


class _Languages(threading.local):
    """Each thread has its own, since a stemmer may not be shared."""

    def __init__(self) -> None:
        self._terms: dict[str, _Terms] = {}

    def __getitem__(self, language: str) -> _Terms:
        if language not in self._terms:
            self._terms[language] = _Terms(language)
        return self._terms[language]


_languages = _Languages()


def spaced_terms(text: str, language: str = ENGLISH) -> str:
    """The text's terms, with white space between them."""
    known = _languages[language].__getitem__
    pieces = [text] if len(text) < _AT_ONCE else text.splitlines()  # a huge text's words would take much memory
    return " ".join([" ".join(map(known, piece.split())) for piece in pieces])


def terms_of(text: str, language: str = ENGLISH) -> list[str]:
    """The terms of a word or phrase: `Running 6,399.00` gives `run` and `6399`."""
    return spaced_terms(text, language).rstrip(BREAK + " ").split()


def placed_terms(text: str, language: str = ENGLISH) -> Iterator[tuple[str, int, int]]:
    """Each term, and where in the text it starts and ends."""
    known = _languages[language]
    for token in _TOKEN.finditer(text):
        if term := known[token[0]]:
            yield term, token.start(), token.end()
