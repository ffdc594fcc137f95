"""The `topic` section of a job."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from toecrawl.engine.order.types import NOT_BOOLEAN, FileName, Section, requiring

MAX_TERMS = 5000

_Term = Annotated[str, StringConstraints(pattern=r"\w", max_length=200)]
_Weight = Annotated[float, Field(ge=-1000, le=1000), NOT_BOOLEAN]
_URL_ERROR = "an example is a file; save the page and name that"
_NOT_A_URL = requiring(lambda name: not str(name).lower().startswith(("http://", "https://")), _URL_ERROR, before=True)


def _as_weights(given: object) -> object:
    """The terms as a mapping to their weights. A list may mix plain terms with `term: weight`."""
    if not isinstance(given, list | dict):
        raise ValueError("must be a list of terms, or terms with their weights, such as {camera: 2, battery life: 1}")
    weights: dict[str, object] = {}
    for entry in given if isinstance(given, list) else [given]:
        for term, weight in entry.items() if isinstance(entry, dict) else [(entry, 1)]:
            is_scalar = isinstance(term, str | int | float) and not isinstance(term, bool)
            if not is_scalar or not any(map(str.isalnum, str(term))):
                raise ValueError(f"{term!r} is no term; it takes a word or a phrase")
            weights[str(term)] = weight
    return weights


class TopicOrder(Section):
    """What the crawl is about. The links that are most likely to lead there go first."""

    terms: Annotated[
        dict[_Term, _Weight],
        Field(max_length=MAX_TERMS),
        BeforeValidator(_as_weights, json_schema_input_type=list[str | float | dict[str, float]] | dict[str, float]),
    ] = Field(default_factory=dict)
    """Up to 5,000 words and phrases, also as a plain list. `term: weight` sets a weight other than 1."""
    examples: list[Annotated[FileName, _NOT_A_URL]] = Field(default_factory=list, max_length=100)
    """Up to 100 saved pages or text files on the topic, of 10 MB each, from which terms are learnt."""
    threshold: Annotated[float, Field(ge=0, le=1), NOT_BOOLEAN] = 0
    """A page that scores less is off the topic. With 0, every link is followed in the end. Try 0.3."""
    max_off_topic: Annotated[int, Field(ge=0, le=100), NOT_BOOLEAN] = 2
    """How many off-topic pages in a row may be crossed to reach more."""

    @model_validator(mode="after")
    def _has_terms_or_examples(self) -> Self:
        if not self.examples and not any(weight > 0 for weight in self.terms.values()):
            raise ValueError("a topic needs `terms`, at least one with a positive weight, or `examples`")
        return self
