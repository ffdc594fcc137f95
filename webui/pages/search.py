"""The Search page, of one job or of all, and the form that it shares with Items."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

import msgspec
from aiohttp import web

from toecrawl.engine.errors import JobError
from toecrawl.engine.translation.language import marked
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.items.exporting import usable_formats
from toecrawl.jobs.output.items.files import item_names
from toecrawl.jobs.output.search.documents import PAGES
from toecrawl.jobs.output.search.finding import Results, Search
from toecrawl.jobs.output.search.query import FILTERS
from toecrawl.webui.api.search import JobSearch, run_search
from toecrawl.webui.keys import MANAGER
from toecrawl.webui.language import _, named
from toecrawl.webui.pages.cells import label
from toecrawl.webui.pages.job import job_page
from toecrawl.webui.pages.reading import query_number
from toecrawl.webui.pages.rendering import render

routes = web.RouteTableDef()
WAIT_SECONDS = 5.0
_HITS = 20
_LISTED_FIELDS = 80
_SIGNS = {
    ":": marked("has"),
    "=": marked("is"),
    "!=": marked("is not"),
    "<": marked("is under"),
    "<=": marked("is at most"),
    ">": marked("is over"),
    ">=": marked("is at least"),
}


@dataclass
class SearchForm:
    """What was typed into the form, and what came of it."""

    path: str
    job: str
    typed: dict[str, str]
    offset: int
    error: str = ""
    order: str = ""
    """The sort that was used, which the query's words may have asked for."""
    results: Results = field(default_factory=lambda: Results([], 0, 0, 0, [], False))
    fields: list[str] = field(default_factory=list)
    passes: dict[int, int] = field(default_factory=dict)

    @classmethod
    def of(cls, request: web.Request) -> "SearchForm":
        given = {name: value.encode(errors="replace").decode().strip() for name, value in request.query.items()}
        given.setdefault("q", given.get("text", ""))
        typed = {name: given[name] for name in ("q", *FILTERS, "pass", "duplicates") if given.get(name)}
        name, sign, value = (given.get(part, "").replace('"', " ") for part in ("field", "is", "value"))
        if name and value and sign in _SIGNS:  # it joins the query, so that another condition can be added
            typed["q"] = f"{typed.get('q', '')} {_quoted(name)}{sign}{_quoted(value)}".strip()
        offset = min(query_number(request, "offset") or 0, 10**9)
        return cls(request.path, request.match_info.get("name", ""), typed, offset)

    @property
    def is_narrowed(self) -> bool:
        return bool(self.typed.keys() - {"kind"})

    def link(self, **changes: object) -> str:
        """The address of this page, with some parameters changed."""
        given = {name: value for name, value in (self.typed | changes).items() if value}
        return f"{self.path}?{urlencode(given)}".removesuffix("?")

    def export_link(self, format_name: str) -> str:
        return f"/api/search/export?{urlencode({'job': self.job, **self.typed, 'format': format_name})}"

    async def run(self, request: web.Request, look: Callable[[Search], tuple[Results, Any]]) -> Any:
        """Search, and return the second thing that `look` gives. A wrong query leaves None, and an `error`."""

        def look_around(search: Search) -> tuple[Results, Any]:
            self.fields = [path for path in search.fields if path == label(path) and '"' not in path][:_LISTED_FIELDS]
            self.passes = search.indexes[0].passes() if self.job and search.indexes else {}
            self.order = "-" * search.query.is_descending + search.query.sort
            return look(search)

        values = self.typed | {"job": self.job, "duplicates": "duplicates" in self.typed}
        try:
            self.results, more = await run_search(
                request.app[MANAGER], msgspec.convert(values, JobSearch), WAIT_SECONDS, look_around
            )
        except JobError as error:
            self.error = str(error)
            return None
        return more

    @property
    def values(self) -> dict[str, Any]:
        """What the templates need."""
        names = [(path, path.partition(".")[2] if path.startswith("specs.") else path) for path in self.fields]
        sorts = [
            (sign + path, way.format(name=name))
            for path, name in names
            for sign, way in (("", _("{name}, lowest first")), ("-", _("{name}, highest first")))
        ]
        if (sort := self.typed.get("sort")) and sort not in dict(sorts):
            sorts.insert(0, (sort, sort))
        passes = [
            (str(number), _("Pass {number} ({count:,})").format(number=number, count=count))
            for number, count in reversed(self.passes.items())
        ]
        return {
            "form": self,
            "typed": self.typed,
            "errors": {"q": self.error} if self.error else {},
            "results": self.results,
            "field_choices": sorted(names, key=lambda choice: choice[0] != "price"),
            "sign_choices": [(sign, _(words)) for sign, words in _SIGNS.items()],
            "sort_choices": sorts,
            "order_in_use": "" if sort else dict(sorts).get(self.order, self.order),
            "pass_choices": [("", _("Latest")), *passes, ("all", _("Every pass"))],
            "formats": usable_formats(),
        }


def _quoted(text: str) -> str:
    return text if text.replace(".", "").replace(",", "").isalnum() else f'"{text}"'


@routes.get("/search")
@routes.get("/jobs/{name}/search")
async def search(request: web.Request) -> web.Response:
    form, manager = SearchForm.of(request), request.app[MANAGER]
    job = await manager.status(form.job) if form.job else None
    names = [form.job] if form.job else manager.names()
    folders = [CrawlFolder(manager.folder(name)) for name in names]
    kinds = await asyncio.to_thread(lambda: sorted({PAGES}.union(*map(item_names, folders))))
    if form.job or form.typed:  # a mere visit should not have every job indexed
        await form.run(request, lambda found: (found.results(form.offset, _HITS), None))
    status, values = (
        422 if form.error else 200,
        form.values | {"kinds": [(kind, named(kind, "kind")) for kind in kinds], "size": _HITS},
    )
    if form.job:
        return await job_page(request, "search.html", "Search", status, job=job, is_list=True, **values)
    return render(request, "search.html", status, job=None, **values)
