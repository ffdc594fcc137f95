"""A job's items as a table, and the thumbnails in it."""

from aiohttp import hdrs, web

from toecrawl.jobs.output.items.files import check_item_name, item_names
from toecrawl.jobs.output.search.documents import NOT_CONTENT
from toecrawl.jobs.output.search.finding import Results, Search
from toecrawl.webui.images.gallery import Gallery
from toecrawl.webui.images.thumbnail import CONTENT_TYPE, LARGE_SIDE, SIDE
from toecrawl.webui.pages.cells import SHORT_TEXT, Grid
from toecrawl.webui.pages.job import folder_of, job_page, status_of
from toecrawl.webui.pages.search import SearchForm

routes = web.RouteTableDef()
GALLERY = web.AppKey("gallery", Gallery)
_ROWS = 50


@routes.get("/jobs/{name}/items")
async def items(request: web.Request) -> web.Response:
    job, folder, form = await status_of(request), folder_of(request), SearchForm.of(request)
    kinds = item_names(folder)
    if not (kind := form.typed.get("kind") or min(kinds, key=lambda name: name in NOT_CONTENT, default="")):
        return await job_page(request, "items.html", "Items", job=job, is_list=True, kinds=[])
    check_item_name(kind, kinds)
    form.typed["kind"] = kind

    def look(search: Search) -> tuple[Results, Grid]:
        grid = Grid(search.items(form.offset, _ROWS))
        return search.summary([]), grid

    grid = await form.run(request, look) or Grid([])
    images, is_indexed = await request.app[GALLERY].images_among(folder, grid.url_keys) if grid.url_keys else ((), True)
    return await job_page(
        *(request, "items.html", "Items", 422 if form.error else 200),
        **form.values,
        job=job,
        is_list=True,
        kinds=kinds,
        kind=kind,
        size=_ROWS,
        grid=grid,
        images=images,
        is_indexed=is_indexed,
        short_text=SHORT_TEXT,
    )


@routes.get("/jobs/{name}/photos/{key:[0-9a-f]{32}}")
async def photo(request: web.Request) -> web.Response:
    url = request.query.get("url", "")
    return await job_page(request, "photo.html", "Items", key=request.match_info["key"], url=url)


@routes.get("/jobs/{name}/thumbnails/{key}")
async def thumbnail(request: web.Request) -> web.Response:
    try:
        key = bytes.fromhex(request.match_info["key"])
    except ValueError:
        raise web.HTTPNotFound from None
    side = LARGE_SIDE if "large" in request.query else SIDE
    if image := await request.app[GALLERY].thumbnail(folder_of(request), key, side):
        return web.Response(body=image, content_type=CONTENT_TYPE)
    return web.Response(status=303, headers={hdrs.LOCATION: "/static/no-preview.svg"})
