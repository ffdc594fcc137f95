"""The `fields` processor: applies the job's templates to each page."""

import asyncio
from collections import Counter
from datetime import UTC, datetime
from urllib.parse import unquote

import msgspec
from pydantic import Field

from toecrawl.engine.api import CrawlURI, Processor, Stage
from toecrawl.engine.patterns.user_pattern import UserPattern
from toecrawl.engine.util.pacing import paced
from toecrawl.processors.extract.fields.health import TemplateHealth
from toecrawl.processors.extract.fields.page import TemplatePage
from toecrawl.processors.extract.fields.pictures import RecordImages
from toecrawl.processors.extract.fields.reading import FieldValues, read_records
from toecrawl.processors.extract.fields.template import Template

# Processor time, which other work on the machine does not use up.
MAX_SECONDS = 2.0
MAX_SECONDS_PER_BYTE = 1e-6
MAX_RECORD_BYTES = 16 << 20


class Unreadable(Exception):
    """A page that the templates could not be applied to."""


class _Reader:
    """Applies templates in a worker, because nothing else can interrupt a runaway XPath."""

    def __init__(self, templates: list[Template]) -> None:
        self._templates = templates

    def read(self, chosen: list[int], curi: CrawlURI) -> list[list[FieldValues]]:
        """The records of each chosen template, as plain JSON values."""
        try:
            fetched = datetime.fromtimestamp(curi.fetched_at, UTC)
            page = TemplatePage(curi.text, curi.url, curi.charset, fetched, curi.dom)
            encoded = msgspec.json.encode([read_records(self._templates[index], page) for index in chosen])
        except Exception as error:
            raise Unreadable(ascii(error)) from None
        if len(encoded) > MAX_RECORD_BYTES:
            raise Unreadable(f"its records take more than {MAX_RECORD_BYTES >> 20} MiB")
        return msgspec.json.decode(encoded, type=list[list[FieldValues]])


class Fields(Processor):
    """Writes records to items/NAME.jsonl from each page whose URL a template matches, and warns if fields go empty.

    templates:
      - {name: phones, url: /mobile/, fields: {title: h1, price: {css: .price, type: price}}}
    """

    stage = Stage.EXTRACT
    warns_on_reshard = False

    class Settings(Processor.Settings):
        templates: list[Template] = Field(min_length=1)
        """Each has a `name` and `fields`, and may have `url` and `each`."""

    async def open(self) -> None:
        self._templates: list[Template] = self.settings.templates
        self._urls = [
            UserPattern(each.url or "", f"{self.name}.url", f"{each.name} reads such pages", extended=bool(each.url))
            for each in self._templates
        ]
        self._has_images = any(template.image_fields() for template in self._templates)
        self._images = RecordImages(self)
        self._monitor_templates()
        self._recording = asyncio.Lock()
        self._reader = _Reader(self._templates)
        # This starts a worker, so that other extractors parse even the first page where the templates will read it.
        await self.offload(None, len, self._templates, pure=True, seconds=MAX_SECONDS)

    def _monitor_templates(self) -> None:
        self._health = []
        counts = Counter[str]()  # templates may share a name
        for template in self._templates:
            counts[template.name] += 1
            self._health.append(TemplateHealth(self, template, f"{template.name} {counts[template.name]}"))
        subjects = [subject for health in self._health for subject in health.subjects()]
        for gone in set(self.state.get("subjects", ())).difference(subjects):
            self.warn(gone, None)
        self.state["subjects"] = subjects

    def should_process(self, curi: CrawlURI) -> bool:
        return self._has_images if curi.redirect else curi.status == 200 and curi.is_html

    async def process(self, curi: CrawlURI) -> None:
        if curi.redirect:
            async with self._recording:
                self._images.note_redirect(curi)
            return
        chosen = [index for index, pattern in enumerate(self._urls) if _is_for(pattern, curi.url)]
        if not chosen:
            return
        found = await self._read(curi, chosen)
        # It is held until the writes are visible, so that no page's counts or images are lost.
        async with self._recording:
            for index, records in zip(chosen, found, strict=True):
                template = self._templates[index]
                self._health[index].count(curi.url, records)
                images = template.image_fields()
                await self._images.link_images(curi, records, images)
                async for record in paced(records):
                    curi.emit(template.name, {"url": curi.url, **self._images.with_files(record, images)})

    async def _read(self, curi: CrawlURI, chosen: list[int]) -> list[list[FieldValues]]:
        size = await self.offload(curi, lambda: len(curi.body))
        seconds = MAX_SECONDS + MAX_SECONDS_PER_BYTE * size
        try:
            return await self.offload(curi, self._reader.read, chosen, curi, pure=True, seconds=seconds)
        except TimeoutError:
            raise Unreadable("the templates took too long on this page") from None

    async def pass_ended(self, complete: bool) -> None:
        for health in self._health if complete else ():
            health.pass_completed()


def _is_for(pattern: UserPattern, url: str) -> bool:
    """Whether a template's `url` matches. It is also tried with escapes decoded, so it can be written in Chinese."""
    forms = (url, unquote(url)) if "%" in url else (url,)
    return any(pattern.test(form, url) is not False for form in forms)
