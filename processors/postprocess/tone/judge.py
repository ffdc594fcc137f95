"""The `tone` setting of `keywords`, and the judge that it describes."""

import hashlib
import importlib.util
import runpy
import threading
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, DirectoryPath, FilePath, model_validator

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.order.types import Section
from toecrawl.processors.postprocess.tone.passages import passages_around

Classifier = Callable[[list[str]], Iterable[float]]
Mention = tuple[str, list[tuple[int, int]]]
"""A text, and where in it the terms were found."""


class Tone(Section):
    """What judges the tone. By default it is the built-in model, from the hub."""

    model: DirectoryPath | None = None
    """A folder that holds the built-in model, for a machine that cannot reach the hub."""
    classifier: FilePath | None = None
    """A Python file whose `negativity(passages)` gives a number from 0 to 1 for each text, in the model's place."""

    @model_validator(mode="after")
    def _can_be_had(self) -> Self:
        if self.model and self.classifier:
            raise ValueError("give either model or classifier")
        if not self.classifier and importlib.util.find_spec("sentence_transformers") is None:
            raise ValueError("needs sentence-transformers; install it with: pip install 'toecrawl[tone]'")
        return self


def _from_switch(value: object) -> object:
    if isinstance(value, bool):
        return {} if value else None
    if not isinstance(value, dict | Tone | None):
        raise ValueError("should be true, false, {model: FOLDER} or {classifier: FILE.py}")
    return value


ToneSetting = Annotated[Tone | None, BeforeValidator(_from_switch, json_schema_input_type=bool | Tone | None)]


def _users_classifier(path: Path) -> Classifier:
    try:
        classifier: Classifier | None = runpy.run_path(str(path)).get("negativity")
    except (Exception, SystemExit) as error:
        raise CrawlError(f"cannot load the classifier {path}: {type(error).__name__}: {error}") from error
    if not callable(classifier):
        raise CrawlError(f"the classifier {path} needs a function negativity(passages)")
    return classifier


class ToneJudge:
    """Gives mentions their negativity. Making one takes seconds and judging takes a while, so offload both."""

    def __init__(self, tone: Tone) -> None:
        from toecrawl.processors.postprocess.tone.model import ModelClassifier  # numpy is slow to import

        self._classify = _users_classifier(tone.classifier) if tone.classifier else ModelClassifier(tone.model)
        self.version = hashlib.sha256(tone.classifier.read_bytes()).hexdigest()[:16] if tone.classifier else "model"
        """Scores of another version are out of date."""
        self._one_at_a_time = threading.Lock()

    def negativity(self, mentions: list[Mention]) -> list[float]:
        """For each mention, the score of its most negative passage."""
        groups = [passages_around(text, spans) for text, spans in mentions]
        passages = [passage for group in groups for passage in group]
        with self._one_at_a_time:
            scores = [float(score) for score in self._classify(passages)] if passages else []
        if len(scores) != len(passages) or not all(0 <= score <= 1 for score in scores):
            raise ValueError(f"the classifier must give a number from 0 to 1 for each passage, not {scores[:5]}")
        remaining = iter(scores)
        return [round(max(islice(remaining, len(group))), 3) for group in groups]
