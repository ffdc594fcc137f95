"""The `fields` processor: applies the job's templates to each page."""

import asyncio
from collections import Counter
from urllib.parse import unquote

from pydantic import Field

from toecrawl.engine.api import CrawlURI, Processor, Stage
from toecrawl.engine.patterns.user_pattern import UserPattern
from toecrawl.processors.extract.fields.health import TemplateHealth
from toecrawl.processors.extract.fields.pictures import RecordImages
from toecrawl.processors.extract.fields.template import Template
from toecrawl.processors.extract.fields.worker_pool import WorkerPool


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
        self._workers = WorkerPool(self._templates)
        await asyncio.to_thread(self._workers.open)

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
            self._images.note_redirect(curi)
            return
        chosen = [index for index, pattern in enumerate(self._urls) if _is_for(pattern, curi.url)]
        if not chosen:
            return
        found = await self.offload(curi, self._workers.read, chosen, curi, heavy=True)
        for index, records in zip(chosen, found, strict=True):
            template = self._templates[index]
            self._health[index].count(curi.url, records)
            for record in self._images.link_images(curi, records, template.image_fields()):
                curi.emit(template.name, {"url": curi.url, **record})

    async def pass_ended(self, complete: bool) -> None:
        for health in self._health if complete else ():
            health.pass_completed()

    async def close(self) -> None:
        await asyncio.to_thread(self._workers.close)


def _is_for(pattern: UserPattern, url: str) -> bool:
    """Whether a template's `url` matches. It is also tried with escapes decoded, so it can be written in Chinese."""
    forms = (url, unquote(url)) if "%" in url else (url,)
    return any(pattern.test(form, url) is not False for form in forms)
