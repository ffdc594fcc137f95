"""Keeps a template's watches in its processor's state, and raises and withdraws their warnings."""

import msgspec
import xxhash

from toecrawl.engine.processor import Processor
from toecrawl.processors.extract.fields.reading import FieldValues
from toecrawl.processors.extract.fields.template import Template
from toecrawl.processors.extract.fields.watch import FillMonitor

STATE_VERSION = 1
_RECORDS = ""
"""Stands among the fields' names for the template as a whole."""


class _Watches(msgspec.Struct):
    pass_number: int = 0
    by_field: dict[str, FillMonitor] = {}
    last_page: str = ""
    """The last that gave records, in any pass."""


class Health:
    def __init__(self, processor: Processor, template: Template, key: str) -> None:
        self._processor, self._template, self._key = processor, template, f"{STATE_VERSION} {key}"

    def subjects(self) -> list[str]:
        return [self._subject(name) for name in (_RECORDS, *self._template.fields)]

    def count(self, url: str, records: list[FieldValues]) -> None:
        watches, state = self._load(), self._processor.state
        counts = {_RECORDS: (int(bool(records)), 1)}
        for name in self._template.fields if records else ():
            counts[name] = sum(record[name] is not None for record in records), len(records)
        page_key = f"{self._key} page {xxhash.xxh3_64_hexdigest(url.encode())}"
        ever_filled = state.get(page_key)
        for name, (filled, total) in counts.items():
            never_had_it = ever_filled is not None and name not in ever_filled
            watches.by_field[name].count(filled, total, url, never_had_it=never_had_it)
        names = sorted({*(ever_filled or ()), *(name for name, (filled, _) in counts.items() if filled)})
        if names != ever_filled:
            state[page_key] = names
        if records:
            watches.last_page = url
        self._judge(watches, at_the_end=False)

    def pass_completed(self) -> None:
        self._judge(self._load(), at_the_end=True)

    def _subject(self, name: str) -> str:
        return f"{self._key} {name}"

    def _load(self) -> _Watches:
        watches = msgspec.convert(self._processor.state.get(self._key, {}), _Watches)
        old = watches.by_field
        if watches.pass_number != (present := self._processor.crawl.pass_number):
            watches.pass_number, old = present, {name: watch.next_pass() for name, watch in old.items()}
        watches.by_field = {name: old.get(name) or FillMonitor() for name in (_RECORDS, *self._template.fields)}
        return watches

    def _judge(self, watches: _Watches, at_the_end: bool) -> None:
        for name, watch in watches.by_field.items():
            message = self._message(name, watch, at_the_end)
            if message or watch.is_raised:
                self._processor.warn(self._subject(name), message, watch.example or watches.last_page)
            watch.is_raised = bool(message)
        self._processor.state[self._key] = msgspec.to_builtins(watches)

    def _message(self, name: str, watch: FillMonitor, at_the_end: bool) -> str | None:
        template = self._template.name
        if name != _RECORDS:
            trouble = watch.trouble("records", at_the_end=at_the_end)
            return trouble and f"{template}.{name} is empty in {trouble}"
        if at_the_end and watch.before.filled and not watch.now.filled:
            return f"{template} found no record in this pass, though it did in an earlier one"
        trouble = watch.trouble("pages")
        return trouble and f"{template} finds no record on {trouble}"
