"""`toecrawl learn`."""

import json
import re
import sys
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from toecrawl.cli.messages import note
from toecrawl.engine.errors import JobError
from toecrawl.engine.util.text import printable
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.output.saved_pages import NOWHERE, read_pages
from toecrawl.processors.extract.fields.learning.learn import NothingLearnt, learn
from toecrawl.processors.extract.fields.page import TemplatePage
from toecrawl.processors.extract.fields.reading import FieldValues, read_records
from toecrawl.processors.extract.fields.template import TAKEN_NAMES, Place, Template

MAX_PAGES, MAX_ELEMENTS = 20, 30_000
_SHOWN_VALUES, _SHOWN_CHARACTERS = 3, 100
_QUIET_SECONDS = 0.3
_PLAIN = re.compile(r"(?!(?i:true|false|null|yes|no|on|off|y|n)$)[^\W\d](?:[\w.> -]|:(?=\w)|[()])*(?<! )")


def print_template(paths: list[Path], examples: list[str]) -> None:
    wanted = _examples(examples)
    report = partial(_show_progress, time.process_time())
    pages = list(islice(_read(paths), MAX_PAGES + 1))
    if not 0 < len(pages) <= MAX_PAGES:
        raise JobError(f"give from 1 to {MAX_PAGES} HTML pages; three to five of one kind are usually enough")
    urls = [page.url for page in pages]
    try:
        template = learn(pages, wanted, [] if any(url.startswith(NOWHERE) for url in urls) else urls, report)
    except NothingLearnt as error:
        raise JobError(str(error)) from None
    print(*_lines(template, pages), sep="\n")


def _show_progress(started: float, step: str) -> None:
    """Say what is being done: always in a terminal, and elsewhere once it takes a while."""
    if sys.stderr.isatty() or time.process_time() - started > _QUIET_SECONDS:
        note(step)


def _examples(given: list[str]) -> dict[str, list[str]]:
    examples: dict[str, list[str]] = {}
    for text in given:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value or not name.isprintable():
            raise JobError(f"--example takes NAME=VALUE, such as price=1299, not {text!r}")
        if name in TAKEN_NAMES:
            raise JobError(f"--example {name}: every record has this key already; choose another name, such as link")
        examples.setdefault(name, []).append(value)
    return examples


def _refuse(message: str) -> None:
    raise JobError(message)


def _read(paths: list[Path]) -> Iterator[TemplatePage]:
    if any(str(path).startswith(("http:/", "https:/")) for path in paths):
        raise JobError("learn reads saved pages, not URLs; save the pages first, and name the files")
    for source, curi in read_pages(dict.fromkeys(paths), _refuse):
        if curi.status == 200 and curi.is_html:
            if sum(1 for _ in curi.dom.iter()) > MAX_ELEMENTS:
                raise JobError(f"{source} has more than {MAX_ELEMENTS:,} elements, which is too many to learn from")
            yield TemplatePage(curi.text, curi.url, curi.charset, datetime.now(UTC), curi.dom)


def _scalar(value: object) -> str:
    if not isinstance(value, str) or not value.isprintable():
        return json.dumps(value)
    return value if _PLAIN.fullmatch(value) else "'" + value.replace("'", "''") + "'"


def _place(place: Place) -> str:
    keys = place.model_dump()
    if list(keys) == ["css"]:
        return _scalar(place.css)
    return "{" + ", ".join(f"{key}: {_scalar(value)}" for key, value in keys.items()) + "}"


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False).replace(NOWHERE, "")
    return printable(text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 3] + "...")


def _field_lines(template: Template, name: str, found: list[list[FieldValues]]) -> Iterator[str]:
    sources = [_place(source) for source in template.sources(name)]
    if len(sources) == 1:
        yield f"{_scalar(name)}: {sources[0]}"
    else:
        yield from (f"{_scalar(name)}:", *(f"  - {source}" for source in sources))
    values = [record[name] for records in found for record in records]
    values += [None for records in found if not records and not template.each]
    filled = [value for value in values if value is not None]
    yield from (f"  # {_shown(value)}" for value in filled[:_SHOWN_VALUES])
    if len(filled) < len(values):
        yield f"  # empty in {len(values) - len(filled)} of {len(values)}"


def _lines(template: Template, pages: list[TemplatePage]) -> Iterator[str]:
    found = [read_records(template, page) for page in pages]
    records = counted(sum(map(len, found)), "record")
    yield f"# It finds {records} on {counted(len(pages), 'page')}. The comments show the first values."
    if len(pages) == 1:
        yield "# With more pages, what stays could be told from what varies."
    yield from ("processors:", "  - use: fields", "    templates:", f"      - name: {template.name}")
    if template.url:
        yield f"        url: {_scalar(template.url)}"
    else:
        yield "        # url: /product/    # a regular expression; without it, every page is read"
    if template.each:
        yield f"        each: {_place(template.each)}"
    yield "        fields:"
    yield from (" " * 10 + line for name in template.fields for line in _field_lines(template, name, found))
