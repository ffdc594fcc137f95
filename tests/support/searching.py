"""Searches a folder as the command does."""

from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.search.finding import needs_of, opened
from toecrawl.jobs.output.search.query import Request
from toecrawl.jobs.output.search.updating import update


def search(folder, query="", limit=1000, **options):
    request = Request(query, **options)
    needs = needs_of({folder.name: CrawlFolder(folder)}, request)
    for need in needs:
        if need.store.backlog(need.text_kinds):
            update(need.store, need.text_kinds)
    with opened(needs, request) as found:
        return found.results(0, limit)


def found(folder, query="", **options):
    """The last part of each hit's URL."""
    return [hit.url.rpartition("/")[2] for hit in search(folder, query, **options).hits]


def article(name, text, title=None, site="a.test", **more):
    return {"url": f"http://{site}/{name}", "title": title, "text": text, "date": None, "pass": 1, **more}


def phone(name, price, memory, storage="128 GB", **more):
    price = price and {"amount": price, "currency": "CNY"}
    specs = {"Memory (RAM)": memory, "Storage": storage}
    return {"url": f"http://shop.test/{name}", "name": name, "price": price, "specs": specs, "pass": 1, **more}
