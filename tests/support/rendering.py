"""Pages that scripts build, for crawls with a real Chromium."""

import base64
import json
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

from support.site import reply
from toecrawl import Processor, Stage

needs_chromium = pytest.mark.skipif(
    not shutil.which("chromium") and not os.environ.get("CI"), reason="Chromium is not installed"
)
ALWAYS = {"mode": "always", "tabs": 2}
PNG = reply(
    base64.b64decode(
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
    ),
    "image/png",
)
_HELPERS = """
const pic = (name, to = document.body) => to.append(Object.assign(new Image(40, 40), {src: `/${name}.png`}));
const add = (html, to = document.body) => to.insertAdjacentHTML("beforeend", html);
const get = (...given) => fetch(...given).then(answer => answer.json());
"""


def markup(script, body=""):
    return f"<!doctype html><title>app</title><body>{body}<script>{_HELPERS}{script}</script>"


def app(script, body="", **options):
    return reply(markup(script, body), **options)


def js(source, **options):
    return reply(source, "text/javascript", **options)


def data(value, **options):
    return reply(json.dumps(value), "application/json", **options)


def archived(output):
    return Counter(record.url for record in output.records(None) if record.kind in ("response", "revisit"))


def notes(output, url):
    return output.line(url)[11].split(",")


def browsers_under(folder):
    """The live processes whose command line names this folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            found += [int(process.name)] if str(folder).encode() in (process / "cmdline").read_bytes() else []
        except OSError:
            continue
    return found


def shown_text(curi):
    return " ".join(" ".join(curi.dom.xpath("//body//text()[not(parent::script)]")).split())


class Texts(Processor):
    """Emits each page's text, as a later processor sees it."""

    stage = Stage.EXTRACT

    async def process(self, curi):
        if curi.is_html:
            curi.emit(
                "texts", {"url": curi.url, "text": await self.offload(curi, shown_text, curi, pure=True, seconds=30)}
            )


def texts(output):
    return {item["url"]: item["text"] for item in output.items("texts")}
