"""The console's pages. They are rendered on the server, and their forms work without JavaScript.

Begin with `rendering.py` and `job.py`. It imports the engine, `jobs`, and the console but for `heritrix`."""

from functools import partial
from pathlib import Path

from aiohttp import web

from toecrawl.webui.archive_tasks import ArchiveTasks
from toecrawl.webui.images.gallery import Gallery
from toecrawl.webui.manual import routes as manual
from toecrawl.webui.pages import (
    alerts,
    archive,
    editor,
    effects,
    frontier,
    items,
    job,
    jobs,
    listings,
    live_check,
    log,
    new,
    search,
    secrets,
    watching,
)
from toecrawl.webui.pages.rendering import add_flash_stores

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def add_pages(app: web.Application) -> None:
    add_flash_stores(app)
    gallery = app[items.GALLERY] = Gallery()
    app.on_cleanup.append(gallery.close)
    tasks = app[archive.TASKS] = ArchiveTasks()
    app.on_shutdown.append(tasks.close)
    for module in (jobs, new, editor, effects, job, log, frontier, listings, archive, items, search, watching, alerts):
        app.add_routes(module.routes)
    for module in (live_check, manual, secrets):
        app.add_routes(module.routes)
    secrets.load_secrets(app)
    for path in (Path(__file__).parents[1] / "static").iterdir():
        if path.suffix in _TYPES:
            app.router.add_get(f"/static/{path.name}", partial(_serve, path.read_bytes(), _TYPES[path.suffix]))


async def _serve(body: bytes, content_type: str, request: web.Request) -> web.Response:
    return web.Response(body=body, content_type=content_type, charset="utf-8")
