"""ReplayWeb.page; and pywb, wacz and cdxj-indexer, which have a venv of their own, as their needs clash with ours."""

import contextlib
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from support.servers import Server
from support.site import Reply, Site, reply

REPLAY_HOME, VIEWER_HOME = Path("/opt/toecrawl-replay"), Path("/opt/toecrawl-viewer")
"""Where .ci/run installs them."""


def replay_tool(name):
    """If it is not installed, the test is skipped, or in CI fails."""
    if not (path := shutil.which(name, path=REPLAY_HOME / "bin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed in {REPLAY_HOME}")
    return path


class Pywb(Server):
    """Replays a crawl folder as the collection `crawl`, set up as docs/archives.md says."""

    program = "wayback"

    def __init__(self, folder, crawl):
        super().__init__(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        collection = {"index_paths": f"{crawl}/indexes/", "archive_paths": f"{crawl}/warcs/"}
        settings = {"collections": {"crawl": collection}, "framed_replay": False}  # its frame is slow to load
        (self.folder / "config.yaml").write_text(json.dumps(settings))

    @classmethod
    def executable(cls):
        return replay_tool(cls.program)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def arguments(self):
        return ["--bind", "127.0.0.1", "--port", self.port, "--directory", self.folder]


_OPEN = """async () => {
    const worker = navigator.serviceWorker;
    await worker.register("/sw.js");
    while (!worker.controller) await new Promise(go => setTimeout(go, 20));
    await new Promise((done, fail) => {
        worker.onmessage = ({data}) => data.error ? fail(data.error) : data.msg_type == "collAdded" && done();
        worker.controller.postMessage({msg_type: "addColl", name: "c", file: {sourceUrl: `${location}crawl.wacz`}});
    });
}"""


def in_ranges(data):
    def answer(request):
        part, status, headers = data, 200, {"Accept-Ranges": "bytes"}
        if asked := re.fullmatch(r"bytes=(\d*)-(\d*)", request.headers.get("range", "")):
            start = int(asked[1]) if asked[1] else max(0, len(data) - int(asked[2]))
            part, status = data[start : int(asked[2]) + 1 if asked[1] and asked[2] else None], 206
            headers["Content-Range"] = f"bytes {start}-{start + len(part) - 1}/{len(data)}"
        (whole,) = reply(part, "application/zip", status, headers).parts
        return Reply([whole.removesuffix(part) if request.method == "HEAD" else whole])

    return answer


@contextlib.contextmanager
def replay_web_page(wacz):
    """A Playwright page whose service worker is ReplayWeb.page's, with this file as the collection `c`."""
    if not (worker := VIEWER_HOME / "package/sw.js").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"ReplayWeb.page is not installed in {VIEWER_HOME}")
    routes = {"/": "viewer", "/sw.js": reply(worker.read_bytes(), "text/javascript")}
    site = Site(routes | {"/crawl.wacz": in_ranges(wacz.read_bytes())})
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with contextlib.closing(site), sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline).new_page()
        page.goto(site.url())
        page.evaluate(_OPEN)
        yield page


def viewed(page, url, time="2999"):
    """The viewer's answer for the first capture from this time on, or else the last."""
    return page.evaluate("async path => (await fetch(path)).text()", f"/w/c/{time}id_/{url}")


def framed(page, url, time="2999"):
    """The frame in which the viewer shows a page."""
    show = """src => new Promise(done => {
        document.body.replaceChildren(Object.assign(document.createElement("iframe"), {src, onload: () => done()}));
    })"""
    page.evaluate(show, f"/w/c/{time}mp_/{url}")
    return page.frames[1]
