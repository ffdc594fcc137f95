import json

from catalogue import Catalogue
from word_count import WordCount

from toecrawl.testing import run_crawl


def graphql(request):
    page = int(json.loads(request.body)["variables"]["after"] or 1)
    nodes = [{"name": f"Teapot {page}", "url": f"/teapot?id={page}"}]
    return {"data": {"products": {"nodes": nodes, "next": str(page + 1) if page < 30 else None}}}


def test_every_page_of_the_api_is_read():
    routes = {"/": "<p>Shop", "/graphql": graphql, "/teapot": "<p>A fine teapot"}
    result = run_crawl([Catalogue(), WordCount(minimum=3)], routes)
    assert [item["name"] for item in result.items["catalogue"]] == [f"Teapot {n}" for n in range(1, 31)]
    assert len(result.items["words"]) == 30
    assert [request.method for request in result.requests].count("POST") == 30
