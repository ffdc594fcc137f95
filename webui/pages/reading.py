"""What a browser sent: form fields, uploads and numbers in the query."""

import asyncio
import re

from aiohttp import web

from toecrawl.engine.errors import JobError
from toecrawl.jobs.config.job import as_name
from toecrawl.jobs.config.problems import shown
from toecrawl.webui.pages.rendering import UPLOADS


async def typed_fields(request: web.Request) -> dict[str, str]:
    """The form's text fields. A browser sends each line end as CRLF, which becomes LF."""
    form = await request.post()
    return {name: value.replace("\r\n", "\n") for name, value in form.items() if isinstance(value, str)}


async def uploaded_files(request: web.Request, leave_kept: bool = False) -> dict[str, bytes]:
    """The uploads kept from this form's last try, and then the new ones. Each name is made fit for `files/`."""
    form = await request.post()
    store, ticket = request.app[UPLOADS], str(form.get("kept", ""))
    uploads = dict((store.peek(ticket) if leave_kept else store.take(ticket)) or {})
    for field in form.values():
        if isinstance(field, web.FileField):
            uploads.pop(name := as_name(field.filename), None)
            uploads[name] = await asyncio.to_thread(field.file.read)
    return uploads


def keep_uploads(request: web.Request, uploads: dict[str, bytes]) -> dict[str, object]:
    """Keep a refused form's uploads, as a page cannot fill a file field. Returns values for the template."""
    return {"uploads": list(uploads), "ticket": request.app[UPLOADS].keep(uploads) if uploads else ""}


def query_number(request: web.Request, name: str) -> int | None:
    if not (text := request.query.get(name, "")):
        return None
    if not re.fullmatch("[0-9]{1,18}", text):
        raise JobError(f"`{name}` must be a whole number (found {shown(text)})")
    return int(text)
