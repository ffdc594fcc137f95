"""Other people's tools read what we write: pywb in Chromium, wacz and cdxj-indexer."""

import gzip
import json
import os
import random
import shutil
import subprocess
import zipfile

import pytest
from playwright.sync_api import sync_playwright

from support.crawling import toecrawl
from support.replay import Pywb, replay_tool
from toecrawl.engine.web.urls import parse_url
from toecrawl.jobs.output.archive.keys import index_key

LOOKS = """() => {
    const heading = document.querySelector("h1"), style = getComputedStyle(heading);
    return [heading.textContent, style.color, style.fontSize, [...document.images].map(image => image.naturalWidth)];
}"""


def run(tool, *arguments, **options):
    done = subprocess.run([replay_tool(tool), *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_pywb_replays_both_passes_with_images_and_styles(two_passes, folder, tmp_path):
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    profiles = {record.headers["WARC-Profile"].rpartition("/")[2] for record in two_passes.output.records("revisit")}
    assert profiles == {"identical-payload-digest", "server-not-modified"}
    assert toecrawl("index", folder).returncode == 0

    with Pywb(tmp_path / "pywb", folder) as pywb, sync_playwright() as playwright:
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        page, answers = playwright.chromium.launch(executable_path=chromium, args=offline).new_page(), {}
        page.on("response", lambda answer: answers.update({answer.url.rpartition("/")[2]: answer}))
        times = []
        for time, water in (two_passes.between, "low water"), ("2999", "high water"):
            answers.clear()
            page.goto(f"{pywb.url}/crawl/{time}/{two_passes.url()}")
            assert page.evaluate(LOOKS) == ["Tides", "rgb(1, 2, 3)", "41px", [11, 12, 13]]
            assert (page.inner_text("p"), answers["back.png"].status) == (water, 200)
            times.append([answers[name].headers["memento-datetime"] for name in ("same.png", "tagged.png")])
            for target, looks in [
                ("/chunked.html", ["Chunks", "rgb(0, 0, 0)", "41px", [11]]),
                ("/潮汐.html?b=2&a=1", ["今日潮汐", "rgb(1, 2, 3)", "32px", []]),
            ]:
                page.goto(f"{pywb.url}/crawl/{time}/{two_passes.url(target)}")
                assert page.evaluate(LOOKS) == looks
    assert all(first != second for first, second in zip(*times, strict=True)), "the revisits were not used"


def test_the_index_is_the_one_that_cdxj_indexer_makes(folder):
    toecrawl("index", folder)
    theirs = run("cdxj-indexer", "--sort", *folder.glob("warcs/*"))
    assert (folder / "indexes/index.cdxj").read_text() == theirs


def test_keys_are_those_that_pywb_looks_up():
    hosts = [
        "a.org",
        "WWW.a.org:81",
        "www12.b.a.org.",
        "www.com",
        "127.0.0.1:8",
        "[::1]:9",
        "例子.cn",
        "a..b:443",
        "a:80",
    ]
    pieces = [
        *"//??&&==Ab%é+;~|'[",
        *("//", "%2F", "%2e", "%252E%2e", "%25", "%20", "%23", "%26", "%3F", "%C4%E3", ".aspx", "cfid=1&cftoken=2"),
        *(f"{name}={'aB3' * 10}zz" for name in ("sid", "PHPSESSID", "jsessionid")),
        *(f"ASPSESSIONIDabcdEFGH={'Q' * 24}", f"/({'x1' * 12})/", f"/(S({'x1' * 12}))/p.aspx"),
    ]
    chance = random.Random(1)
    urls = [
        parse_url(
            f"{chance.choice(['http', 'https'])}://{chance.choice(hosts)}/{''.join(chance.choices(pieces, k=n % 9))}"
        )
        for n in range(4000)
    ]
    script = "import sys, surt; print(*map(surt.surt, sys.stdin.read().split()), sep='\\n')"
    theirs = run("python", "-c", script, input="\n".join(urls)).split()
    assert [(url, key) for url, key in zip(urls, theirs, strict=True) if index_key(url) != key] == []


def test_wacz_accepts_the_package(two_passes, folder):
    last = max(folder.glob("warcs/*"))
    last.rename(f"{last}.open")
    packed = toecrawl("pack", folder)
    assert (packed.returncode, packed.stderr) == (0, "")
    assert "Validation succeeded" in run("wacz", "validate", "-f", folder / "copy.wacz")

    with zipfile.ZipFile(folder / "copy.wacz") as package:
        _, *pages = map(json.loads, package.read("pages/pages.jsonl").splitlines())
        assert [page["title"] for page in pages] == ["Tide tables", "潮汐表", "In chunks"]
        assert pages[0]["url"] == two_passes.url()
        _, block = (json.loads(line.split(b" ", 2)[2]) for line in package.read("indexes/index.idx").splitlines())
        lines = gzip.decompress(package.read("indexes/index.cdx.gz")[block["offset"] : block["length"]]).splitlines()
        assert len(lines) == len(two_passes.output.log)
        for entry in (json.loads(line.split(b" ", 2)[2]) for line in lines):
            name = f"archive/{entry['filename']}"
            assert package.getinfo(name).compress_type == zipfile.ZIP_STORED
            record = gzip.decompress(package.read(name)[int(entry["offset"]) :][: int(entry["length"])])
            assert f"WARC-Target-URI: {entry['url']}\r\n".encode() in record
