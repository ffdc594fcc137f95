"""A job file's YAML as plain data, with the place of every key. Tags and runaway aliases are refused."""

import json
import re
import warnings
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from toecrawl.engine.errors import JobError, Key
from toecrawl.jobs.config.problems import Problem, ProblemsFound

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 30
MAX_VALUES = 30_000
MAX_EXPANDED = 2 * MAX_CHARACTERS
_VALUE_COST = 10
_LOOKALIKE = re.compile(r"^[ -]*(?:\w+(?=：)|\w+:(?=[\u00a0\u3000]))?([：\u00a0\u3000])", re.MULTILINE)
_TAG = "tag:yaml.org,2002:"
_AS_TEXT = {_TAG + name for name in ("str", "timestamp", "value")}
_PLAIN = _AS_TEXT | {_TAG + name for name in ("null", "bool", "int", "float", "seq", "map")}


class _TooManyValues(Exception):
    pass


class _CountingComposer(Composer):
    """Stops the parser at MAX_VALUES. It is too slow for the count to be checked afterwards."""

    values = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.values += 1
        if self.values > MAX_VALUES:
            raise _TooManyValues
        return super().compose_node(parent, index)


class YamlDocument:
    def __init__(self, text: str, name: str) -> None:
        self.text, self.name = text, name
        self._lines: dict[Key, int] = {}
        self._scalars: dict[Key, ScalarNode] = {}
        self._yaml = YAML(typ="safe", pure=True)
        self._yaml.Composer = _CountingComposer
        self._size = 0
        if len(text) > MAX_CHARACTERS:
            raise JobError(f"{name}: longer than {MAX_CHARACTERS:,} characters; move the seeds to a seeds_file")
        root = self._compose()
        self.data: Any = None if root is None else self._value(root, ())

    def line_of(self, key: Key) -> int:
        """The line of the key, or of the nearest key around it that is there."""
        while key and key not in self._lines:
            key = key[:-1]
        return self._lines.get(key, 1)

    def as_typed(self, key: Key) -> str | None:
        node = self._scalars.get(key)
        return node.value if node and node.tag != _TAG + "null" else None

    def lookalike(self) -> ProblemsFound | None:
        """Look for a likely cause of unreadable YAML: a colon or space from a Chinese keyboard or a web page."""
        if found := _LOOKALIKE.search(self.text):
            wrong = "a full-width colon" if found[1] == "：" else f"a special space (U+{ord(found[1]):04X})"
            return self._problem(self._line_at(found.start()), f"this line has {wrong}; type a plain one")
        return None

    def with_scalars(self, replacements: Mapping[Key, str]) -> str:
        """Return the text with these values replaced, and all else as it was typed."""
        spans = {
            (node.start_mark.index, node.end_mark.index): (f"&{node.anchor} " if node.anchor else "")
            + json.dumps(value, ensure_ascii=False)
            + ("\n" if node.style in ("|", ">") else "")
            for key, value in replacements.items()
            if (node := self._scalars.get(key)) and node.value != value
        }
        text = self.text
        for (start, end), value in sorted(spans.items(), reverse=True):
            text = text[:start] + value + text[end:]
        return text

    def _problem(self, line: int, message: str, key: Key = ()) -> ProblemsFound:
        return ProblemsFound([Problem(self.name, line, key, message)])

    def _compose(self) -> Node | None:
        if "\ufffd" in self.text:
            raise self._problem(self._line_at(self.text.index("\ufffd")), "unreadable bytes; save the file as UTF-8")
        try:
            with warnings.catch_warnings(action="ignore"):
                root: Node | None = self._yaml.compose(self.text)
        except MarkedYAMLError as error:
            raise self.lookalike() or self._syntax_problem(error) from None
        except ReaderError as error:
            raise self._problem(self._line_at(error.position), "a control character cannot stand in YAML") from None
        except _TooManyValues:
            message = f"more than {MAX_VALUES:,} keys and values; move the seeds to a seeds_file"
            raise self._problem(self._yaml.reader.line + 1, message) from None
        except RecursionError:
            raise self._problem(self._yaml.reader.line + 1, f"nested deeper than {MAX_DEPTH} levels") from None
        except (YAMLError, AssertionError, ValueError, OverflowError) as error:
            raise self._problem(self._yaml.reader.line + 1, f"not valid YAML: {error}") from None
        return root

    def _line_at(self, index: int) -> int:
        return self.text.count("\n", 0, index) + 1

    def _syntax_problem(self, error: MarkedYAMLError) -> ProblemsFound:
        problem, context, mark = str(error.problem), str(error.context), error.problem_mark or error.context_mark
        is_unclosed = any(part in context for part in ("flow sequence", "flow mapping", "quoted", "simple key"))
        if is_unclosed and error.context_mark:
            mark = error.context_mark
        hints = {
            "'\\t'": "indent with spaces, not tabs",
            "'`'": "remove the ``` lines around the job",
            "escape": "put text with backslashes, such as a regular expression, in single quotes",
            "mapping values are not allowed": "check the indentation, and put text that holds ': ' in quotes",
            "expected ',' or": "close the bracket, and put text that holds a comma, a bracket or ${NAME} in quotes",
            "expected ':'": "a key needs a colon and a space after it",
            "end of stream": "close the quote",
            "block end": "check the indentation",
            "alias": "put text that begins with * in quotes",
            "another document": "a job file holds one job, so remove the second ---",
        }
        hint = next((f"; {hint}" for sign, hint in hints.items() if sign in problem + context), "")
        return self._problem(mark.line + 1 if mark else 1, f"not valid YAML: {problem}{hint}")

    def _value(self, node: Node, key: Key, depth: int = 0) -> Any:
        line = node.start_mark.line + 1
        self._lines.setdefault(key, line)
        self._size += _VALUE_COST + (len(node.value) if isinstance(node, ScalarNode) else 0)
        if depth > MAX_DEPTH:
            raise self._problem(line, f"nested deeper than {MAX_DEPTH} levels")
        if self._size > MAX_EXPANDED:
            raise self._problem(self.line_of(key[:1]), "the job is too large once aliases are expanded")
        if node.tag not in _PLAIN:
            raise self._problem(line, f"the YAML tag {str(node.tag).replace(_TAG, '!!')} is not allowed", key)
        if isinstance(node, SequenceNode):
            return [self._value(item, (*key, index), depth + 1) for index, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            return self._mapping(node, key, depth + 1)
        assert isinstance(node, ScalarNode)
        self._scalars[key] = node
        try:
            value = node.value if node.tag in _AS_TEXT else self._yaml.constructor.construct_object(node, deep=True)
            str(value).encode()  # refuses half a surrogate pair, and a number too long to print
            return value
        except (YAMLError, ValueError, KeyError, IndexError):
            raise self._problem(line, "this value cannot be read", key) from None

    def _mapping(self, node: MappingNode, key: Key, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for name_node, value in sorted(node.value, key=lambda pair: pair[0].tag != _TAG + "merge"):
            line = name_node.start_mark.line + 1
            if not isinstance(name_node, ScalarNode):
                raise self._problem(line, "a key must be a word; put text that begins with { or [ in quotes", key)
            if name_node.tag == _TAG + "merge":
                for source in value.value if isinstance(value, SequenceNode) else [value]:
                    if not isinstance(more := self._value(source, key, depth), dict):
                        raise self._problem(line, "<< takes a mapping", key)
                    merged = more | merged
                continue
            inner = (*key, name_node.value)
            self._size += len(name_node.value)
            if name_node.value in own:
                raise self._problem(line, f"given twice; the first is on line {self._lines[inner]}", inner)
            self._lines[inner] = line
            own[name_node.value] = self._value(value, inner, depth)
        return merged | own
