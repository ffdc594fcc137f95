"""The console's Archive page."""

import html
import io
import re
import time
import zipfile
from base64 import b64decode
from urllib.parse import quote

import pytest
from PIL import Image

from support.console import Console
from support.rendering import PNG, needs_chromium
from support.site import Site, in_turn, reply, text

PAGE = "/jobs/shop/archive"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    home = reply("<body bgcolor=#ff0000><img src=late.png><a href='/gone?<b>'>x</a>")
    site = Site({"/": home, "/late.png": in_turn(text("no", status=403), PNG)})
    with Console(tmp_path_factory.mktemp("root")) as console:
        console.create("shop", site.url())
        assert "Nothing is archived yet" in console.get(PAGE).text
        assert console.request("POST", f"{PAGE}/patch").status == 409
        console.act("shop", "start")
        console.wait("shop", "finished")
        yield console, site
    site.close()


def after(console, task):
    assert console.request("POST", f"{PAGE}/{task}").status == 303
    deadline = time.monotonic() + 60
    while re.search(">(Running|Waiting)</span>", page := console.get(PAGE).text) and time.monotonic() < deadline:
        time.sleep(0.2)
    return page


def test_the_report_shows_a_gap_until_it_is_patched(shop):
    console, site = shop
    page = after(console, "check")
    assert ("<td>Missing embed</td>" in page, "<td>HTTP 403 Forbidden</td>" in page) == (True, True)
    assert ("<td>Broken link</td>" in page, "gone?<b>" in page) == (True, False)
    page = after(console, "patch")
    assert ("Patched: got 1 of the 1 URL tried." in page, "<td>Missing embed</td>" in page) == (True, False)
    assert (len(site.asked("/late.png")), console.job("shop")["state"]) == (2, "finished")


def test_a_wacz_is_packed_and_downloaded(shop):
    console, _ = shop
    assert console.get(f"{PAGE}/wacz").status == 404
    assert console.request("POST", f"{PAGE}/pack").status == 303
    assert console.request("POST", f"{PAGE}/check").status == 409
    assert ">Cancelled<" in after(console, "cancel")
    assert ">Done<" in after(console, "pack")
    assert "pages/pages.jsonl" in zipfile.ZipFile(io.BytesIO(console.get(f"{PAGE}/wacz").body)).namelist()


@needs_chromium
def test_a_picture_of_an_archived_page(shop):
    console, site = shop
    why = console.get(f"/jobs/shop/why?url={quote(site.url())}").text
    page = console.get(html.unescape(re.search(f'href="({PAGE}/picture[^"]+)"', why)[1])).text
    picture = Image.open(io.BytesIO(b64decode(re.search('base64,([^"]+)"', page)[1])))
    assert picture.convert("RGB").getpixel((600, 600)) == (255, 0, 0)
    refused = console.get(f"{PAGE}/picture?url=--help%00<i>")
    assert (refused.status, "--help" in refused.text and "Usage" not in refused.text, "<i>" in refused.text) == (
        422,
        True,
        False,
    )
