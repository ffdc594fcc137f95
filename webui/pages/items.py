"""A job's items as a table, and the thumbnails in it."""

import asyncio

from aiohttp import hdrs, web

from toecrawl.jobs.output.items.exporting import usable_formats
from toecrawl.jobs.output.items.files import item_file, item_names
from toecrawl.jobs.output.items.search import search_items
from toecrawl.webui.images.gallery import Gallery
from toecrawl.webui.images.thumbnail import CONTENT_TYPE
from toecrawl.webui.pages.cells import SHORT_TEXT, Grid
from toecrawl.webui.pages.job import folder_of, job_page

routes = web.RouteTableDef()
GALLERY = web.AppKey("gallery", Gallery)


@routes.get("/jobs/{name}/items")
async def items(request: web.Request) -> web.Response:
    folder, text = folder_of(request), request.query.get("text", "").strip()
    kinds = item_names(folder)
    if not (kind := request.query.get("kind") or next(iter(kinds), "")):
        return await job_page(request, "items.html", "Items", kinds=[])
    file = await item_file(folder, kind)
    page = await asyncio.to_thread(search_items, file, text, request.query.get("before"))
    grid = await asyncio.to_thread(Grid, page.items)
    images, is_indexed = await request.app[GALLERY].images_among(folder, grid.url_keys) if grid.url_keys else ((), True)
    return await job_page(
        *(request, "items.html", "Items"),
        kinds=kinds,
        kind=kind,
        typed={"text": text},
        page=page,
        grid=grid,
        images=images,
        is_indexed=is_indexed,
        is_older="before" in request.query,
        formats=usable_formats(),
        short_text=SHORT_TEXT,
    )


@routes.get("/jobs/{name}/thumbnails/{key}")
async def thumbnail(request: web.Request) -> web.Response:
    try:
        key = bytes.fromhex(request.match_info["key"])
    except ValueError:
        raise web.HTTPNotFound from None
    if image := await request.app[GALLERY].thumbnail(folder_of(request), key):
        return web.Response(body=image, content_type=CONTENT_TYPE)
    return web.Response(status=303, headers={hdrs.LOCATION: "/static/no-preview.svg"})
