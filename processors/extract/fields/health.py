"""Keeps a template's fill rates in its processor's state, and raises and withdraws the warnings about them."""

import msgspec
import xxhash

from toecrawl.engine.api import Processor
from toecrawl.processors.extract.fields.reading import FieldValues
from toecrawl.processors.extract.fields.template import Template
from toecrawl.processors.extract.fields.watch import FillMonitor

STATE_VERSION = 1
_RECORDS = ""
"""The name that stands for the template as a whole among the names of its fields."""


class _Monitors(msgspec.Struct):
    pass_number: int = 0
    by_field: dict[str, FillMonitor] = {}
    last_page: str = ""
    """The last page that gave records, in any pass."""


class TemplateHealth:
    def __init__(self, processor: Processor, template: Template, key: str) -> None:
        self._processor, self._template, self._key = processor, template, f"{STATE_VERSION} {key}"

    def subjects(self) -> list[str]:
        return [self._subject(name) for name in (_RECORDS, *self._template.fields)]

    def count(self, url: str, records: list[FieldValues]) -> None:
        monitors = self._load()
        counts = {_RECORDS: (int(bool(records)), 1)}
        for name in self._template.fields if records else ():
            counts[name] = sum(record[name] is not None for record in records), len(records)
        page_key = f"{self._key} page {xxhash.xxh3_64_hexdigest(url.encode())}"
        ever_filled = self._processor.state.get(page_key)
        for name, (filled, total) in counts.items():
            never_had_it = ever_filled is not None and name not in ever_filled
            monitors.by_field[name].count(filled, total, url, never_had_it=never_had_it)
        names = sorted({*(ever_filled or ()), *(name for name, (filled, _) in counts.items() if filled)})
        if names != ever_filled:
            self._processor.state[page_key] = names
        if records:
            monitors.last_page = url
        self._update_warnings(monitors, at_the_end=False)

    def pass_completed(self) -> None:
        self._update_warnings(self._load(), at_the_end=True)

    def _subject(self, name: str) -> str:
        return f"{self._key} {name}"

    def _load(self) -> _Monitors:
        monitors = msgspec.convert(self._processor.state.get(self._key, {}), _Monitors)
        old = monitors.by_field
        if monitors.pass_number != self._processor.crawl.pass_number:
            monitors.pass_number = self._processor.crawl.pass_number
            old = {name: monitor.next_pass() for name, monitor in old.items()}
        monitors.by_field = {name: old.get(name) or FillMonitor() for name in (_RECORDS, *self._template.fields)}
        return monitors

    def _update_warnings(self, monitors: _Monitors, at_the_end: bool) -> None:
        for name, monitor in monitors.by_field.items():
            message = self._message(name, monitor, at_the_end)
            if message or monitor.is_raised:
                self._processor.warn(self._subject(name), message, monitor.example or monitors.last_page)
            monitor.is_raised = bool(message)
        self._processor.state[self._key] = msgspec.to_builtins(monitors)

    def _message(self, name: str, monitor: FillMonitor, at_the_end: bool) -> str | None:
        template = self._template.name
        if name != _RECORDS:
            trouble = monitor.trouble("records", at_the_end=at_the_end)
            return trouble and f"{template}.{name} is empty in {trouble}"
        if at_the_end and monitor.before.filled and not monitor.now.filled:
            return f"{template} found no record in this pass, though it did in an earlier one"
        trouble = monitor.trouble("pages")
        return trouble and f"{template} finds no record on {trouble}"
