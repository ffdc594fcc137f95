"""The language of a text. Templates often declare the wrong one, so clear signs in the text come first."""

import re
from collections import Counter

from lxml.html import HtmlElement

from toecrawl.processors.extract.article.declared import Declared

_SAMPLE = 2000
_HAN, _KANA, _HANGUL, _LATIN = (
    re.compile(f"[{letters}]") for letters in ("\u3400-\u9fff", "\u3040-\u30ff", "\uac00-\ud7af", "A-Za-z")
)
_COMMON_WORDS = {
    "en": "the and that with this from have which were",
    "de": "und nicht das ist mit sich auch eine für",
    "fr": "les est dans pour une qui pas sur avec",
    "es": "los las una pero más sus fue muy también",
    "pt": "não uma com são mais foi também você muito",
    "it": "che della per sono gli anche più nel questo",
    "nl": "het een van niet voor zijn ook wordt naar",
}
_LANGUAGE_OF = {word: language for language, words in _COMMON_WORDS.items() for word in words.split()}
_TAG = re.compile(r"\s*([a-z]{2,3})(?![a-z])")


def find_language(dom: HtmlElement, declared: Declared, text: str) -> str | None:
    """A lower-case ISO 639 code without a region, such as `zh`."""
    tags = [dom.get("lang", ""), dom.get("xml:lang", ""), *declared.meta("content-language", "og:locale")]
    return language_of(text, tags)


def language_of(text: str, tags: list[str]) -> str | None:
    """The language of a text, given the tags, such as `en-GB`, that are declared for it."""
    sample = text[:_SAMPLE]
    stated = next((match[1] for tag in tags if (match := _TAG.match(tag.lower()))), None)
    if by_script := _by_script(sample):
        return by_script
    # The words cannot tell a listed language from its unlisted neighbours.
    may_be_overruled = stated in (None, "en", "zh", "ja", "ko")
    return (_by_words(sample) if may_be_overruled else None) or stated


def _by_script(sample: str) -> str | None:
    han, kana, hangul, latin = (len(script.findall(sample)) for script in (_HAN, _KANA, _HANGUL, _LATIN))
    if (han + kana + hangul) * 5 <= max(latin, len(sample) / 4):
        return None
    return "ko" if hangul > han + kana else "ja" if kana * 5 > han else "zh"


def _by_words(sample: str) -> str | None:
    words = re.findall(r"\w+", sample.lower())
    known = [word for word in words if word in _LANGUAGE_OF]
    for language, count in Counter(_LANGUAGE_OF[word] for word in known).most_common(1):
        kinds = len({word for word in known if _LANGUAGE_OF[word] == language})
        if kinds >= 3 and count * 40 >= len(words):
            return language
    return None
