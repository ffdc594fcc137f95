import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.crawling import loopback_resolver, order, toecrawl
from support.site import links
from toecrawl import open_crawl
from toecrawl.processors.postprocess.focus.graph_file import GRAPH, graph_record
from toecrawl.processors.postprocess.focus.ranking import DAMPING, page_rank, rank_crawl

HUB = {"/": links("/a", "/b", "/c", "/hub"), "/hub": links("/"), "*": links("/hub")}


@given(st.sets(st.tuples(st.integers(0, 7), st.integers(0, 7))))
def test_it_agrees_with_the_exact_solution(edges):
    steps = np.zeros((8, 8))
    for source, target in edges:
        steps[target, source] = 1
    steps[:, steps.sum(axis=0) == 0] = 1
    exact = np.linalg.solve(np.eye(8) - DAMPING * steps / steps.sum(axis=0), np.full(8, (1 - DAMPING) / 8))
    sources, targets = np.array(list(edges), np.intp).reshape(-1, 2).T
    assert page_rank(sources, targets, 8) == pytest.approx(exact, abs=1e-5)


def test_a_pages_last_links_count_and_a_torn_record_does_not(tmp_path):
    a, b, c = "http://a.test/", "http://b.test/x", "http://c.test/yz"
    records = [graph_record(a, [b]), graph_record(b, [c, c, b]), graph_record(c, []), graph_record(a, [c, a + "2"])]
    (tmp_path / "graph").mkdir()
    (tmp_path / GRAPH).write_bytes(b"".join(records) + graph_record(c, [a, b])[:-3])
    ranking = rank_crawl(tmp_path)
    assert (ranking.pages, ranking.links) == (3, 3)
    assert ranking.top_pages[0].endswith(c) and ranking.top_hosts[0].endswith(" c.test")
    assert sum(float(line.split()[0]) for line in ranking.top_hosts) == pytest.approx(3, abs=0.01)


async def test_rank_and_then_crawl_by_it(serve, crawl):
    site = serve(HUB)
    folder = (await crawl(site.url(), processors=["link_graph"])).folder
    assert site.pages == ["/", "/a", "/b", "/c", "/hub"]
    result = toecrawl("rank", folder)
    assert result.stdout.startswith("Ranked 5 pages by 8 links.") and site.url("/hub") in result.stdout.splitlines()[3]
    assert len((folder / "reports/page-rank-report.txt").read_text().splitlines()) == 6
    await open_crawl(order(site.url(), frontier={"order": "page_rank"}), folder, again=True).run()
    assert site.pages[5:] == ["/", "/hub", "/a", "/b", "/c"]


async def test_a_crawl_by_rank_ranks_at_the_end_of_each_pass(serve, tmp_path):
    site = serve(HUB)
    job = order(site.url(), frontier={"order": "page_rank"})
    for again in (False, True):
        await open_crawl(job, tmp_path, again=again, resolver=loopback_resolver).run()
    assert (site.pages[1], site.pages[6]) == ("/a", "/hub")


async def test_without_a_graph_it_says_how_to_get_one(serve, crawl):
    result = toecrawl("rank", (await crawl(serve(HUB).url())).folder)
    assert result.returncode == 2 and "processors: [link_graph]" in result.stderr
