"""Learns a template from a few pages of one site."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from urllib.parse import urlsplit

from toecrawl.processors.extract.fields.learning.by_example import learn_field
from toecrawl.processors.extract.fields.learning.repeats import Repeat, find_repeats
from toecrawl.processors.extract.fields.learning.samples import Sample, Samples
from toecrawl.processors.extract.fields.learning.unaided import FieldLearner
from toecrawl.processors.extract.fields.page import TemplatePage
from toecrawl.processors.extract.fields.template import Place, Source, Template

Fields = dict[str, list[Source]]


class NothingLearnt(Exception):
    """No template could be learnt. The message has a line for each reason."""


def learn(
    pages: Sequence[TemplatePage],
    examples: Mapping[str, list[str]],
    urls: Sequence[str] = (),
    report: Callable[[str], None] = lambda step: None,
) -> Template:
    """Learn a template. `examples` has, for each wanted field, values that it takes on some of the pages."""
    samples = Samples(Sample(page, page.dom) for page in pages)
    for number, sample in enumerate(samples, 1):
        report(f"Page {number} of {len(samples)}: {'a product' if sample.finding else 'no single product'}")
    report("Finding the fields")
    repeats = [] if samples.are_products and not examples else find_repeats(samples)
    samples.repeated = frozenset(element for repeat in repeats for element in repeat.elements)
    repeat, fields = _from_examples(samples, repeats, examples) if examples else _unaided(samples, repeats, report)
    return Template(
        name="records",
        url=url_pattern(urls),
        each=Place(css=repeat.selector) if repeat else None,
        fields={name: sources if len(sources) > 1 else sources[0] for name, sources in fields.items()},
    )


def _unaided(pages: Samples, repeats: list[Repeat], report: Callable[[str], None]) -> tuple[Repeat | None, Fields]:
    for repeat in repeats:
        if repeat.is_main_content and (fields := FieldLearner(repeat.records, report).learn()):
            return repeat, fields
    if fields := FieldLearner(pages, report).learn():
        return None, fields
    raise NothingLearnt(
        "nothing varies between these pages; give pages on different things, or name values with --example"
    )


def _from_examples(
    pages: Samples, repeats: list[Repeat], examples: Mapping[str, list[str]]
) -> tuple[Repeat | None, Fields]:
    whole = {name: learn_field(name, texts, pages) for name, texts in examples.items()}
    for repeat in repeats:
        if repeat.is_main_content or all(_lies_in(repeat, sources, pages) for sources, _ in whole.values()):
            records = Samples(
                Sample(each.page, element)
                for each in pages
                for element in each.select(repeat.selector)
                if element in repeat.elements
            )
            learnt = {name: learn_field(name, texts, records) for name, texts in examples.items()}
            if not any(missing for _, missing in learnt.values()):
                return repeat, {name: sources for name, (sources, _) in learnt.items()}
    if problems := [_problem(name, text, pages) for name, (_, missing) in whole.items() for text in missing]:
        raise NothingLearnt("\n".join(problems))
    return None, {name: sources for name, (sources, _) in whole.items()}


def _lies_in(repeat: Repeat, sources: list[Source], pages: Samples) -> bool:
    if not sources or not sources[0].css:
        return not sources
    matches = [element for sample in pages for element in sample.select(sources[0].css)]
    return all(not repeat.elements.isdisjoint((element, *element.iterancestors())) for element in matches)


def _problem(name: str, text: str, pages: Samples) -> str:
    if learn_field(name, [text], pages)[0]:
        return f"--example {name}: no one selector gives {text!r} as well as its other examples"
    return f"--example {name}: {text!r} is on none of the pages; give it as the saved page has it (scripts are not run)"


def url_pattern(urls: Sequence[str]) -> str | None:
    """A regex for what the URLs' paths have in common, with their numbers and the parts that differ left open."""
    paths = [urlsplit(url).path.split("/") for url in dict.fromkeys(urls)]
    if len(paths) < 2 or len({len(path) for path in paths}) > 1:
        return None
    pattern = "/".join(_segment_pattern(segments) for segments in zip(*paths, strict=True))
    return f"//[^/]+{pattern}(\\?|$)" if pattern.startswith("/[^/]") or pattern == "/" else f"{pattern}(\\?|$)"


def _segment_pattern(segments: Sequence[str]) -> str:
    shapes = {r"\d+".join(map(re.escape, re.split(r"\d+", segment))) for segment in segments}
    if len(shapes) == 1:
        return shapes.pop()
    endings = {os.path.splitext(segment)[1] for segment in segments}  # noqa: PTH122
    return "[^/]+" + (re.escape(endings.pop()) if len(endings) == 1 else "")
