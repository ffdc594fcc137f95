"""Serves the manual. Each page keeps its file's name, so the links between pages hold as they are written."""

import asyncio

from aiohttp import web

from toecrawl.webui.manual import book
from toecrawl.webui.pages.rendering import render, see_other

routes = web.RouteTableDef()


@routes.get("/manual")
async def look_up(request: web.Request) -> web.Response:
    if key := request.query.get("setting", "")[:200]:
        return see_other(request, book.setting_path(key) or book.manual_path(book.REFERENCE))
    return see_other(request, book.manual_path())


@routes.get("/manual/{file:.+}")
async def read(request: web.Request) -> web.StreamResponse:
    name = request.match_info["file"]
    if name not in book.files():
        raise web.HTTPNotFound
    if not name.endswith(".md"):
        return web.FileResponse(book.files()[name])
    return render(request, "manual.html", page=await asyncio.to_thread(book.page, name))
