import asyncio
import gzip
import os
import re
import shutil
from collections import Counter
from functools import partial

import pytest

from support import killing
from support.crawling import Output, loopback_resolver, order, toecrawl, until
from support.faults import Tally, assert_exactly_once
from support.killing import killed_copies
from support.servers import SERVERS
from support.site import links
from toecrawl import CrawlError, JobError, open_crawl
from toecrawl.engine.statistics import Statistics
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.folder import CrawlFolder, FolderInUse
from toecrawl.jobs.state.checkpoints.create import make_checkpoint
from toecrawl.jobs.state.checkpoints.restore import restore_checkpoint
from toecrawl.jobs.state.checkpoints.restore_plan import finish_restore
from toecrawl.jobs.state.checkpoints.store import delete_checkpoint, list_checkpoints
from toecrawl.jobs.state.snapshots import read_snapshot

PAGES = 8
TALLY = {"processors": [{"use": Tally}]}


class Chain:
    """A site whose pages each link to the next, and a crawl of it."""

    def __init__(self, site, path):
        self.site, self.folder, self.settings = site, CrawlFolder(path), dict(TALLY)
        site.routes |= {f"/{n}": links("/0", f"/{min(n + 1, PAGES - 1)}") for n in range(PAGES)}
        self.pages = [site.url(f"/{n}") for n in range(PAGES)]

    def open(self, limit=None, again=False):
        limits = {"limits": {"max_documents": limit}}
        job = order(self.pages[0], **self.settings, **limits)
        return open_crawl(job, self.folder.path, resolver=loopback_resolver, again=again)

    async def crawl(self, limit=None, again=False):
        controller = self.open(limit, again)
        await controller.run()
        return Output(self.folder.path, controller)

    def archived(self, output):
        """The pages in its WARC files, which must be those in its log and its items too."""
        found = [record.url for record in output.records() if record.url in self.pages]
        assert found == [line[3] for line in output.log if line[3] in self.pages]
        assert found == [item["url"] for item in output.items("pages")]
        return found


@pytest.fixture
def chain(serve, tmp_path):
    return Chain(serve(), tmp_path / "out")


def output_of(path):
    ignored = ("state", "checkpoints")
    found = {file.relative_to(path): file for file in path.rglob("*") if file.is_file()}
    kept = {str(name): file for name, file in found.items() if name.parts[0] not in ignored}
    return {re.sub(r"set-aside/\d+", "set-aside/", name): file.read_bytes() for name, file in kept.items()}


def totals_of(folder):
    store = LevelStore(folder.database)
    try:
        return Statistics.load(store)
    finally:
        store.close()


async def checkpoint_in_mid_crawl(chain):
    """It is made while page 4 is being fetched, and the crawl then runs to its end."""
    made, page = False, chain.site.routes["/4"]

    async def slow(request):
        await until(lambda: made)
        return page

    chain.site.routes["/4"] = slow
    running = asyncio.create_task(chain.open().run())
    await until(lambda: chain.site.asked("/4"))
    try:
        checkpoint = await make_checkpoint(chain.folder, "mid")
        with pytest.raises(FolderInUse, match="stop it before restoring a checkpoint"):
            restore_checkpoint(chain.folder, "mid")
    finally:
        made = True
        await running
    return checkpoint


@pytest.mark.parametrize("seen", ["leveldb", "bloom", "sqlite", "redis", "mongodb"])
async def test_a_running_crawl_is_restored_and_then_archives_each_page_once(chain, seen, tmp_path, request):
    if server := SERVERS.get(seen):
        if not server.executable():
            pytest.skip(f"{server.program} is not installed")
        server = server(tmp_path / "server").start()
        request.addfinalizer(server.kill)
    chain.settings["frontier"] = {"seen": {"use": seen, "url": server.url} if server else seen}
    checkpoint = await checkpoint_in_mid_crawl(chain)
    assert (checkpoint.fetched, checkpoint.queued) == (5, 1)
    assert chain.archived(Output(chain.folder.path)) == chain.pages

    aside = restore_checkpoint(chain.folder, "mid").set_aside
    assert chain.archived(Output(chain.folder.path)) == chain.pages[:4]
    assert chain.archived(Output(aside)) == chain.pages[4:]
    assert (aside / "reports/crawl-report.txt").exists() and not chain.folder.reports.exists()
    snapshot = read_snapshot(chain.folder)
    assert (snapshot.state, snapshot.totals.fetched) == ("stopped", 5)

    output = await chain.crawl()
    assert_exactly_once(output, chain.pages, [chain.site.url("/robots.txt")])
    assert not {path.name for path in output.warcs} & {path.name for path in Output(aside).warcs}


async def test_a_restore_undoes_later_passes_checkpoints_actions_and_indexes(chain, tmp_path):
    folder = chain.folder
    await chain.crawl(3)
    await make_checkpoint(folder, "早")
    (earlier,) = Output(folder.path).warcs
    await chain.crawl(5)
    later = await make_checkpoint(folder)
    assert later.name.startswith("cp00002-")
    Output(folder.path).warcs[-1].rename(tmp_path / "moved away")
    (folder.actions / "more.seeds").write_text(chain.site.url("/other/", "other.test"))
    os.utime(folder.actions / "more.seeds", (0, 0))
    await chain.crawl(again=True)
    (folder.state / "matches.v1.sqlite").touch()
    (folder.path / "warcs/of-another-tool.warc.gz").write_bytes(gzip.compress(b""))

    done = restore_checkpoint(folder, "早")
    assert [note.split(": ")[1].split(" that")[0] for note in done.notes] == [
        "1 later WARC file",
        "1 later action file",
        later.name,
    ]
    assert [each.name for each in list_checkpoints(folder)] == ["早"]
    assert [path.name for path in Output(folder.path).warcs] == sorted([earlier.name, "of-another-tool.warc.gz"])
    assert not (folder.state / "matches.v1.sqlite").exists()
    assert list(done.set_aside.glob("action/done/*.more.seeds"))
    (folder.path / "warcs/of-another-tool.warc.gz").unlink()
    chain.site.requests.clear()
    output = await chain.crawl()
    assert chain.site.pages == [f"/{n}" for n in range(3, PAGES)]
    assert (chain.archived(output), output.controller.statistics.pass_number) == (chain.pages, 1)
    again = restore_checkpoint(folder, "早")
    assert chain.archived(Output(again.set_aside)) == chain.pages[3:]


async def test_a_kill_at_any_step_leaves_a_whole_checkpoint_or_none(chain):
    await chain.crawl(3)
    killed, _ = killed_copies(chain.folder.path, partial(killing.checkpoint, name="a"))
    assert len(killed) > 5
    for copy in map(CrawlFolder, killed):
        assert list_checkpoints(copy) == []
        await make_checkpoint(copy, "a")
        assert list(copy.checkpoints.iterdir()) == [copy.checkpoints / "a"]


async def test_a_kill_at_any_step_of_a_restore_leaves_the_crawl_as_it_was_or_is_completed(chain):
    await chain.crawl(3)
    await make_checkpoint(chain.folder, "a")
    await chain.crawl()
    killed, whole = killed_copies(chain.folder.path, partial(killing.restore, name="a"))
    before, after, outcomes = output_of(chain.folder.path), output_of(whole), Counter()
    copies = [CrawlFolder(copy) for copy in killed]
    last = [copy for copy in copies if copy.restore_plan.exists()][-1]
    with pytest.raises(CrawlError, match="half restored"):
        last.check_format()
    copies.remove(last)
    for copy in copies:
        finish_restore(copy)
        outcomes[documents := totals_of(copy).documents] += 1
        assert output_of(copy.path) == (before if documents == PAGES else after)
        if documents == PAGES:
            restore_checkpoint(copy, "a")
            assert output_of(copy.path) == after
    assert set(outcomes) == {3, PAGES} and min(outcomes.values()) > 3
    chain.folder = last
    assert chain.archived(await chain.crawl()) == chain.pages


async def test_a_damaged_crawl_is_restored_and_a_damaged_checkpoint_changes_nothing(chain):
    folder = chain.folder
    await chain.crawl(3)
    await make_checkpoint(folder, "good")
    await make_checkpoint(folder, "bad")
    await chain.crawl()
    before = output_of(folder.path)
    next(folder.checkpoints.glob("bad/*/state/leveldb/*.log")).write_bytes(b"")
    with pytest.raises(CrawlError, match="the checkpoint is damaged"):
        restore_checkpoint(folder, "bad")
    (folder.path / "items/pages.jsonl").write_bytes(b"short")
    with pytest.raises(CrawlError, match=r"pages\.jsonl has 5 bytes, but had"):
        restore_checkpoint(folder, "good")
    (folder.path / "items/pages.jsonl").write_bytes(before["items/pages.jsonl"])
    assert output_of(folder.path) == before
    delete_checkpoint(folder, "bad")

    shutil.rmtree(folder.database)
    done = restore_checkpoint(folder, "good")
    assert "damaged" in done.notes[0]
    assert chain.archived(Output(done.set_aside)) == chain.pages[3:]
    assert chain.archived(await chain.crawl()) == chain.pages


async def test_a_log_that_was_rotated_since_the_checkpoint_is_set_aside_whole(chain):
    await chain.crawl(1)
    await make_checkpoint(chain.folder, "a")
    (chain.folder.path / "logs/crawl.log").rename(chain.folder.path / "logs/crawl.log.1")
    later = (await chain.crawl()).log
    assert Output(restore_checkpoint(chain.folder, "a").set_aside).log == later
    assert [line[3] for line in (await chain.crawl()).log] == chain.pages[1:]


async def test_the_number_of_shards_is_restored_too(chain):
    folder = chain.folder
    await chain.crawl(3)
    await make_checkpoint(folder, "one")
    for shard in folder.divided(2):
        shutil.copytree(folder.database, shard.database)
    shutil.rmtree(folder.database)
    folder.shards_file.write_text("2\n")
    assert (await make_checkpoint(folder, "two")).shards == 2
    (folder.path / "logs/crawl-1.log").write_text("a later line\n")
    shutil.rmtree(folder.divided(2)[1].state)

    aside = restore_checkpoint(folder, "two").set_aside
    assert [totals_of(shard).documents for shard in folder.shards()] == [3, 3]
    assert (aside / "logs/crawl-1.log").read_text() == "a later line\n"
    restore_checkpoint(folder, "one")
    assert folder.shards() == [folder] and not list(folder.state.glob("shard*"))
    assert chain.archived(await chain.crawl()) == chain.pages


async def test_a_shared_redis_namespace_is_refused(chain):
    pytest.importorskip("redis")
    chain.settings["frontier"] = {"seen": {"use": "redis", "namespace": "shared", "url": "redis://redis.test/0"}}
    chain.open().close()
    with pytest.raises(CrawlError, match="a Redis namespace that jobs share"):
        await make_checkpoint(chain.folder)
    assert not any(chain.folder.checkpoints.iterdir())


async def test_names(chain):
    with pytest.raises(JobError, match="not a crawl folder"):
        await make_checkpoint(chain.folder)
    await chain.crawl(1)
    await make_checkpoint(chain.folder, "a")
    for name, message in [("a", "already"), ("../state", "cannot name"), (".a", "cannot name"), ("x" * 51, "cannot")]:
        with pytest.raises(JobError, match=message):
            await make_checkpoint(chain.folder, name)
    for action in (restore_checkpoint, delete_checkpoint):
        with pytest.raises(JobError, match=r"no checkpoint called .*; the latest are: a"):
            action(chain.folder, "../state")


async def test_the_commands(chain):
    await chain.crawl(3)
    path = chain.folder.path
    assert toecrawl("checkpoint", "make", path, "first").stdout == "first\n"
    await chain.crawl()
    assert toecrawl("checkpoint", "list", path).stdout.endswith("  pass 1, 4 fetched, 1 queued\n")
    assert f"Set aside  {path}/set-aside/" in toecrawl("checkpoint", "restore", path, "first").stdout
    assert toecrawl("checkpoint", "delete", path, "first").returncode == 0
    assert (list_checkpoints(chain.folder), chain.archived(Output(path))) == ([], chain.pages[:3])
