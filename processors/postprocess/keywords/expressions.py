"""The language of terms: phrases, /regexes/, aliases after |, and AND, OR, NOT and NEAR."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import regex

from toecrawl.processors.postprocess.keywords.folding import fold
from toecrawl.processors.postprocess.keywords.patterns import compile_pattern

MAX_LENGTH = 2000
MAX_DEPTH = 20
MAX_DISTANCE = 1000
DEFAULT_DISTANCE = 10

_EDGE = r'\s()（）"“”|｜\p{Han}'
_OPERATOR = rf"(?<![^{_EDGE}])(?:AND|OR|NOT|NEAR(?:/[^{_EDGE}]*)?)(?![^{_EDGE}])"
_SIGNS = {"(": "(", "（": "(", ")": ")", "）": ")", "|": "|", "｜": "|"}
_TOKEN = regex.compile(
    rf"""\s*(?:(?P<operator>{_OPERATOR})|(?P<sign>[()（）|｜])
    |["“](?P<quoted>[^"“”]*)["”]
    |/(?P<pattern>(?:\\.|[^\\/])+)/i?(?=[\s)）|｜]|$)
    |(?P<words>(?:(?!{_OPERATOR})[^()（）|｜])+))""",
    regex.VERBOSE | regex.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Phrase:
    folded: str


@dataclass(frozen=True, slots=True)
class Regex:
    source: str
    compiled: regex.Pattern[str] = field(compare=False)


@dataclass(frozen=True, slots=True)
class AnyOf:
    parts: tuple["Expression", ...]


@dataclass(frozen=True, slots=True)
class AllOf:
    wanted: tuple["Expression", ...]
    unwanted: tuple["Expression", ...]


@dataclass(frozen=True, slots=True)
class Near:
    first: "Expression"
    others: tuple[tuple[int, "Expression"], ...]
    """The other operands, each with the most words that may lie between it and one of those before it."""


Expression: TypeAlias = Phrase | Regex | AnyOf | AllOf | Near


class Term(NamedTuple):
    name: str
    expression: Expression


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


def parse_term(text: str) -> Term:
    """Parse a term, which is named after its first alias. Raises ValueError."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"a term may have up to {MAX_LENGTH:,} characters")
    text = text.strip()
    aliases = [_alias(text, tokens) for tokens in _split_at_bars(_tokens(text)) if tokens]
    if not aliases:
        raise ValueError("the term is empty")
    return Term(aliases[0].name, any_of([alias.expression for alias in aliases]))


def any_of(parts: list[Expression]) -> Expression:
    return parts[0] if len(parts) == 1 else AnyOf(tuple(parts))


def _tokens(text: str) -> list[_Token]:
    tokens = []
    for found in _TOKEN.finditer(text):
        kind = str(found.lastgroup)
        value = found[kind]
        if kind in ("operator", "sign"):
            kind = _SIGNS.get(value) or value.partition("/")[0]
        tokens.append(_Token(kind, value, *found.span()))
    return tokens


def _split_at_bars(tokens: list[_Token]) -> list[list[_Token]]:
    aliases: list[list[_Token]] = [[]]
    depth = 0
    for token in tokens:
        depth = max(depth + (token.kind == "(") - (token.kind == ")"), 0)
        if token.kind == "|" and not depth:
            aliases.append([])
        else:
            aliases[-1].append(token)
    return aliases


def _alias(text: str, tokens: list[_Token]) -> Term:
    typed = " ".join(text[tokens[0].start : tokens[-1].end].split())
    kinds = {token.kind for token in tokens}
    # With no operator, parentheses are part of a name, as in Acme (UK) Ltd.
    if kinds <= {"words", "(", ")"} and not typed.startswith(('"', "“")):
        return Term(typed, _phrase(typed))
    parser = _Parser(deque(tokens))
    expression = parser.either(0)
    parser.expect("")
    return Term(tokens[0].text.strip() if kinds == {"quoted"} else typed, expression)


def _phrase(text: str) -> Phrase:
    if folded := fold(text).strip():
        return Phrase(folded)
    raise ValueError("a phrase is empty")


def _distance(operator: str) -> int:
    _, slash, number = operator.partition("/")
    if slash and not (number.isdecimal() and int(number) <= MAX_DISTANCE):
        raise ValueError(f"{operator} needs a number of words up to {MAX_DISTANCE:,}, as in NEAR/5")
    return int(number) if slash else DEFAULT_DISTANCE


@dataclass
class _Parser:
    """Parses one alias. NEAR binds tightest, then AND and NOT, then OR."""

    tokens: deque[_Token]

    def _take(self, *kinds: str) -> _Token | None:
        return self.tokens.popleft() if self.tokens and self.tokens[0].kind in kinds else None

    def expect(self, closing: str) -> None:
        if self._take(closing) or not (closing or self.tokens):
            return
        if not self.tokens:
            raise ValueError("a ( is never closed")
        if self.tokens[0].kind == ")":
            raise ValueError("a ) closes nothing")
        raise ValueError(
            f"AND, OR, NOT or NEAR is missing before {self.tokens[0].text.strip()!r}; "
            "if it is all one name, put it in double quotes"
        )

    def either(self, depth: int) -> Expression:
        parts = [self._all(depth)]
        while self._take("OR", "|"):
            parts.append(self._all(depth))
        return any_of(parts)

    def _all(self, depth: int) -> Expression:
        wanted, unwanted = [self._near(depth)], list[Expression]()
        while operator := self._take("AND", "NOT"):
            (unwanted if operator.kind == "NOT" or self._take("NOT") else wanted).append(self._near(depth))
        return AllOf(tuple(wanted), tuple(unwanted)) if unwanted or len(wanted) > 1 else wanted[0]

    def _near(self, depth: int) -> Expression:
        first, others = self._operand(depth), []
        while operator := self._take("NEAR"):
            others.append((_distance(operator.text), self._operand(depth)))
        return Near(first, tuple(others)) if others else first

    def _operand(self, depth: int) -> Expression:
        if self._take("("):
            if depth == MAX_DEPTH:
                raise ValueError(f"parentheses may be nested up to {MAX_DEPTH} deep")
            inner = self.either(depth + 1)
            self.expect(")")
            return inner
        if token := self._take("pattern"):
            return Regex(token.text, compile_pattern(token.text))
        if token := self._take("quoted", "words"):
            if token.kind == "words" and token.text.startswith(('"', "“")):
                raise ValueError("a quote is never closed")
            return _phrase(token.text)
        place = f"before {self.tokens[0].text}" if self.tokens else "at the end"
        raise ValueError(f"a phrase is missing {place}; if it is all one name, put it in double quotes")
