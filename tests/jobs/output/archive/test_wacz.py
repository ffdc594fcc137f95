"""What `pack` writes, and what ReplayWeb.page makes of it."""

import asyncio
import gzip
import json
import subprocess
import time
import zipfile
import zlib
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

import pytest

from support.crawling import Output, loopback_resolver, order, toecrawl
from support.passes import next_pass, tagged
from support.rendering import needs_chromium
from support.replay import Pywb, replay_tool, replay_web_page, viewed
from support.site import Site, links, raw, redirect, reply, text
from toecrawl import open_crawl
from toecrawl.jobs.output.archive import wacz, wacz_index
from toecrawl.jobs.output.archive.captures import open_archive
from toecrawl.jobs.output.archive.extent import crawl_folder, measure

ODD = [*(f"/tag/{quote(f'Topic:{n}')}" for n in range(6)), *(f"/news-{n}" for n in range(6)), "/news/", "/q?b=%2F&a=1"]
ODD += [f"/image?id={n}" for n in range(10, 50)]
TEA = "<title>Tea</title><link rel=canonical href=/drinks/green-tea><script>hidden()</script><p>Steep <b>well</b>."


@pytest.fixture(scope="module")
def three_passes(tmp_path_factory):
    """The second pass is all revisits, and the third has news. Gives the folder, the site and a time before each."""
    folder, times = tmp_path_factory.mktemp("wacz") / "crawl", []
    pages = ["/plain", "/tagged", "/old", "/a.html", "/a.html?x", "/green-tea", "/drinks/green-tea", "/s1", "/s2"]
    routes = {"/": redirect("/home"), "/home": links(*pages, *ODD), "/old": raw(b"<html><title>Old</title>no head")}
    routes |= {"/a.html": "<p>same", "/a.html?x": "<p>same", "/green-tea": TEA + " ", "/drinks/green-tea": TEA}
    routes |= {"/s1": "<div id=app></div>", "/s2": "<div id=app></div>", "*": lambda request: text(request.target)}
    site, settings = Site(routes), {"processors": [{"use": "traps", "enabled": False}]}
    for number, age in enumerate(["old", "old", "new"]):
        site.routes |= {"/plain": text(f"plain {age}"), "/tagged": tagged(f"tagged {age}", "text/plain", f'"{age}"')}
        time.sleep(1.01 - time.time() % 1)
        times.append(time.strftime("%Y%m%d%H%M%S", time.gmtime()))
        if number:
            asyncio.run(next_pass(folder, site.url(), **settings))
        else:
            asyncio.run(open_crawl(order(site.url(), **settings), folder, resolver=loopback_resolver).run())
    site.close()
    return folder, site, times


def pack(folder, scratch):
    with open_archive(measure(crawl_folder(folder)), pytest.fail) as archive, (scratch / "a.wacz").open("wb") as file:
        wacz.write_wacz(archive, "a", file, scratch)
    return scratch / "a.wacz"


def page_list(path):
    with zipfile.ZipFile(path) as package:
        return list(map(json.loads, package.read("pages/pages.jsonl").splitlines()))


@needs_chromium
def test_replaywebpage_shows_the_right_captures_from_many_blocks(three_passes, tmp_path, monkeypatch):
    folder, site, times = three_passes
    monkeypatch.setattr(wacz_index, "LINES_A_BLOCK", 4)
    # So the WARC files are as large as those for which zipfile puts Zip64 fields in the local header alone.
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", min(folder.glob("warcs/*")).stat().st_size + 1)
    with replay_web_page(pack(folder, tmp_path)) as viewer:
        assert [viewed(viewer, site.url(target), times[0]) for target in reversed(ODD)] == ODD[::-1]
        for name in ("plain", "tagged"):
            shown = [viewed(viewer, site.url(f"/{name}"), moment) for moment in reversed(times)]
            assert shown == [f"{name} new", f"{name} old", f"{name} old"]
        assert viewed(viewer, site.url("/old"), times[1]) == "<html><title>Old</title>no head"


def test_pywb_replays_the_unpacked_file(three_passes, tmp_path):
    folder, site, times = three_passes
    with zipfile.ZipFile(pack(folder, tmp_path)) as package:
        package.extractall(tmp_path)
    lines = gzip.decompress((tmp_path / "indexes/index.cdx.gz").read_bytes())
    assert lines.splitlines() == sorted(lines.splitlines())
    (tmp_path / "indexes/index.idx").unlink()
    (tmp_path / "indexes/index.cdxj").write_bytes(lines)
    (tmp_path / "archive").rename(tmp_path / "warcs")
    wanted = {"/plain": "plain old", "/old": "<html><title>Old</title>no head", **{each: each for each in ODD[5:14]}}
    with Pywb(tmp_path / "pywb", tmp_path) as pywb:
        direct = build_opener(ProxyHandler({}))
        for target, body in wanted.items():
            with direct.open(f"{pywb.url}/crawl/{times[1]}id_/{site.url(target)}") as answer:
                assert answer.read().decode() == body


def test_the_page_list_has_seeds_and_text_but_no_copies(three_passes, tmp_path, monkeypatch):
    folder, site, _ = three_passes
    header, *pages = page_list(pack(folder, tmp_path))
    by_target = {page["url"].removeprefix(site.url("")): page for page in pages}
    assert list(by_target) == ["/home", "/a.html", "/drinks/green-tea", "/old", "/s1", "/s2"]
    assert [page.get("seed", False) for page in pages] == [True, *[False] * 5]
    assert (header["hasText"], by_target["/drinks/green-tea"]["text"]) == (True, "Steep well.")

    monkeypatch.setattr(wacz, "MAX_TEXT_INDEX", 100)
    header, *same = page_list(pack(folder, tmp_path))
    assert ("hasText" in header, same) == (False, pages)


def test_warcio_finds_no_fault_with_revisits_or_a_response_without_a_head(three_passes):
    folder, site, _ = three_passes
    check = [replay_tool("warcio"), "check", *folder.glob("warcs/*")]
    assert subprocess.run(check, capture_output=True, text=True).stdout == ""
    revisits = [record.headers for record in Output(folder).records("revisit")]
    cuts = {(fields["WARC-Profile"].rpartition("/")[2], fields.get("WARC-Truncated")) for fields in revisits}
    assert cuts == {("identical-payload-digest", "length"), ("server-not-modified", None)}
    assert Output(folder).record(site.url("/old"), "resource").headers["Content-Type"] == "text/html"
    assert toecrawl("verify", folder).stdout.startswith("No faults")


async def test_only_gzip_is_asked_for_and_pack_warns_of_deflate(serve, crawl):
    site = serve({"/": reply(zlib.compress(b"<p>tea"), headers={"Content-Encoding": "deflate"})})
    output = await crawl(site.url())
    assert site.asked("/")[0].headers["accept-encoding"] == "gzip"
    assert "ReplayWeb.page will garble 1 capture" in toecrawl("pack", output.folder).stderr
