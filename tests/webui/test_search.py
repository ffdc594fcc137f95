"""The Search page, the same form on Items, and the API behind them."""

import csv
from urllib.parse import urlencode

import pytest
from lxml import html

from support.console import Console
from support.items import write_items
from support.searching import article, phone
from toecrawl.webui.api import search as api
from toecrawl.webui.pages import search as pages

HOSTILE = "<img src=x id=planted>"


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with Console(tmp_path_factory.mktemp("search")) as console:
        for name in ("shop", "news", "large", "unstarted"):
            console.create(name, "http://shop.test/")
        phones = [phone(f"Owl{n}", 100 * (n + 1), "8 GB" if n % 2 else "4 GB") for n in range(60)]
        write_items(console.root / "shop", phones + [each | {"pass": 2} for each in phones[:55]], "phones")
        copy = article("b", "Owls", duplicate="near", duplicate_of="http://a.test/a")
        write_items(console.root / "news", [article("a", f"Owls {HOSTILE}", HOSTILE, author=HOSTILE), copy], "articles")
        yield console


def page(console, path, status=200, **query):
    answer = console.get(f"{path}?{urlencode(query)}" if query else path)
    assert answer.status == status, answer.text
    return html.fromstring(answer.text)


def count(shown):
    return shown.get_element_by_id("found").text.strip()


def link(shown, words):
    return shown.xpath("//a[contains(., $words)]/@href", words=words)[0]


def test_items_shows_the_latest_with_a_count_and_a_choice_of_pass(console):
    latest = page(console, "/jobs/shop/items")
    assert count(latest) == "60 items" and len(page(console, link(latest, "Older")).xpath("//tbody/tr")) == 10
    assert latest.xpath("//select[@name='pass']/option/text()") == [
        "Latest",
        "Pass 2 (55)",
        "Pass 1 (60)",
        "Every pass",
    ]
    assert len(console.get(link(latest, "JSONL")).text.splitlines()) == 60
    counts = [count(page(console, "/jobs/shop/items", **{"pass": name})) for name in ("2", "all")]
    assert counts == ["55 items", "115 items"]


def test_the_form_adds_a_condition_and_the_result_is_exported(console):
    shown = page(console, "/jobs/shop/items", q="8 GB", field="price", value="700", sort="-price", **{"is": "<"})
    assert shown.get_element_by_id("q").value == "8 GB price<700"
    rows = csv.DictReader(console.get(link(shown, "CSV")).body.decode("utf-8-sig").splitlines())
    assert [row["name"] for row in rows] == ["Owl5", "Owl3", "Owl1"]


def test_all_jobs_are_searched_and_text_stays_text(console):
    assert count(page(console, "/search", q="owl")) == "61 results"
    assert page(console, "/search", q="sort:-price").xpath("string(//h3)") == "Owl59"
    shown = page(console, "/jobs/news/search", q=f"owls {HOSTILE}")
    assert not shown.xpath("//*[@id='planted']") and HOSTILE in shown.xpath("string(//ol)")
    assert shown.xpath("//ol//p//mark/text()")[0] == "Owls"
    assert count(page(console, link(page(console, "/jobs/news/search", q="owl"), "Show duplicates"))) == "2 results"
    assert "no word or number" in page(console, "/search", 422, q="-").text_content()
    assert "nothing to search yet" in page(console, "/jobs/unstarted/search").text_content()


def test_the_api_searches_and_says_what_it_left_out(console):
    reply = console.get("/api/search?job=shop&q=memory:8GB&sort=price&offset=1&limit=2").json
    assert ([hit["title"] for hit in reply["hits"]], reply["total"]) == (["Owl3", "Owl5"], 30)
    assert console.get("/api/search?q=owl&kind=articles").json["duplicates"] == 1
    assert [console.get(f"/api/search?{query}").status for query in ("job=nobody", "since=soon")] == [404, 422]
    answer = console.get("/api/jobs/news/items/articles/export?format=jsonl")
    assert (len(answer.text.splitlines()), answer.headers["Duplicates-Left-Out"]) == (1, "1")


def test_a_large_update_goes_on_in_another_process_after_the_page_is_sent(console, monkeypatch):
    monkeypatch.setattr(api, "_SMALL_BACKLOG", 0)
    monkeypatch.setattr(api, "update", None)
    monkeypatch.setattr(pages, "WAIT_SECONDS", 0)
    write_items(console.root / "large", [article("a", "Bats")], "articles")
    assert "still being brought up to date" in page(console, "/jobs/large/search", q="bat").text_content()
    reply = console.get("/api/search?job=large&q=bat").json
    assert (reply["total"], reply["indexing"]) == (1, False)
