"""The index follows what a crawl commits, and shows each record as it last was."""

import asyncio
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.crawling import toecrawl, until
from support.items import emitter, page_of, write_items
from support.passes import next_pass, tagged
from support.searching import article, found, phone, search
from support.site import links, redirect, reply
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.search import full_text
from toecrawl.jobs.state.checkpoints.create import make_checkpoint
from toecrawl.jobs.state.checkpoints.restore import restore_checkpoint


def append(folder, name, *items):
    with (folder / f"items/{name}.jsonl").open("a") as file:
        file.writelines(json.dumps(item) + "\n" for item in items)


def story(words):
    return (
        f"<title>A story</title><nav>Menu</nav><article><p>{words}. {'It goes on for a while, as stories do. ' * 6}</p>"
    )


async def find(folder, query="", **options):
    return sorted(await asyncio.to_thread(found, folder, query, **options))


@pytest.mark.parametrize("processors", [["article"], []])
async def test_a_page_is_found_as_it_last_was(serve, tmp_path, processors):
    names = ("same", "edited", "deleted", "moved")
    site = serve({f"/{name}": tagged(story(f"Walrus {name} {name * 9}")) for name in names})
    site.routes["/same?utm_source=x"] = redirect("/same", 301)
    site.routes["/"] = links(*site.routes)
    await next_pass(tmp_path, site.url(), processors=processors)
    assert await find(tmp_path, "walrus", duplicates=True) == sorted(names)
    assert await find(tmp_path, "menu") == []

    deleted = site.routes.pop("/deleted")
    site.routes |= {"/edited": reply(story("Narwhal")), "/moved": redirect("/same", 301)}
    await next_pass(tmp_path, site.url(), processors=processors)
    for _ in ("updated", "made again"):
        assert await find(tmp_path, "walrus", duplicates=True) == ["same"]
        assert await find(tmp_path, "narwhal", duplicates=True) == ["edited"]
        assert (await asyncio.to_thread(search, tmp_path, "walrus")).gone == 2
        shutil.rmtree(tmp_path / "state/search.v1")

    site.routes["/deleted"] = deleted
    await next_pass(tmp_path, site.url(), processors=processors)
    assert await find(tmp_path, "walrus", duplicates=True) == ["deleted", "same"]


async def test_a_page_that_is_no_longer_a_products_loses_its_record(serve, tmp_path):
    kettle = tagged("<h1>Kettle</h1><p class=price>$5</p><button>Add to cart</button>")
    nothing = tagged("<h1>Kettle</h1><p>See our other goods.</p>", tag='"2"')
    site = serve()
    for answer, wanted in ((kettle, 1), (nothing, 0), (nothing, 0), (kettle, 1)):
        site.routes["/"] = answer
        await next_pass(tmp_path, site.url(), processors=["product"])
        assert len(await find(tmp_path)) == wanted
    shutil.rmtree(tmp_path / "state/search.v1")
    assert len(await find(tmp_path)) == 1


@pytest.mark.parametrize("kind", ["products", "articles"])
def test_a_template_may_use_the_names_of_built_in_kinds_and_fields(tmp_path, kind):
    write_items(tmp_path, [], kind)
    for number in (1, 2):
        shared = {"url": "http://a.test/list", "gtin": None, "text": "Phone", "pass": number}
        records = [shared | {"name": f"{name}{number}", "fingerprint": name} for name in ("side", "rear", "none")]
        append(tmp_path, kind, *records)
        assert search(tmp_path, "phone").total == 3
        assert [hit.title for hit in search(tmp_path, "fingerprint:rear").hits] == [f"rear{number}"]


async def test_records_of_a_list_are_followed_from_page_to_page(serve, tmp_path):
    def listing(*entries):
        return reply("".join(f"<li><b>{name}</b><i>{price}</i></li>" for name, price in entries) + "<a href=/2>2</a>")

    template = {"name": "toys", "each": "li", "fields": {"name": "b", "price": {"css": "i", "type": "number"}}}
    site = serve({"/": listing(("a", 1), ("b", 2)), "/2": listing(("c", 3), ("d", 4), ("e", 5))})
    for _ in range(2):
        await next_pass(tmp_path, site.url(), processors=[{"use": "fields", "templates": [template]}])
        site.routes |= {"/": listing(("b", 2), ("c", 3), ("d", 9)), "/2": listing(("e", 5), ("f", 6))}

    async def toys(**options):
        results = await asyncio.to_thread(search, tmp_path, "sort:price", **options)
        return "".join(hit.item["name"] for hit in results.hits)

    assert [await toys(pass_name=name) for name in ("", "1", "all")] == ["bcefd", "abcde", "abbccdeefd"]


def test_a_post_may_be_edited_deleted_and_come_back(tmp_path):
    def change(what, kind, name, number):
        return {"change": what, "kind": kind, "id": name, "url": "http://a.test/t", "pass": number}

    write_items(tmp_path, [article("t", f"Post {n}", id=f"p{n}") for n in range(3)], "posts")
    write_items(tmp_path, [change("gone", "posts", "p1", 2)], "changes")
    append(tmp_path, "posts", article("t", "Post 7", id="p2", **{"pass": 2}))
    for event, wanted in (
        (change("changed", "page", "", 2), ["Post 0", "Post 7"]),
        (change("gone", "page", "", 3), []),
        (change("new", "page", "", 4), ["Post 0", "Post 7"]),
        (change("new", "posts", "p1", 5), ["Post 0", "Post 1", "Post 7"]),
    ):
        append(tmp_path, "changes", event)
        assert sorted(hit.snippet for hit in search(tmp_path, "post").hits) == wanted


def test_duplicates_are_counted_and_one_stands_for_an_original_that_is_gone(tmp_path):
    marks = {"duplicate": "near", "duplicate_of": "http://a.test/first"}
    write_items(tmp_path, [article("first", "Owls"), *(article(name, "Owls", **marks) for name in "bc")], "articles")
    for shard in range(2):
        copy = article(f"shard{shard}", "Bats", site=f"{shard}.test", fingerprint="f", duplicate=None)
        write_items(tmp_path, [copy], f"articles-{shard}")
    assert (found(tmp_path, "owl"), search(tmp_path, "owl").duplicates) == (["first"], 2)
    assert (found(tmp_path), search(tmp_path).duplicates) == (["shard0", "first"], 3)
    assert sorted(found(tmp_path, "owl", duplicates=True)) == ["b", "c", "first"]
    write_items(tmp_path, [{"change": "gone", "kind": "page", "url": "http://a.test/first", "pass": 2}], "changes")
    assert found(tmp_path, "owl") == ["b"]


async def test_only_committed_items_are_found_while_a_crawl_runs(serve, opened, tmp_path):
    site = serve({"/": page_of({"url": "http://a.test/1"}, links=["/slow"]), "/slow": page_of(delay=60)})
    controller, folder = opened(site.url(), processors=[emitter(tmp_path)]), tmp_path / "out"
    running = asyncio.create_task(controller.run())
    await until(lambda: any(request.target == "/slow" for request in site.requests))
    append(folder, "things", {"url": "http://a.test/uncommitted"})
    assert await find(folder, "things") == ["1"]
    controller.stop()
    controller.stop()
    await running


async def test_the_index_follows_a_restore_a_reshard_and_a_repair(serve, tmp_path):
    site, folder = serve(), tmp_path / "out"

    async def crawl(words):
        site.routes["/"] = reply(story(words))
        await next_pass(folder, site.url(), processors=["article"])

    async def animals():
        return [hit.snippet[:6] for hit in (await asyncio.to_thread(search, folder, "story")).hits]

    await crawl("Walrus")
    await make_checkpoint(CrawlFolder(folder), "early")
    await crawl("Beluga")
    assert await animals() == ["Beluga"]
    restore_checkpoint(CrawlFolder(folder), "early")
    await crawl("Dugong")
    assert await animals() == ["Dugong"]
    assert (await asyncio.to_thread(toecrawl, "reshard", folder, 2)).returncode == 0
    assert await animals() == ["Dugong"]
    shutil.rmtree(folder / "state/shard-0-of-2")
    assert (await asyncio.to_thread(toecrawl, "repair", folder)).returncode == 0
    assert await animals() == ["Dugong"]


@pytest.mark.parametrize("harmed", ["catalogue.sqlite", "text", "../../../items/products.jsonl"])
def test_an_index_that_is_damaged_or_of_other_files_is_made_again(tmp_path, harmed):
    write_items(tmp_path, [phone("a", 1, "8 GB")], "products")
    assert found(tmp_path, "8 GB") == ["a"]
    path = tmp_path / "state/search.v1/latest" / harmed
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.write_text(json.dumps(phone("b", 1, "8 GB")) + "\n")
    assert found(tmp_path, "8 GB") == ["b" if "items" in harmed else "a"]


def test_an_update_that_is_cut_short_doubles_nothing(tmp_path, monkeypatch):
    write_items(tmp_path, [article("a", "Owls"), b"damaged\n", b"\n"], "articles")
    replace = full_text.TextWriter.replace

    def interrupted(*arguments):
        replace(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(full_text.TextWriter, "replace", interrupted)
        search(tmp_path, "owl")
    results = search(tmp_path, "owl")
    assert (results.total, results.notes) == (1, ["not searched: 1 damaged record"])


def test_several_may_search_at_once(tmp_path):
    write_items(tmp_path, [article(n, "Owls") for n in range(500)], "articles")
    with ThreadPoolExecutor(4) as threads:
        assert [each.total for each in threads.map(lambda _: search(tmp_path, "owl", 1), range(4))] == [500] * 4


def test_a_folder_that_cannot_be_written_has_its_index_in_the_cache(tmp_path, monkeypatch):
    folder, access = write_items(tmp_path / "out", [article("a", "Owls")], "articles").parents[1], os.access
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(os, "access", lambda path, mode: path != folder and access(path, mode))  # root may write all
    assert found(folder, "owl") == ["a"]
    assert not (folder / "state").exists() and list(tmp_path.glob("cache/toecrawl/*/latest"))
