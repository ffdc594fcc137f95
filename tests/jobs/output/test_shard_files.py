"""The files of several shards, with a whole one beside them, are read as one."""

import random

import pytest

from support.items import write_items
from toecrawl.engine.errors import JobError
from toecrawl.engine.storage.disk import Disk
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output import reverse_reader
from toecrawl.jobs.output.items import search
from toecrawl.jobs.output.items.changes import ChangeFilter, find_changes
from toecrawl.jobs.output.items.files import item_file, item_names
from toecrawl.jobs.output.items.matches import Matches, MatchFilter
from toecrawl.jobs.output.log_search import search_log, search_scope_log
from toecrawl.jobs.output.shard_files import Cursor
from toecrawl.jobs.state.placement import CollectedLength, Placement, save_progress

ENDINGS = ("", "-0", "-1", "-10")


def log(folder, ending, number, name="crawl"):
    url, when = f"http://a.test/{'cat' if number % 7 == 0 else 'dog'}/{number}", f"2026-01-02T03:04:05.{number:03}Z"
    line = f"{when} 200 5 {url} L - text/html #001 - - - -" if name == "crawl" else f"exclude {url} L -"
    with (folder / f"{name}{ending}.log").open("a") as file:
        file.write(line + "\n")


def numbers(*pages):
    return [int(line.url.rpartition("/")[2]) for page in pages for line in page.lines]


def paged(find, *arguments, **options):
    pages = [find(*arguments, **options)]
    while pages[-1].before is not None:
        assert len(pages) < 2000, "the cursor does not advance"
        pages.append(find(*arguments, before=pages[-1].before, **options))
    return pages


@pytest.mark.parametrize("seconds", [0, 60])
@pytest.mark.parametrize(("text", "step"), [("", 1), ("cat", 7)])
def test_logs_are_merged_and_paged(tmp_path, monkeypatch, seconds, text, step):
    monkeypatch.setattr(reverse_reader, "BLOCK", 500)
    rng, wanted = random.Random(1), list(range(0, 300, step))
    for number in range(300):
        for name in ("crawl", "scope"):
            log(tmp_path, rng.choices(ENDINGS, [1, 9, 3, 1])[0], number, name)
    log(tmp_path, "-old", 700)
    options = {"text": text, "limit": 9, "seconds": seconds}
    assert numbers(*paged(search_log, tmp_path / "crawl.log", **options)) == wanted[::-1]
    assert sorted(numbers(*paged(search_scope_log, tmp_path / "scope.log", **options))) == wanted


def test_tailing_misses_neither_a_late_line_nor_a_new_file(tmp_path):
    log(tmp_path, "-1", 5)
    after = search_log(path := tmp_path / "crawl.log").after
    for ending, number in (("-0", 3), ("-1", 6), ("-2", 4), ("-0", 7)):
        log(tmp_path, ending, number)
    pages = paged(search_log, path, after=after, limit=3)
    assert numbers(*pages) == [7, 6, 4, 3]
    assert numbers(search_log(path, after=pages[0].after)) == []


@pytest.mark.parametrize("text", ["-1", "1.", "1..2", "x", "١", "9" * 19, "1." * 2000 + "1"], ids=lambda text: text[:9])
def test_a_wrong_cursor_is_refused(text):
    with pytest.raises(JobError, match="`before` must be the cursor"):
        Cursor.parse(text, "before")


@pytest.mark.parametrize("seconds", [0, 60])
async def test_items_are_read_pass_by_pass_and_searched_backwards(tmp_path, monkeypatch, seconds):
    monkeypatch.setattr(search, "BLOCK", 200)
    rng, folder = random.Random(2), CrawlFolder(tmp_path)
    items = [{"n": n, "kind": rng.choice(["cat", "dog", "dog"]), "pass": 1 + n // 50} for n in range(150)]
    homes = [rng.choice(ENDINGS[1:]) if item["n"] > 70 else "" for item in items]
    for ending in ENDINGS:
        write_items(tmp_path, [i for i, home in zip(items, homes, strict=True) if home == ending], f"things{ending}")
    write_items(tmp_path, [{"n": -1}], "things-old")
    assert item_names(folder) == ["things", "things-old"]
    file = await item_file(folder, "things")
    assert [item["pass"] for _, item in file.read()] == [item["pass"] for item in items]
    assert sorted(item["n"] for _, item in file.read(2)) == list(range(50, 100))
    for text in ("", "cat"):
        found = [i for page in paged(search.search_items, file, text, limit=7, seconds=seconds) for i in page.items]
        wanted = [item for item in items if text in item["kind"]]
        assert sorted(found, key=lambda item: item["n"]) == wanted
        assert [item["pass"] for item in found] == [item["pass"] for item in reversed(wanted)]


async def test_a_driver_gives_what_was_collected_whole_and_makes_no_database(tmp_path):
    (folder := CrawlFolder(tmp_path)).prepare(Disk())
    folder.shards_file.write_text("2\n")
    Placement.new("test").save(folder)
    write_items(tmp_path, [{"n": 0}], "things-0")
    write_items(tmp_path, [b'{"n":1}\n', b'{"n":"to'], "things-1")
    save_progress(folder, {"items/things-1.jsonl": CollectedLength(8, 16)})
    assert [item["n"] for _, item in (await item_file(folder, "things")).read()] == [0, 1]
    assert not list(tmp_path.rglob("leveldb"))


def match(identity, second, text="old", **fields):
    return {"id": identity, "text": text, "found": f"2024-06-01T00:00:{second:02}Z", "pass": 1} | fields


async def test_matches_are_one_list_with_one_set_of_read_marks(tmp_path):
    folder, everything = CrawlFolder(tmp_path), MatchFilter()

    async def shown():
        matches = await Matches.of(folder)
        return [
            (m.item["id"], m.item["text"], m.read) for p in paged(matches.page, everything, limit=2) for m in p.matches
        ]

    write_items(tmp_path, [match("a", 9, "new", change="edited")], "matches")
    write_items(tmp_path, second := [match("a", 1), match("b", 3)], "matches-1")
    assert await shown() == [("a", "new", False), ("b", "old", False)]
    upto = (await Matches.of(folder)).page(everything).upto
    write_items(tmp_path, [match("c", 2)], "matches-0")
    write_items(tmp_path, [*second, match("d", 4)], "matches-1")
    assert (await Matches.of(folder)).mark(True, everything, upto=upto) == 2
    assert await shown() == [("a", "new", True), ("d", "old", False), ("b", "old", True), ("c", "old", False)]
    (tmp_path / "items/matches.jsonl").unlink()
    assert await shown() == [("d", "old", False), ("b", "old", True), ("c", "old", False), ("a", "old", False)]


async def test_changes_are_merged_by_when_they_were_found(tmp_path):
    write_items(tmp_path, [match("a", 1), match("c", 3)], "changes-0")
    write_items(tmp_path, [match("b", 2), match("d", 4)], "changes-1")
    first = await find_changes(CrawlFolder(tmp_path), ChangeFilter(), None, 3)
    rest = await find_changes(CrawlFolder(tmp_path), ChangeFilter(), first.before, 3)
    assert ([each["id"] for each in first.changes + rest.changes], rest.before) == (list("dcba"), None)
