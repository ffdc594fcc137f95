"""Whatever a folder has lost, the crawl refuses it, and after a repair ends with each page once."""

import asyncio
import gzip
import os
import re
import shutil
import zlib
from collections import Counter
from itertools import product
from pathlib import Path

import pytest

from support.crawling import Output, sha1, toecrawl, until
from support.damage import Numbered, cut, flip
from support.servers import SERVERS
from support.site import in_turn, links, redirect
from toecrawl import CrawlError, JobError
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.launch.repair.repair import repair
from toecrawl.jobs.state.checkpoints.create import make_checkpoint
from toecrawl.jobs.state.checkpoints.restore import restore_checkpoint
from toecrawl.jobs.state.checkpoints.store import list_checkpoints


def remove(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def harm(folder, pattern, how):
    how(max(folder.glob(pattern), key=lambda path: path.stat().st_size))


HARMS = [
    *[(f"state/leveldb/{name}", how) for name in ("*.log", "*.ldb", "MANIFEST*") for how in (remove, cut, flip)],
    ("state/leveldb/*.log", lambda path: cut(path, 0.99)),
    ("state/leveldb/CURRENT", remove),
    ("state/leveldb/CURRENT", flip),
    ("state/leveldb", remove),
    ("state/format", remove),
    ("state/format", lambda path: path.write_bytes(b"\0\0")),
    ("state", remove),
    ("items/pages.jsonl", remove),
    ("items/pages.jsonl", cut),
]


@pytest.mark.parametrize(("pattern", "how"), HARMS)
async def test_a_harm_to_a_stopped_crawl(patient, pattern, how):
    await patient.crawl(5)
    await patient.crawl(12)
    harm(patient.folder, pattern, how)
    await patient.is_refused()
    await patient.is_refused(again=True)
    result = await patient.repair()
    assert (result.totals.documents, result.totals.items) == (12, {"pages": 12})
    output = await patient.ends_whole()
    assert len(patient.site.pages) == len(patient.pages)
    assert Counter(item["number"] for item in output.items("pages")) == Counter([*range(1, 13)] * 2)


@pytest.mark.parametrize(
    ("pattern", "how"),
    [
        *[(name, remove) for name in ("state/shard-1-of-2/leveldb/*.log", "state/shards", "state", "items/*-1.jsonl")],
        ("state/shard-0-of-2/seen-1/*", cut),
    ],
)
async def test_a_harm_to_one_of_several_shards(patient, pattern, how):
    patient.settings = {"processes": 2, "frontier": {"seen": "md5" if "seen" in pattern else "leveldb"}}
    await patient.crawl(12)
    harm(patient.folder, pattern, how)
    with pytest.raises(CrawlError, match="toecrawl repair"):
        await patient.crawl()
    await patient.repair()
    assert len(CrawlFolder(patient.folder).shards()) == 2
    output = await patient.ends_whole()
    assert Counter(item["number"] for item in output.items("pages")) == Counter([*range(1, 13)] * 2)


@pytest.mark.parametrize("seen", ["md5", "sqlite", "redis"])
@pytest.mark.parametrize("is_ahead", [False, True])
async def test_a_seen_filter_that_is_damaged_or_ahead(patient, seen, is_ahead, tmp_path, request):
    if server := SERVERS.get(seen):
        if not server.executable():
            pytest.skip(f"{server.program} is not installed")
        server = server(tmp_path / "server").start()
        request.addfinalizer(server.kill)
        seen = {"use": seen, "url": server.url}
    patient.settings = {"frontier": {"seen": seen}}
    await patient.crawl(5)
    put_back = patient.save("state/leveldb")
    await patient.crawl(12)
    if is_ahead or not any(patient.folder.glob("state/seen-1/*")):
        put_back()
    else:
        harm(patient.folder, "state/seen-1/*", cut)
    with pytest.raises(CrawlError, match="toecrawl repair"):
        await patient.crawl()
    await patient.repair()
    await patient.ends_whole()


async def copy_in_mid_crawl(patient, early):
    """Leaves a copy whose `early` parts are of the moment when page 2 was asked for, and the rest when page 11 was."""
    site, copy, moments = patient.site, patient.folder.with_name("copy"), {}

    def held(page):
        async def answer(request):
            await until(lambda: request.target in moments)
            return page(request)

        return answer

    for target in ("/2", "/11"):
        site.routes[target] = held(site.routes[target])
    controller = patient.open()
    running = asyncio.create_task(controller.run())
    for target, names in ("/2", early), ("/11", {"state", "warcs", "logs", "items"} - early):
        await until(lambda target=target: site.asked(target))

        def copy_parts(names=names):
            for name in names:
                shutil.copytree(patient.folder / name, copy / name, ignore=shutil.ignore_patterns("*.tmp"))

        await controller._committer._in_thread(copy_parts)
        moments[target] = True
    await running
    shutil.copy(patient.folder / "job.yaml", copy)
    patient.folder = copy


@pytest.mark.parametrize("early", ["state", "warcs", "items", "items logs state", "items logs warcs", "logs warcs"])
async def test_a_folder_that_was_copied_in_mid_crawl(patient, early):
    await copy_in_mid_crawl(patient, set(early.split()))
    await patient.is_refused()
    await patient.repair()
    await patient.ends_whole()


async def must_be_told(patient):
    before = patient.files()
    with pytest.raises(JobError, match=r"--warcs-moved.*--warcs-lost"):
        await asyncio.to_thread(repair, patient.folder)
    assert patient.files() == before


async def test_repair_asks_about_a_last_warc_file_that_no_state_remembers(patient, monkeypatch):
    await patient.crawl(3)
    await patient.crawl(5)
    remove(Output(patient.folder).warcs[1])
    remove(patient.folder / "state")
    await must_be_told(patient)
    tests = str(Path(__file__).parents[3])
    monkeypatch.setenv("PYTHONPATH", tests, prepend=os.pathsep)  # for the job's processor
    assert (await asyncio.to_thread(toecrawl, "repair", patient.folder, "--warcs-lost")).returncode == 0
    await patient.ends_whole()


async def test_a_warc_file_that_is_deleted_is_fetched_again_unless_it_was_moved(patient):
    for limit in (5, 12, 16):
        await patient.crawl(limit)
    middle = Output(patient.folder).warcs[1]
    moved = middle.rename(patient.folder.with_name(middle.name))
    assert not (await asyncio.to_thread(repair, patient.folder, warcs_moved=True)).faults
    await must_be_told(patient)
    assert "put them back" in " ".join((await patient.repair(warcs_moved=False)).notes)
    lost = shutil.copytree(patient.folder, patient.folder.with_name("lost"))

    moved.rename(middle)
    await patient.repair()
    await patient.ends_whole()
    assert len(patient.site.pages) == len(patient.pages)
    patient.folder = lost
    await patient.ends_whole()


async def test_moved_warc_files_and_a_lost_state(patient):
    await patient.crawl(5)
    await patient.crawl()
    first = Output(patient.folder).warcs[0]
    moved = first.rename(patient.folder.with_name(first.name))
    remove(patient.folder / "state")
    await must_be_told(patient)
    assert "moved WARC files were not read" in " ".join((await patient.repair(warcs_moved=True)).notes)
    moved.rename(first)
    await patient.ends_whole()


async def test_a_closed_warc_file_with_a_torn_tail_stays_and_its_lost_pages_are_fetched_again(patient):
    await patient.crawl(12)
    harm(patient.folder, "warcs/*", cut)
    assert "stays as it is" in " ".join((await patient.repair()).notes)
    output = await patient.crawl()
    assert sorted(item["url"] for item in output.items("pages")) == patient.pages
    assert sorted(line[3] for line in output.log if line[3] in patient.pages) == patient.pages
    assert await asyncio.to_thread(patient.faults) == ["the record is damaged: it is cut short"]


def unname_passes(folder):
    """Makes the WARC files like those from before they named their pass."""
    for path in folder.glob("warcs/*"):
        first = zlib.decompressobj(31)
        warcinfo = re.sub(rb"\npass: ", b"\nnote: ", first.decompress(path.read_bytes()))
        head, block = warcinfo.split(b"\r\n\r\n", 1)
        head = re.sub(rb"sha1:\w+", sha1(block[:-4]).encode(), head)
        path.write_bytes(gzip.compress(head + b"\r\n\r\n" + block) + first.unused_data)


@pytest.mark.parametrize("names_passes", [True, False])
async def test_a_later_pass_goes_on_and_the_next_still_makes_revisits(patient, names_passes):
    await patient.crawl()
    await patient.crawl(9, again=True)
    for name in ("state", "logs", "items"):
        remove(patient.folder / name)
    if not names_passes:
        unname_passes(patient.folder)
    assert (await patient.repair()).totals.revisits == 9
    await patient.ends_whole(passes=2)
    await patient.crawl(again=True)
    output = await patient.ends_whole(passes=3)
    assert Counter(line[1] for line in output.log if line[3] in patient.pages) == {"200": 24, "304": 48}


async def test_revisits_of_a_lost_file_are_fetched_in_full(patient):
    await patient.crawl()
    await patient.crawl(again=True)
    Output(patient.folder).warcs[0].unlink()
    await patient.repair(warcs_moved=False)
    output = await patient.crawl()
    assert sorted(each.url for each in output.records() if each.url in patient.pages) == patient.pages
    assert sorted(item["url"] for item in output.items("pages") if item["pass"] == 2) == patient.pages
    assert await asyncio.to_thread(patient.faults) == ["incomplete"]


@pytest.mark.parametrize("lost", ["state", "items"])
async def test_a_job_without_an_archive_fetches_its_pages_again(patient, lost):
    patient.settings = {"processors": [{"use": Numbered}, {"use": "warc", "enabled": False}]}
    await patient.crawl(12)
    assert not (await asyncio.to_thread(repair, patient.folder)).faults
    remove(patient.folder / lost)
    await patient.is_refused()
    assert "does not archive every page" in " ".join((await patient.repair()).notes)
    assert sorted(item["url"] for item in (await patient.crawl()).items("pages")) == patient.pages


async def test_the_scope_of_a_seeds_redirect_and_a_redirect_to_itself_are_kept(patient, serve):
    site = serve({"/new/": links("a", "/outside"), "/new/a": in_turn(redirect("/new/a"), "a")})
    site.routes["/old/"] = redirect("/new/")
    patient.seed, patient.settings = site.url("/old/"), {"scope": {}}
    await patient.crawl(3)
    remove(patient.folder / "state")
    await patient.repair()
    await patient.crawl()
    assert site.pages == ["/old/", "/new/", "/new/a", "/new/a"]


async def test_items_of_a_processor_that_joined_later_are_not_made_for_earlier_pages(patient):
    patient.settings = {"processors": []}
    await patient.crawl(5)
    patient.settings = {}
    await patient.crawl(12)
    before = patient.files("items/*")
    remove(patient.folder / "state")
    await patient.repair()
    assert patient.files("items/*") == before


async def test_only_checkpoints_that_no_longer_fit_are_set_aside(patient):
    folder = CrawlFolder(patient.folder)
    for name, limit in ("early", 4), ("late", 12):
        await patient.crawl(limit)
        await make_checkpoint(folder, name)
    Output(patient.folder).warcs[1].unlink()
    result = await patient.repair(warcs_moved=False)
    assert [each.name for each in list_checkpoints(folder)] == ["early"]
    assert (result.set_aside / "checkpoints/late").is_dir()
    assert len((result.set_aside / "items/pages.jsonl.dropped").read_text().splitlines()) == 8
    restore_checkpoint(folder, "early")
    await patient.ends_whole()


def rotate(path):
    path.rename(f"{path}.1")


def copy_and_truncate(path):
    path.with_name(f"{path.name}.1.gz").write_bytes(gzip.compress(path.read_bytes()))
    os.truncate(path, 0)


@pytest.mark.parametrize(
    ("how", "is_running"), [*product([rotate, copy_and_truncate, remove], [False, True]), (cut, False)]
)
async def test_a_rotated_or_deleted_log_stops_nothing(patient, how, is_running, caplog):
    log = patient.folder / "logs/crawl.log"
    await patient.crawl()
    if is_running:
        page = patient.site.routes["/5"]

        def harm_once(request):
            patient.site.routes["/5"] = page
            how(log)
            return page(request)

        patient.site.routes["/5"] = harm_once
        await patient.crawl(again=True)
    else:
        await patient.crawl(12, again=True)
        how(log)
    output = await patient.ends_whole(passes=2, has_whole_log=False)
    assert caplog.text.count("crawl.log has been rotated") == 1
    assert any(line[3].endswith("/11") for line in output.log)
    assert not output.controller.statistics.log_offsets.get("logs/crawl.log")
    if how in (remove, cut):
        await patient.repair()
        await patient.ends_whole(passes=2)
    else:
        assert not (await asyncio.to_thread(repair, patient.folder)).faults


@pytest.mark.parametrize("processes", [1, 2])
async def test_crawls_may_share_a_linked_folder_of_warcs_which_repair_leaves_alone(patient, processes):
    shared = patient.folder.with_name("shared")
    shared.mkdir()
    for name in ("one", "two"):
        shared.with_name(name).mkdir()
        (shared.with_name(name) / "warcs").symlink_to(shared)
    for name, limit in ("one", 5), ("two", 5), ("two", None), ("one", None):
        patient.folder, patient.settings = shared.with_name(name), {"name": name, "processes": processes}
        output = await patient.crawl(limit)
    assert sorted(item["url"] for item in output.items("pages")) == patient.pages

    for name in ("state", "items"):
        remove(patient.folder / name)
    for path in patient.folder.glob("logs/*"):
        remove(path)
    await patient.is_refused()
    before = patient.files()
    with pytest.raises(CrawlError, match="the files of several crawls"):
        await patient.repair()
    assert patient.files() == before

    (patient.folder / "warcs").unlink()
    (patient.folder / "warcs").mkdir()
    for path in shared.glob("one-*"):
        (patient.folder / "warcs" / path.name).symlink_to(path)
    await patient.repair()
    await patient.ends_whole()


@pytest.mark.parametrize("how", [rotate, copy_and_truncate, remove])
async def test_verify_and_repair_agree_on_the_logs_of_a_stopped_crawl(patient, how):
    patient.settings = {"scope": {"prefixes": ["*"], "exclude": ["/2$"]}}
    await patient.crawl(5)
    for name in ("crawl.log", "scope.log"):
        how(patient.folder / "logs" / name)
    is_lost = how is remove
    assert bool(await asyncio.to_thread(patient.faults)) == is_lost
    assert bool((await asyncio.to_thread(repair, patient.folder)).faults) == is_lost
    assert await asyncio.to_thread(patient.faults) == []
