"""Templates, as a job file holds them."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, WrapValidator, model_serializer, model_validator

from toecrawl.engine.order.types import Section, matching, requiring
from toecrawl.processors.extract.fields.queries import css_query, looks_like_xpath, pattern_of, xpath_query
from toecrawl.processors.validators import readable_by

FieldType = Literal["text", "number", "price", "date", "url", "image", "table"]
FILE_SUFFIX = "_file"
TAKEN_NAMES = ("url", "pass")
_PLACES = ("css", "xpath", "label", "jsonld", "meta")

Word = Annotated[str, Field(pattern=r"\S")]
Regex = Annotated[str, readable_by(pattern_of)]
_DOTTED_PATH = matching(
    r"[^\s.\[\]$]+(\.[^\s.\[\]]+)*", "must be a dotted path, such as Product.offers.price or Product.image.0"
)
_ITEM_NAME = matching(r"[a-z0-9_]{1,100}", "must be lower-case letters, digits and underscores, as it names a file")
_FieldName = Annotated[
    str,
    requiring(
        lambda name: name not in TAKEN_NAMES, "every record has this key already; choose another name, such as link"
    ),
    requiring(lambda name: name and name.isprintable(), "a field's name must be one line of printable text"),
]


class Place(Section):
    """Where on a page to look. Plain text stands for `css`, or for `xpath` if it begins like a path."""

    css: Annotated[str, readable_by(css_query)] | None = None
    xpath: Annotated[str, readable_by(xpath_query)] | None = None
    jsonld: Annotated[str, _DOTTED_PATH] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: object) -> object:
        if isinstance(given, str):
            return {"xpath" if looks_like_xpath(given) else "css": given}
        if not isinstance(given, dict | Place):
            raise ValueError("must be a selector, or keys such as {css: h1}; put one that begins with # or [ in quotes")
        return given

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        choices = [key for key in _PLACES if key in type(self).model_fields]
        given = [key for key in choices if getattr(self, key) is not None]
        if len(given) > 1:
            raise ValueError(f"give {given[0]} or {given[1]}, not both")
        if not given and not getattr(self, "regex", None):
            raise ValueError(f"needs one of {', '.join(choices)}; put a selector that begins with # in quotes")
        return self

    @model_serializer
    def _as_typed(self) -> dict[str, Any]:
        return {key: value for key, value in self if value != type(self).model_fields[key].default}


class Source(Place):
    """One way to get a field's value."""

    label: Word | None = None
    meta: Word | None = None
    attr: Annotated[str, Field(pattern=r"^[\w:.@-]+$")] | None = None
    regex: Regex | None = None
    type: FieldType = "text"
    all: bool = False

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.attr and not (self.css or self.xpath or self.label):
            raise ValueError("attr goes with css, xpath or label")
        if self.type == "table" and (self.attr or self.regex or self.all or self.meta):
            raise ValueError("a table takes no attr, regex, meta or all; the rows of all its matches are joined")
        return self


def _one_or_several(given: object, _: Any) -> Source | list[Source]:
    """Validate a field's source or list of sources. Unlike a union, it gives only the errors of the form meant."""
    if not isinstance(given, list):
        return Source.model_validate(given)
    if not given:
        raise ValueError("needs at least one source")
    sources = TypeAdapter(list[Source]).validate_python(given)
    if len({(source.type, source.all) for source in sources}) > 1:
        raise ValueError("give each of a field's sources the same `type` and `all`, so that its values are alike")
    return sources


class Template(Section):
    name: Annotated[str, _ITEM_NAME]
    url: Regex | None = None
    each: Place | None = None
    fields: dict[_FieldName, Annotated[Source | list[Source], WrapValidator(_one_or_several)]]

    @model_validator(mode="after")
    def _has_usable_fields(self) -> Self:
        if not self.fields:
            raise ValueError("needs at least one field")
        for name in self.image_fields():
            if name + FILE_SUFFIX in self.fields:
                raise ValueError(f"the name {name}{FILE_SUFFIX} is kept for the files of the image field {name}")
        return self

    def sources(self, field: str) -> list[Source]:
        sources = self.fields[field]
        return sources if isinstance(sources, list) else [sources]

    def image_fields(self) -> list[str]:
        return [name for name in self.fields if self.sources(name)[0].type == "image"]
