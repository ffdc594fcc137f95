import asyncio
import gzip
import os
import shutil
import sys
import zlib

import pytest

from support.crawling import Output, loopback_resolver, order, until
from support.site import links
from toecrawl import open_crawl
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.staging import KnownUrl
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.runtime.actions import action_folder
from toecrawl.jobs.runtime.actions.reader import parse_line
from toecrawl.jobs.state import action_inbox as inbox
from toecrawl.jobs.state.checkpoints.create import make_checkpoint
from toecrawl.jobs.state.checkpoints.restore import restore_checkpoint


@pytest.fixture
def actions(tmp_path):
    (home := tmp_path / "out/action").mkdir(parents=True)
    return home


@pytest.fixture
def drop(actions):
    """Puts a file that has long been whole into the action folder."""

    def drop_it(name, content):
        draft = actions / f".{name}"
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        os.utime(draft, (0, 0))
        draft.rename(actions / name)

    return drop_it


def note(actions, name, place="done"):
    (path,) = actions.glob(f"{place}/*.{name}.txt")
    assert path.with_suffix("").exists()
    return path.read_text().splitlines()


def cut_short(text):
    """As a writer leaves it that has flushed, and was then killed."""
    packer = zlib.compressobj(wbits=31)
    return packer.compress(text.encode()) + packer.flush(zlib.Z_SYNC_FLUSH)


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("a.org/x  # mine", KnownUrl("http://a.org/x", "", "", "")),
        ("F+ http://a.org/ ", KnownUrl("http://a.org/", "", "", "")),
        ("F+ http://a.org/  http://b.org/", KnownUrl("http://a.org/", "", "http://b.org/", "")),
        ("Fs http://a.org/p 3+SXI http://a.org/", KnownUrl("http://a.org/p", "LLLLXE", "http://a.org/", "")),
        ("F+ http://a.org/p - -", KnownUrl("http://a.org/p", "", "", "")),
        ("F+ dns:a.org P http://a.org/", None),
        ("F+ http://a.org/robots.txt LP http://a.org/", None),
        ("T 2024-01-01T00:00:00Z", None),
    ],
)
def test_recovery_log_lines(line, entry):
    assert parse_line(line + "\n") == entry


async def test_a_finished_crawl_goes_on_with_each_kind_of_file(serve, crawl, drop, actions, caplog):
    site = serve({"/a/": links("1"), "/b/": links("1", "2", "no/3"), "/far": links("/farther"), "*": "page"})
    await crawl(site.url("/a/"))
    site.requests.clear()
    drop("1.include", f"网址\r\n{site.url('/b/2')}\r\n".encode("gbk"))
    drop("2.seeds.gz", gzip.compress(f"{site.url('/b/')}\n-{site.url('/b/no/')}\nnonsense\n".encode("utf-16")))
    drop("3.schedule", f"{site.url('/a/1')}\nF+ {site.url('/far')} LL {site.url('/')}\n{site.url('/a b')}")
    drop("4.s.schedule", f"{site.url('/a/2')}\n{site.url('/out')}\n")
    drop("5.FORCE", f"\ufeff{site.url('/a/')}")
    drop("6.force.gz", cut_short(f"{site.url('/never')}\n"))
    drop("7.seeds", b"PK\x03\x04")
    drop("8.schedule", "nothing but words\n")
    drop("seeds.txt", site.url("/never"))
    drop("9.seeds.part", site.url("/never"))

    await crawl(site.url("/a/"))
    assert sorted(site.pages) == ["/a/", "/a/2", "/b/", "/b/1", "/far"]
    assert note(actions, "2.seeds.gz") == [
        "2.seeds.gz: 1 URL added as seeds, 1 line skipped",
        "2.seeds.gz:3: skipped 'nonsense': not a URL; if you mean a host, write http://nonsense/",
    ]
    assert note(actions, "3.schedule")[1].startswith("3.schedule:3: skipped")
    assert note(actions, "6.force.gz", "failed") == ["6.force.gz is refused: it is cut short"]
    assert "refused: this is a spreadsheet" in note(actions, "7.seeds", "failed")[0]
    assert "holds no URL" in note(actions, "8.schedule", "failed")[0]
    assert sorted(path.name for path in actions.iterdir() if path.is_file()) == ["9.seeds.part", "seeds.txt"]
    assert caplog.text.count("is left alone") == 1


async def test_seeds_added_to_a_running_crawl_stay_seeds(serve, opened, drop, actions, tmp_path):
    async def waiting(request):
        await until(lambda: site.asked("/b/1"))
        return "page"

    site = serve({"/a/": waiting, "/b/": links("1"), "*": "page"}, host="a.test")
    running = asyncio.create_task(opened(site.url("/a/")).run())
    await until(lambda: site.asked("/a/"))
    drop("more.seeds", site.url("/b/", "b.test"))
    await running
    assert site.pages == ["/a/", "/b/", "/b/1"]

    shutil.rmtree(actions)
    site.routes["/b/"] = links("2")
    await open_crawl(tmp_path / "out", again=True, resolver=loopback_resolver).run()
    assert sorted(site.pages[3:]) == ["/a/", "/b/", "/b/1", "/b/2"]


def test_a_file_is_not_ready_while_it_is_new_or_open(actions, monkeypatch):
    box, path = inbox.Inbox(actions, Disk()), actions / "a.seeds"
    with path.open("w") as file:
        file.write("http://a.org/ha")
        file.flush()
        assert box.scan() == ([], [path])
        monkeypatch.setattr(inbox, "QUIET_SECONDS", 0)
        if sys.platform == "linux":
            assert box.scan() == ([], [path])
    assert box.scan() == ([path], [])


async def test_a_kill_midway_neither_loses_nor_doubles(serve, crawl, drop, tmp_path, monkeypatch):
    site, copies, write = serve({"*": "page"}), [], LevelStore.write
    await crawl(site.url("/"))
    wanted = [f"/{n}" for n in range(5)]
    drop("a.force", "\n".join(map(site.url, wanted)))
    monkeypatch.setattr(action_folder, "AT_ONCE", 2)

    def write_and_copy(store, changes):
        write(store, changes)
        if any(key[3:].startswith(b"action ") for key in changes):
            copies.append(shutil.copytree(tmp_path / "out", tmp_path / f"killed-{len(copies)}"))

    with monkeypatch.context() as patch:
        patch.setattr(LevelStore, "write", write_and_copy)
        await crawl(site.url("/"))
    assert [len(list(copy.glob("action/done/*.force"))) for copy in copies] == [0, 0, 0, 1]
    await make_checkpoint(half_done := CrawlFolder(copies[0]), "half")

    async def assert_each_once(copy):
        await open_crawl(order(site.url("/")), copy).run()
        archived = [record.url for record in Output(copy).records()]
        assert archived == [site.url(target) for target in ("/robots.txt", "/", *wanted)]
        assert note(copy / "action", "a.force") == ["a.force: 5 URLs queued"]

    for copy in copies:
        await assert_each_once(copy)
    restore_checkpoint(half_done, "half")
    await assert_each_once(half_done.path)


@pytest.mark.parametrize("seen", ["leveldb", "md5"])
async def test_a_crawl_that_heritrix_began_is_carried_on(serve, crawl, drop, actions, seen):
    site = serve({"*": links("/", "/done", "/new")})
    seed = site.url("/")
    log = f"""F+ {seed}
F+ dns:127.0.0.1 P {seed}
F+ {site.url("/robots.txt")} P {seed}
Fe {seed}
F+ {site.url("/done")} L {seed}
F+ {site.url("/failed")} L {seed}
F+ {site.url("/queued")} LL {site.url("/done")}
Fs {seed}

T 2024-05-01T10:00:00Z
Fs {site.url("/done")} L {seed}
Ff {site.url("/failed")} L {seed}
Fe {site.url("/queued")}
F+ {site.url("/half")}"""
    drop("frontier.recover.gz", gzip.compress(log[:90].encode()) + cut_short(log[90:]))
    output = await crawl(seed, frontier={"seen": seen})
    assert sorted(site.pages) == ["/failed", "/new", "/queued"]
    assert output.line(site.url("/queued"))[4:6] == ["LL", site.url("/done")]
    summary, problem = note(actions, "frontier.recover.gz")
    assert "2 URLs marked as done" in summary and "it is cut short" in summary
    assert problem.endswith("the log ends in the middle of this line")


async def test_a_log_of_a_finished_crawl_leaves_nothing_to_do(serve, crawl, drop):
    site = serve({"/": "page"})
    drop("frontier.recover.gz", gzip.compress(f"F+ {site.url()} \nFs {site.url()} \n".encode()))
    for _ in range(2):
        assert (await crawl(site.url())).controller.state == "finished"
    assert site.requests == []
