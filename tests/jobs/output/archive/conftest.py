import asyncio
import gzip
import io
import shutil
import time
from types import SimpleNamespace

import pytest
from PIL import Image

from support.crawling import loopback_resolver, order
from support.passes import next_pass, tagged
from support.site import Site, in_turn, raw, redirect, reply
from toecrawl import open_crawl
from toecrawl.engine.web.codings import zstd

HOME = """<title>Tide  tables</title><link rel=stylesheet href=same.css><link rel=stylesheet href=tagged.css>
<h1>Tides</h1><p>%s</p><img id=same src=same.png><img id=tagged src=tagged.png><img id=moved src=moved.png>
<a href=chunked.html>1</a><a href=潮汐.html?b=2&a=1>2</a><a href=Case>3</a><a href=case>4</a><a href=gone>5</a>
<a href=large.bin>6</a>"""
CHUNKED = "<title>In chunks</title><link rel=stylesheet href=tagged.css><h1>Chunks</h1><img src=same.png>"
CHINESE = "<meta charset=gbk><title>潮汐表</title><link rel=stylesheet href=same.css><h1>今日潮汐</h1>"
LARGE = bytes(range(256)) * 6000


def png(width):
    Image.new("RGB", (width, 5), "teal").save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def in_chunks(body):
    packed = gzip.compress(body.encode(), mtime=0)
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n"
    return raw(head + b"9\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n" % (packed[:9], len(packed) - 9, packed[9:]))


def in_one_chunk(image):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: image/png\r\nTransfer-Encoding: chunked\r\n\r\n"
    return raw(head + b"%x\r\n%s\r\n0\r\n\r\n" % (len(image), image))


def as_asked(body, kind):
    packed = reply(zstd.compress(body), kind, headers={"Content-Encoding": "zstd"})
    return lambda request: packed if "zstd" in request.headers["accept-encoding"] else reply(body, kind)


@pytest.fixture(scope="session")
def two_passes(tmp_path_factory):
    """The home page changes. All else is a revisit in the second pass: by a 304 if it is `tagged`, or by digest."""
    site = Site(
        {
            "/": in_turn(reply(HOME % "low water"), reply(HOME % "high water")),
            "/same.css": as_asked(b"h1 { color: rgb(1, 2, 3) }", "text/css"),
            "/tagged.css": tagged("h1 { font-size: 41px; background: url(back.png) }", "text/css"),
            "/same.png": in_turn(reply(png(11), "image/png"), in_one_chunk(png(11))),
            "/tagged.png": tagged(png(12), "image/png"),
            "/moved.png": redirect("/there.png"),
            "/there.png": in_turn(in_one_chunk(png(13)), reply(png(13), "image/png")),
            "/back.png": reply(png(14), "image/png"),
            "/chunked.html": in_chunks(CHUNKED),
            "/%E6%BD%AE%E6%B1%90.html?b=2&a=1": tagged(CHINESE.encode("gbk")),
            "/Case": reply("upper", "text/plain"),
            "/case": reply("lower \x1b[31m", "text/plain"),
            "/large.bin": reply(LARGE, "application/octet-stream"),
        },
        host="www.tides.test",
    )
    folder, settings = tmp_path_factory.mktemp("archive") / "潮汐", {"name": "潮汐"}
    asyncio.run(open_crawl(order(site.url(), **settings), folder, resolver=loopback_resolver).run())
    between = time.strftime("%Y%m%d%H%M%S", time.gmtime())
    time.sleep(1.01 - time.time() % 1)  # an index knows only whole seconds
    output = asyncio.run(next_pass(folder, site.url(), **settings))
    site.close()
    bodies = {"/chunked.html": CHUNKED.encode(), "/潮汐.html?b=2&a=1": CHINESE.encode("gbk"), "/large.bin": LARGE}
    return SimpleNamespace(folder=folder, url=site.url, between=between, output=output, bodies=bodies)


@pytest.fixture
def folder(two_passes, tmp_path):
    """A copy that may be changed."""
    return shutil.copytree(two_passes.folder, tmp_path / "copy", ignore=shutil.ignore_patterns("indexes", "*.wacz"))
