"""One story on one cluster, in order. Only `test_on_a_cluster.py` runs it."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.cluster import ADDRESS, Node
from support.crawling import COMMAND, Output, toecrawl, until, write_job
from support.sharded import pages_in
from support.site import Site, reply
from toecrawl.engine.shard.partition import Shard
from toecrawl.jobs.effects import FrontierEffects
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.rpc import ask
from toecrawl.jobs.state.placement import CollectedLength, load_progress, save_progress
from toecrawl.jobs.views import Snapshot

pytestmark = pytest.mark.timeout(300)
PAGES, SECRET = 30, "open-sesame"
PLUGIN = """
from pydantic import FilePath
from toecrawl import Processor, Stage
from wording import shout

def label_of(file):
    return shout(file.read_text())

class Label(Processor):
    stage = Stage.EXTRACT

    class Settings(Processor.Settings):
        file: FilePath

    async def process(self, curi):
        if curi.is_html:
            label = await self.offload(curi, label_of, self.settings.file, pure=True, seconds=30)
            self.state[curi.host] = nth = self.state.get(curi.host, 0) + 1
            curi.emit("labels", {"url": curi.url, "label": label, "nth": nth})
"""


class Web:
    """Two sites of each shard. A page links to later ones of its site, and to its twin on the next site.

    Pages from `open_below` on are answered only once that is raised, so the test decides how far the crawl gets.
    """

    def __init__(self):
        owned = [[a for n in range(2, 40) if Shard(k, 2).owns(f"http://{(a := f'127.0.0.{n}')}/")] for k in range(2)]
        self.sites = [Site({"*": self._page}, address=owned[n % 2][n // 2]) for n in range(4)]
        self.open_below = PAGES

    async def _page(self, request):
        if request.target == "/late":
            return reply("late")
        number = int(request.target[1:])
        here = [site.url("") for site in self.sites].index(f"http://{request.headers['host']}")
        await until(lambda: number < self.open_below, 280)
        targets = [self.sites[(here + 1) % 4].url(f"/{number}"), f"/{min(number + 1, PAGES - 1)}"]
        anchors = "".join(f'<a href="{target}">x</a>' for target in targets)
        return reply(f"<title>手机 {here} {number}</title><p>Page {number} of site {here}.</p>{anchors}")

    def reached(self, number, sites=range(4)):
        return all(self.sites[n].asked(f"/{number}") for n in sites)


class Story:
    def __init__(self, home):
        self.home, self.web, self.folder = home, Web(), home / "out"
        self.head, self.other = Node(home / "node-a", is_head=True), Node(home / "node-b")
        (home / "label.py").write_text(PLUGIN)
        (home / "wording.py").write_text("shout = str.upper\n")
        (home / "label.txt").write_text("shipped")
        (home / "seeds.txt").write_text(self.web.sites[0].url("/0"))
        self.settings = {
            "seeds_file": "seeds.txt",
            "scope": {"prefixes": ["*"], "max_hops": 200},
            "fetch": {"headers": {"X-Key": "${SITE_KEY}"}, "idle_timeout": 280},
            "processors": [{"use": "label.py:Label", "file": "label.txt"}, "mirror"],
        }
        self.job = write_job(home / "job.yaml", [], cluster={"ray": ADDRESS, "shards": 2}, **self.settings)
        self.with_secret = os.environ | {"SITE_KEY": SECRET}

    def drive(self, target):
        with (self.home / "messages").open("w") as file:
            command = [*COMMAND, "crawl", target, "--dir", self.folder]
            self.driver = subprocess.Popen(command, stdout=file, stderr=file, env=self.with_secret)

    @property
    def messages(self):
        return (self.home / "messages").read_text()

    async def until(self, condition):
        try:
            await until(lambda: condition() or self.driver.poll() is not None, 120)
            assert condition()
        finally:
            print(self.messages)

    def shard_on(self, node):
        (path,) = node.folder.glob("test-*/shard-*")
        return int(path.name[-1]), path

    def run(self, *arguments, status=0):
        ended = toecrawl(*arguments, env=self.with_secret)
        assert ended.returncode == status and "Traceback" not in ended.stderr, ended.stderr
        return ended


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    story = Story(tmp_path_factory.mktemp("story"))
    story.head.start()
    story.other.start()
    story.run("crawl", write_job(story.home / "alone.yaml", [], **story.settings), "--dir", story.home / "alone")
    for site in story.web.sites:
        site.requests.clear()
    return story


def is_alive(pid):
    return Path(f"/proc/{pid}").exists()


async def test_each_node_gets_a_shard_and_what_is_committed_is_collected_meanwhile(story):
    story.web.open_below = 5
    story.drive(story.job)
    await story.until(lambda: story.web.reached(5))
    assert {story.shard_on(story.head)[0], story.shard_on(story.other)[0]} == {0, 1}
    assert {request.headers["x-key"] for request in story.web.sites[0].asked("/0")} == {SECRET}
    story.run("collect", story.folder)
    assert len(list(story.folder.glob("warcs/*.open"))) == 2
    assert len(story.run("export", story.folder, "labels", "--format", "jsonl").stdout.splitlines()) == 20


async def test_the_shards_die_with_the_driver_and_go_on_without_the_original_files(story):
    shards = [int(lock.read_text()) for lock in story.home.glob("node-?/*/shard-*/state/shard-*/lock")]
    assert len(shards) == 2 and all(map(is_alive, shards))
    story.driver.kill()
    story.driver.wait()
    await until(lambda: not any(map(is_alive, shards)), 60)
    for name in ("label.py", "wording.py", "label.txt", "seeds.txt"):
        (story.home / name).unlink()
    story.web.open_below = 10
    story.drive(story.folder)
    await story.until(lambda: story.web.reached(10))


async def test_an_edit_reaches_the_running_shards(story):
    with (story.folder / "files/seeds.txt").open("a") as file:
        file.writelines(f"\n{site.url('/late')}" for site in story.web.sites)
    assert (await ask(CrawlFolder(story.folder), "reload", FrontierEffects, 90)).warnings == []


async def test_a_lost_node_holds_nobody_up_and_no_empty_shard_takes_its_place(story):
    lost, path = story.shard_on(story.other)
    story.other.kill()
    story.web.open_below = PAGES
    await story.until(lambda: story.web.reached(PAGES - 1, [1 - lost, 3 - lost]))
    await story.until(lambda: f"shard {lost} is on no node of the cluster; it was in {path}" in story.messages)
    snapshot = await ask(CrawlFolder(story.folder), "snapshot", Snapshot)
    assert snapshot.state == "running" and str(path) in snapshot.reason
    assert str(path) in story.run("collect", story.folder, status=1).stderr
    assert story.shard_on(story.head)[0] != lost and not story.web.reached(11, [lost])


async def test_it_returns_and_the_archive_is_that_of_one_process(story):
    await asyncio.to_thread(story.other.start)
    await story.until(lambda: story.driver.poll() == 0)
    assert "is back" in story.messages and "Traceback" not in story.messages
    with next(story.folder.glob("items/labels-*")).open("a") as file:
        file.write('{"torn')  # as a killed collect leaves it
    assert "torn" not in story.run("export", story.folder, "labels").stdout
    story.run("collect", story.folder)
    alone, output = Output(story.home / "alone"), Output(story.folder)
    wanted = sorted(pages_in(alone)[0] + [site.url("/late") for site in story.web.sites])
    assert len(set(wanted)) == 4 * PAGES + 4
    assert pages_in(output) == (wanted, wanted)
    assert sorted((item["url"], item["label"]) for item in output.items("labels")) == [(u, "SHIPPED") for u in wanted]
    assert sum(path.is_file() for path in story.folder.glob("mirror/**/*")) == len(wanted)
    assert not [p for p in story.home.glob("node-?/**/*") if p.is_file() and SECRET.encode() in p.read_bytes()]


def test_collecting_again_brings_nothing(story):
    assert "nothing new" in story.run("collect", story.folder).stdout


def test_collecting_removes_the_beginning_of_a_file_that_was_moved_here_whole(story):
    folder, whole = CrawlFolder(story.folder), story.folder / "warcs/moved.warc.gz"
    whole.write_bytes(b"begun and ended")
    (beginning := whole.with_suffix(".gz.open")).write_bytes(b"begun")
    save_progress(folder, load_progress(folder) | {"warcs/moved.warc.gz.open": CollectedLength(5, 5)})
    story.run("collect", story.folder)
    assert whole.read_bytes() == b"begun and ended" and not beginning.exists()
    whole.unlink()


def test_why_asks_the_nodes(story):
    first, second = (site.url("/0") for site in story.web.sites[:2])
    assert f"200  {first}" in story.run("why", story.folder, second).stdout


def test_nodes_with_another_version_get_no_shard(story):
    newer = "import toecrawl.cli, toecrawl.jobs.distributed.ray.nodes as n; n.VERSION = '99'; toecrawl.cli.main()"
    command = [sys.executable, "-c", newer, "crawl", story.folder, "--dir", story.home / "second"]
    ended = subprocess.run(command, capture_output=True, text=True, env=story.with_secret, timeout=120)
    assert ended.returncode == 1 and "install toecrawl 99 there" in ended.stderr, ended.stderr
    assert len(list(story.home.glob("node-?/*/shard-*"))) == 2


@pytest.mark.parametrize("what", ["--as", "--job"])
def test_extraction_is_the_same_across_the_cluster(story, what):
    command = ["extract", story.folder, what, "article" if what == "--as" else story.folder]
    here, across = story.run(*command), story.run(*command, "--ray", ADDRESS)
    assert len([json.loads(line) for line in here.stdout.splitlines()]) == 4 * PAGES + 4
    assert (across.stdout, across.stderr) == (here.stdout, here.stderr)
