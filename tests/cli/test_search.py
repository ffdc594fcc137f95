import csv
import json

from support.crawling import toecrawl
from support.items import write_items
from support.searching import article, phone


def test_a_folder_of_crawls_is_searched_and_crawled_text_stays_text(tmp_path):
    write_items(tmp_path / "news", [article("a", "Owls \x1b[2J hoot."), article("b", "Owls roost.")], "articles")
    write_items(tmp_path / "shop", [phone("Owl", 5, "8 GB")], "products")
    done = toecrawl("search", tmp_path, "owl", "-roost")
    assert done.returncode == 0 and "*Owls*" in done.stdout and "\x1b" not in done.stdout and "roost" not in done.stdout

    for path in tmp_path.glob("news/state/search.v1/latest/text/*.*"):
        path.write_bytes(path.read_bytes() if path.suffix == ".json" else b"damaged" * 9)
    hits = [json.loads(line) for line in toecrawl("search", tmp_path, "owl", "--json").stdout.splitlines()]
    assert sorted((hit["job"], hit["url"][-1]) for hit in hits) == [("news", "a"), ("news", "b"), ("shop", "l")]

    done = toecrawl("search", tmp_path / "news/items", "owl")
    assert (done.returncode, done.stdout) == (2, "") and "is not a crawl folder" in done.stderr


def test_a_result_and_the_latest_records_are_exported(tmp_path):
    phones = [phone("a", 2000, "8 GB"), phone("b", 900, "8 GB"), phone("c", 100, "4 GB")]
    write_items(tmp_path, [*phones, phone("a", 500, "8 GB", **{"pass": 2})], "phones")
    toecrawl("search", tmp_path, "memory:8GB price<3000", "--sort", "-price", "-o", tmp_path / "cheap.csv")
    rows = csv.DictReader((tmp_path / "cheap.csv").read_text("utf-8-sig").splitlines())
    assert [(row["name"], row["price.amount"]) for row in rows] == [("b", "900"), ("a", "500")]
    assert "2 passes. --latest" in toecrawl("export", tmp_path, "phones").stderr
    done = toecrawl("export", tmp_path, "phones", "--latest", "--format", "jsonl")
    assert [json.loads(line)["name"] for line in done.stdout.splitlines()] == ["b", "c", "a"]


def test_an_export_leaves_duplicates_out_and_says_so(tmp_path):
    marked = article("b", "Owls", duplicate="exact", duplicate_of="http://a.test/a")
    write_items(tmp_path, [article("a", "Owls", duplicate=None, fingerprint="f"), marked], "articles-0")
    write_items(tmp_path, [article("c", "Owls", duplicate=None, fingerprint="f")], "articles-1")
    done = toecrawl("export", tmp_path, "articles")
    assert len(done.stdout.splitlines()) == 2 and "Left out: 2 duplicates" in done.stderr
    done = toecrawl("export", tmp_path, "articles", "--duplicates")
    assert (len(done.stdout.splitlines()), done.stderr) == (4, "")
