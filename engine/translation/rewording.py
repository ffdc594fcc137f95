"""Translates finished English text, by finding the template that it was made from.

So the engine words and stores its messages in English alone, and what an older release stored is translated too."""

import re
from functools import lru_cache
from string import Formatter

_LONGEST_TEXT, _MOST_PIECES, _DEEPEST = 2000, 16, 8
_NUMBER = re.compile(r"-?[0-9][0-9,.]*")
_NUMBERS = ("count", "number", "seconds", "minutes", "hours")
_VERBATIM = re.compile(r"(url|host|name|key|path|terms?|title|kind|words|shown|pattern|prefix|rule|seed|site)[0-9]*")
"""The placeholders that hold crawled or typed text, which is never reworded."""
_WORDS = ("kind", "rule", "host", "key", "url", "clock")
"""The placeholders that hold no space."""
_SENTENCES = ("terms", "title", "words", "shown")
"""The placeholders that may hold the end of a sentence."""
_KNOWN = "known"
"""The placeholder whose value must fit a template too. It keeps a template of few words from fitting too much."""
_JOINTS = {r"(?<=\.) ": "", "; ": "；", ": ": "：", ", ": "，"}
"""Where a text is taken apart, in this order, and what joins the translated parts."""


def _uncapitalised(text: str) -> str:
    return text[:1].lower() + text[1:]


class _Template:
    def __init__(self, english: str, translation: str) -> None:
        self.translation = translation
        self.literals = [""]
        self.fields: list[tuple[str, bool]] = []
        """Each placeholder's name, and whether it holds a number."""
        for literal, name, spec, _ in Formatter().parse(_uncapitalised(english)):
            self.literals[-1] += literal
            if name:
                self.fields.append((name, bool(spec) or name in _NUMBERS))
                self.literals.append("")

    def values_in(self, text: str) -> dict[str, str] | None:
        """The placeholders' values, if the text was made from this template. It takes linear time."""
        first, last = self.literals[0], self.literals[-1]
        if not (text.startswith(first) or _uncapitalised(text).startswith(first)):
            return None
        if not self.fields:
            return {} if len(text) == len(first) else None
        takes_the_full_stop = not last and text.endswith(".") and self.fields[-1][0] not in _SENTENCES
        if takes_the_full_stop or not text.endswith(last):
            return None
        rest, values = text[len(first) : len(text) - len(last)], []
        for literal in self.literals[1:-1]:
            value, found, rest = rest.partition(literal) if literal else ("", "", rest)
            if literal and not found:
                return None
            values.append(value)
        pairs = list(zip(self.fields, [*values, rest], strict=True))
        for (name, is_number), value in pairs:
            runs_on = ". " in value and name not in _SENTENCES
            if runs_on or (name in _WORDS and " " in value) or (is_number and not _NUMBER.fullmatch(value)):
                return None
        return {name: value for (name, _), value in pairs}

    def filled(self, values: dict[str, str]) -> str:
        """The translation. The values are text by now, so their formats are passed over."""
        return "".join(text + values.get(name or "", "") for text, name, _, _ in Formatter().parse(self.translation))


class Rewording:
    def __init__(self, translations: dict[str, str]) -> None:
        templates = [_Template(*pair) for pair in translations.items()]
        templates = [each for each in templates if "".join(each.literals) not in _JOINTS]  # it would fit any text
        self._templates = sorted(templates, key=lambda each: -len("".join(each.literals)))
        self._text = lru_cache(maxsize=4096)(self._reworded)
        self._whole = lru_cache(maxsize=4096)(self._by_one_template)

    def of(self, text: str) -> str:
        """The text with each part translated that has a template. The other parts stay as they are."""
        return "\n".join(self._text(line, 0) if len(line) <= _LONGEST_TEXT else line for line in text.split("\n"))

    def _by_one_template(self, text: str, depth: int) -> str | None:
        if depth > _DEEPEST:
            return None
        for template in self._templates:
            values = template.values_in(text)
            if values is not None and (_KNOWN not in values or self._whole(values[_KNOWN], depth + 1)):
                inner = {name: self._text(values[name], depth + 1) for name in values if not _VERBATIM.fullmatch(name)}
                return template.filled(values | inner)
        if text.endswith(".") and (bare := self._whole(text.rstrip("."), depth)):
            return bare + "。"
        return None

    def _reworded(self, text: str, depth: int) -> str:
        if depth > _DEEPEST or not re.search("[A-Za-z]", text):
            return text
        if bare := text.startswith(" ") and text.lstrip(" "):
            return text.removesuffix(bare) + self._text(bare, depth)
        if whole := self._whole(text, depth):
            return whole
        for joint, translated in _JOINTS.items():
            pieces = re.split(joint, text, maxsplit=_MOST_PIECES)
            if len(pieces) > 1:
                parts = self._parts(pieces, joint if translated else " ", depth)
                joined = translated.join(parts) if translated else " ".join(parts).replace("。 ", "。")
                return text if parts == pieces else joined
        return text

    def _parts(self, pieces: list[str], joint: str, depth: int) -> list[str]:
        """The pieces reworded. A template may span several of them, so the longest run is tried first."""
        parts, start = [], 0
        while start < len(pieces):
            for end in range(len(pieces), start + 1, -1):
                if whole := self._whole(joint.join(pieces[start:end]), depth):
                    break
            else:
                end, whole = start + 1, self._text(pieces[start], depth)
            parts.append(whole)
            start = end
        return parts
