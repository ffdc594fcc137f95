"""The pages Matches and Changes."""

import asyncio
from collections.abc import Mapping
from typing import TypeVar

import msgspec
from aiohttp import web

from toecrawl.engine.errors import JobError
from toecrawl.jobs.output.items.changes import ChangeFilter, find_changes
from toecrawl.jobs.output.items.matches import Matches, MatchFilter
from toecrawl.webui.api.watching import Marking
from toecrawl.webui.language import ngettext
from toecrawl.webui.pages.findings import ShownChange, ShownMatch
from toecrawl.webui.pages.job import folder_of, job_page, status_of
from toecrawl.webui.pages.mentions import plot_mentions
from toecrawl.webui.pages.paths import job_path
from toecrawl.webui.pages.reading import query_number, typed_fields
from toecrawl.webui.pages.rendering import see_other

routes = web.RouteTableDef()
_ON_A_PAGE = 50
Form = TypeVar("Form", bound=msgspec.Struct)


def _read(given: Mapping[str, str], kind: type[Form]) -> tuple[Form, dict[str, str]]:
    """Convert a query or form to a Struct. Also returns the fields that were filled in, as they were typed."""
    names = [field.encode_name for field in msgspec.structs.fields(kind)]
    typed = {name: given[name].encode(errors="replace").decode() for name in names if given.get(name)}
    try:
        return msgspec.convert(typed, kind, strict=False), typed
    except msgspec.ValidationError as error:
        field = str(error).rpartition("$.")[2].removesuffix("`")
        cause = f"`{field}` must be a date, such as 2025-01-31" if field in ("since", "until") else error
        raise JobError(f"the form is wrong: {cause}") from None


@routes.get("/jobs/{name}/matches")
async def matches(request: web.Request) -> web.Response:
    wanted, typed = _read(request.query, MatchFilter)
    before = query_number(request, "before")
    job = await status_of(request)
    page = await asyncio.to_thread((await Matches.of(folder_of(request))).page, wanted, before, _ON_A_PAGE)
    return await job_page(
        *(request, "matches.html", "Matches"),
        job=job,
        is_list=True,
        typed=typed,
        wanted=wanted,
        before=before,
        page=page,
        matches=[ShownMatch(match) for match in page.matches],
        mentions=plot_mentions(page.days, page.tones),
    )


@routes.post("/jobs/{name}/matches")
async def mark(request: web.Request) -> web.Response:
    """Mark matches as read or unread. The query has the filter and the place of the page to go back to."""
    wanted, typed = _read(request.query, MatchFilter)
    before = query_number(request, "before")
    fields, name = await typed_fields(request), request.match_info["name"]
    marking, _ = _read(fields, Marking)
    found = await Matches.of(folder_of(request))
    changed = await asyncio.to_thread(found.mark, marking.read, wanted, marking.ref, marking.upto)
    if marking.ref is None:
        if marking.read:
            done = ngettext("{count:,} match marked as read.", "{count:,} matches marked as read.", changed)
        else:
            done = ngettext("{count:,} match marked as unread.", "{count:,} matches marked as unread.", changed)
        return see_other(request, job_path(name, "matches", **typed), done.format(count=changed))
    row = fields.get("row", "")
    anchor = f"#row-{row}" if row.isascii() and row.isdigit() else ""
    return see_other(request, job_path(name, "matches", before=before, **typed) + anchor)


@routes.get("/jobs/{name}/changes")
async def changes(request: web.Request) -> web.Response:
    wanted, typed = _read(request.query, ChangeFilter)
    before = query_number(request, "before")
    job = await status_of(request)
    page = await find_changes(folder_of(request), wanted, before, _ON_A_PAGE)
    return await job_page(
        *(request, "changes.html", "Changes"),
        job=job,
        is_list=True,
        typed=typed,
        wanted=wanted,
        before=before,
        page=page,
        changes=[ShownChange(item) for item in page.changes],
    )
