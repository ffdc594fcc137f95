"""The table of items, its thumbnails, and the API behind them."""

import csv
import gzip
import io
import re
import shutil
import socket
import subprocess
import threading
import time
from http.client import IncompleteRead

import pytest
from PIL import Image

from support.console import Console
from support.items import emitter, page_of, write_items
from support.site import Site, raw, redirect, reply
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.archive import image_index as index
from toecrawl.jobs.output.archive.image_index import ImageIndex, url_key
from toecrawl.webui.images import gallery
from toecrawl.webui.images.thumbnail import thumbnail
from toecrawl.webui.pages.cells import Grid

SECRET = b"<script>alert(1)</script>"
COLOURS = {"/red.png": (255, 0, 0), "/packed": (0, 255, 0), "/moved": (255, 0, 0), "/%E5%9B%BE.gif": (0, 0, 255)}


def picture(colour, kind="PNG", size=(400, 200), **options):
    Image.new("RGB", size, colour).save(out := io.BytesIO(), kind, **options)
    return out.getvalue()


def in_chunks(body):
    head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Encoding: gzip\r\n\r\n"
    body = gzip.compress(body)
    return raw(head + b"".join(b"%x\r\n%b\r\n" % (len(part), part) for part in (body[:3], body[3:], b"")))


@pytest.fixture(scope="module")
def site():
    site = Site(
        {
            "/red.png": reply(picture("red") + SECRET, "image/png"),
            "/packed": in_chunks(picture("lime", "JPEG")),
            "/moved": redirect("red.png"),
            "/%E5%9B%BE.gif": reply(picture("blue", "GIF"), "application/octet-stream"),
            "/drawing.svg": reply(b"<svg xmlns='http://www.w3.org/2000/svg'>" + SECRET + b"</svg>", "image/svg+xml"),
            "/page.png": reply(SECRET, "image/png"),
            "/broken.png": reply(picture("red")[:60], "image/png"),
        }
    )
    url, targets = site.url, list(site.routes)
    item = {
        "photo": url("/red.png#zoom"),
        "photos": [url("/packed"), {"src": url("/moved"), "alt": "Back"}, url("/图.gif")],
        "others": [url(target) for target in ("/drawing.svg", "/page.png", "/broken.png", "/never.png")],
    }
    site.routes["/"] = page_of(*({"n": f"number {n}"} for n in range(60)), item, links=targets)
    yield site
    site.close()


@pytest.fixture(scope="module")
def console(tmp_path_factory, site):
    with pytest.MonkeyPatch.context() as patch, Console(tmp_path_factory.mktemp("items")) as console:
        patch.setattr(gallery, "WAIT_SECONDS", 30)
        console.create("shop", site.url(), processors=[emitter(tmp_path_factory.mktemp("plugin"))])
        console.act("shop", "start")
        console.wait("shop", "finished")
        with (console.root / "shop/items/things.jsonl").open("a") as file:
            file.write('{"n":"uncommitted"}\n')
        yield console


@pytest.fixture
def copy(console, request):
    """The name and folder of a copy of the crawl, without an index."""
    name = request.node.name[:60]
    return name, shutil.copytree(console.root / "shop", console.root / name, ignore=shutil.ignore_patterns("images.*"))


def thumbnails(console, name="shop"):
    page = console.get(f"/jobs/{name}/items")
    assert page.status == 200, page.text
    return {alt.rpartition("/")[2]: src for src, alt in re.findall(r'<img[^>]*src="(.*?)" alt="(.*?)"', page.text)}


def test_archived_images_get_thumbnails_that_hold_only_their_pixels(console, site):
    asked, found = len(site.requests), thumbnails(console)
    assert list(found) == ["red.png#zoom", "packed", "moved", "图.gif", "broken.png"]
    for source, colour in zip(found.values(), COLOURS.values(), strict=False):
        answer = console.get(source)
        assert answer.headers["Content-Type"] == "image/webp" and SECRET not in answer.body
        image = Image.open(io.BytesIO(answer.body))
        assert image.size == (192, 96) and image.getpixel((50, 50)) == pytest.approx(colour, abs=8)
        assert console.get(source, token=None).status == 401
    for source in (found["broken.png"], f"/jobs/shop/thumbnails/{url_key(site.url('/drawing.svg')).hex()}"):
        assert console.get(source).headers["Location"] == "/static/no-preview.svg"
    assert len(site.requests) == asked


def test_thumbnails_follow_a_warc_as_it_grows_is_closed_and_is_moved_away(console, copy, site, monkeypatch):
    name, folder = copy
    (closed,) = folder.glob("warcs/*")
    whole, growing = closed.read_bytes(), closed.rename(f"{closed}.open")
    ImageIndex(CrawlFolder(folder)).update(threading.Event())
    places = ImageIndex(CrawlFolder(folder)).locate([url_key(site.url(target)) for target in COLOURS])
    last = max(offset for _, offset in places.values())
    (folder / "state/images.v1.sqlite").unlink()

    starts, members = [], index.members
    monkeypatch.setattr(index, "members", lambda file, *rest: starts.append(file.tell()) or members(file, *rest))
    growing.write_bytes(whole[: last + 50])
    assert 0 < len(thumbnails(console, name)) < 5
    growing.write_bytes(whole)
    assert len(found := thumbnails(console, name)) == 5
    growing.rename(closed)
    assert console.get(found["packed"]).status == 200
    assert thumbnails(console, name) == found
    assert starts == [0, last]

    moved = closed.rename(folder / closed.name)
    assert thumbnails(console, name) == {} and console.get(found["packed"]).status == 303
    moved.rename(closed)
    assert thumbnails(console, name) == found


def test_a_damaged_index_is_built_again(console, copy):
    name, folder = copy
    (folder / "state/images.v1.sqlite").write_bytes(b"rubbish" * 1000)
    thumbnails(console, name)
    assert len(thumbnails(console, name)) == 5


def test_a_thumbnail_is_upright_and_without_metadata_and_a_huge_image_gets_none():
    (exif := Image.Exif()).update({0x0112: 6, 0x010E: "private words"})
    small = thumbnail(picture("red", "JPEG", exif=exif))
    assert Image.open(io.BytesIO(small)).size == (96, 192) and b"private" not in small
    Image.new("1", (6000, 5000)).save(huge := io.BytesIO(), "PNG")
    assert thumbnail(huge.getvalue()) is None
    assert thumbnail(picture("red", "TIFF")) is None


def test_the_api_pages_and_searches_committed_items(console):
    first = console.get("/api/jobs/shop/items/things?text=NUMBER+5&limit=12").json
    rest = console.get(f"/api/jobs/shop/items/things?text=NUMBER+5&before={first['before']}").json
    wanted = [f"number {n}" for n in reversed(range(60)) if "5" in str(n)]
    assert ([item["n"] for item in first["items"] + rest["items"]], rest["before"]) == (wanted, None)
    assert console.get("/api/jobs/shop/items/things?text=uncommitted").json["items"] == []


def test_an_export_is_a_download(console):
    answer = console.get("/api/jobs/shop/items/things/export?pass=1")
    assert answer.headers["Content-Disposition"] == 'attachment; filename="things.csv"'
    rows = list(csv.DictReader(io.StringIO(answer.body.decode("utf-8-sig"))))
    assert [row["n"] for row in rows] == [*(f"number {n}" for n in range(60)), ""]


@pytest.mark.parametrize(
    "path, status, words",
    [
        ("other", 404, "there are: things"),
        ("..%2Fjob/export", 404, "there are: things"),
        ("things/export?format=xls", 422, "format"),
        ("things/export?pass=7", 422, "things has no items of pass 7"),
    ],
)
def test_a_wrong_request_is_explained(console, path, status, words):
    answer = console.get(f"/api/jobs/shop/items/{path}")
    assert answer.status == status and words in answer.json["error"]


def test_an_export_that_fails_midway_or_loses_its_reader_ends(console, copy):
    name, folder = copy
    write_items(folder, [b'{"text":"%b"}\n' % (b"x" * 1000) * 30_000, b"damaged\n"], "long")
    path = f"/api/jobs/{name}/items/long/export?format=jsonl"
    with pytest.raises((IncompleteRead, ConnectionError)):
        console.get(path)

    def is_exporting():
        return str(folder) in subprocess.check_output(["ps", "-ww", "-A", "-o", "args="], text=True)

    with socket.create_connection(("127.0.0.1", console.port)) as reader:
        request = f"GET {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {console.token}\r\n\r\n"
        reader.sendall(request.encode())
        assert reader.recv(12) == b"HTTP/1.1 200" and is_exporting()
    deadline = time.monotonic() + 30
    while is_exporting():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_huge_item_is_cut_down_and_says_by_how_much():
    grid = Grid([{"pass": 1, "text": "x" * 100_000, "list": [[1] * 1000] * 1000, **{f"k{n}": n for n in range(100)}}])
    text, lists = grid.rows[0][:2]
    assert (len(grid.columns(())), grid.omitted_columns, grid.columns(())[-1][0]) == (40, 63, "pass")
    assert len(text.text) + text.omitted == 100_000 and text.omitted
    assert len(lists.parts) + lists.omitted == 1000 and sum(len(part.parts) for _, part in lists.parts) <= 400


def test_the_latest_capture_is_that_of_the_shard_file_that_began_last(copy, site):
    _, folder = copy
    (closed,) = folder.glob("warcs/*")
    newest = shutil.copy(closed, folder / "warcs/shop-29990101000000-00000-0.warc.gz")
    closed.rename(folder / "warcs/shop-20200101000000-00007-1.warc.gz")
    (images := ImageIndex(CrawlFolder(folder))).update(threading.Event())
    assert [path for path, _ in images.locate([url_key(site.url("/red.png"))]).values()] == [newest]
