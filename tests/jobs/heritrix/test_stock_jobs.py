"""A stock-style job of each version, imported and crawled with the command."""

import shutil
from itertools import pairwise
from pathlib import Path

import pytest

from support.crawling import Output, toecrawl
from support.site import links, reply, text

ROUTES = {
    "/robots.txt": text("User-agent: heritrix\nDisallow: /birds/private"),
    "/birds/": links("heron", "private", "all.ZIP", "drafts/new", "x/x/x/y", "/maps/fen", "/shop/"),
    "/birds/heron": links("nest"),
    "/birds/nest": reply('<a href="egg">three links away</a><img src="/pictures/nest.png">'),
    "*": "a page",
}


@pytest.mark.parametrize(
    ("file", "agent"), [("stock3/crawler-beans.cxml", "heritrix/3"), ("stock1/order.xml", "heritrix/1.14")]
)
def test_an_imported_job_crawls_with_the_scope_and_delays_of_its_file(file, agent, serve, tmp_path):
    site, source = serve(ROUTES), Path(__file__).parent / file
    for path in shutil.copytree(source.parent, tmp_path / "old").iterdir():
        path.write_bytes(path.read_bytes().replace(b"http://marsh.example/", site.url().encode()))

    imported = toecrawl("import", f"old/{source.name}", cwd=tmp_path, encoding="utf-8")
    assert imported.returncode == 0, imported.stderr
    assert "ExtractorSWF" in imported.stderr
    (tmp_path / "job.yaml").write_text(imported.stdout, "utf-8")
    crawled = toecrawl("crawl", "job.yaml", cwd=tmp_path)
    assert crawled.returncode == 0, crawled.stderr

    assert sorted(site.pages) == ["/birds/", "/birds/heron", "/birds/nest", "/maps/fen", "/pictures/nest.png"]
    assert all(later.started - earlier.answered >= 0.19 for earlier, later in pairwise(site.requests))
    assert "min_delay: 0.2 " in imported.stdout
    assert "max_delay: 0.4 " in imported.stdout
    sent = {request.headers["user-agent"] for request in site.requests}
    assert sent == {f"Mozilla/5.0 (compatible; {agent} +https://archive.example/crawler)"}
    output = Output(tmp_path / "crawls/marsh-birds")
    assert output.status(site.url("/birds/private")) == -9998
    assert output.warcs[0].name.startswith("MARSH-")


def test_a_bad_file_is_named_with_its_line(tmp_path):
    (tmp_path / "order.xml").write_text("<crawl-order>\n<meta>a & b</meta>")
    answer = toecrawl("import", ".", cwd=tmp_path)
    assert (answer.returncode, answer.stdout) == (2, "")
    assert answer.stderr.startswith("error: order.xml:2: not valid XML")
