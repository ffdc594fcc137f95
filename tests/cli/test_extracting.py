import json
import os

import pytest

from support.crawling import toecrawl, write_job
from support.site import reply

TEXT = "潮水漫过了沼泽，杓鹬都退到海堤上，等着潮水再次退去。"
PAGE = f"<title>杓鹬回来了</title><h1>杓鹬回来了</h1><p>{TEXT}</p>"
PLUGIN = """
from toecrawl import Processor

class Count(Processor):
    async def process(self, curi):
        if curi.url.endswith("/broken"):
            raise ValueError("no good")
        self.state["pages"] = self.state.get("pages", 0) + 1
        curi.emit("ways", {"hops": curi.hops, "via": curi.via})

    async def committed(self, batch):
        raise SystemExit("a side effect")

    async def pass_ended(self, complete):
        self.emit("total", {"pages": self.state["pages"]})
"""


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
async def crawled(serve, crawl):
    home = PAGE + "<a href=a></a><a href=broken></a><a href=missing></a>"
    robots = reply("<p>This is no robots file, but a page.")
    site = serve({"/": home, "/a": PAGE, "/broken": PAGE, "/robots.txt": robots})
    return site, await crawl(site.url(), processors=[{"use": "article"}], toe_threads=1)


def test_a_bad_file_fails_the_command_but_not_the_others(tmp_path):
    (tmp_path / "a.html").write_bytes(PAGE.encode("gbk"))
    (tmp_path / "empty.html").touch()
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = toecrawl("extract", "--as", "article", "a.html", "gone.html", "empty.html", cwd=tmp_path, env=environment)
    assert [(line["source"], line["url"], line["title"], line["text"]) for line in lines(done)] == [
        ("a.html", None, "杓鹬回来了", TEXT),
        ("empty.html", None, None, ""),
    ]
    assert (done.returncode, done.stderr) == (1, "error: cannot read gone.html: No such file or directory\n")


def test_posts(tmp_path):
    post = "<div class=post><a class=author href=/u/{0}>{0}</a> <span>2024-05-03 10:30</span><div>{1}</div></div>"
    (tmp_path / "a.html").write_text("".join(post.format(name, name + TEXT) for name in ("ada", "bo", "cy")), "utf-8")
    (line,) = lines(toecrawl("extract", "--as", "posts", tmp_path))
    assert [(post["author"], post["text"]) for post in line["posts"]] == [(n, n + TEXT) for n in ("ada", "bo", "cy")]


def test_a_crawl_folder_gives_what_the_crawl_found(crawled):
    _, output = crawled
    done = toecrawl("extract", "--as", "article", output.folder)
    found = [{**line, "source": None, "pass": 1} for line in lines(done)]
    unmarked = {"source": None, "duplicate": None, "duplicate_of": None}  # `--as` reads each page by itself
    assert [line | unmarked for line in found] == [item | unmarked for item in output.items("articles")]
    assert (len(found), done.returncode) == (3, 0)
    again = toecrawl("extract", "--job", output.folder, "--item", "articles", output.folder)
    assert lines(again) == output.items("articles")


def test_a_job_is_rerun_without_fetching_or_touching_the_crawl(crawled, tmp_path):
    site, output = crawled
    (tmp_path / "count.py").write_text(PLUGIN)
    processors = [{"use": "article", "when": "/a$"}, {"use": "count.py:Count"}]
    job = write_job(tmp_path / "job.yaml", site.url(), processors=processors)
    before = contents(output.folder), len(site.requests)
    done = toecrawl("extract", "--job", job, output.folder)
    assert (contents(output.folder), len(site.requests)) == before
    items = {name: [line["item"] for line in lines(done) if line["name"] == name] for name in ("articles", "ways")}
    assert [item["url"] for item in items["articles"]] == [site.url("/a")]
    assert [(item["hops"], item["via"]) for item in items["ways"]] == [("", ""), ("L", site.url()), ("L", site.url())]
    assert lines(done)[-1] == {"source": None, "name": "total", "item": {"pages": 3, "pass": 1}}
    assert done.returncode == 1
    assert done.stderr.startswith(f"error: count failed on {site.url('/broken')}: ValueError: no good\n")
    assert "errors.log" not in done.stderr and "side effect" not in done.stderr


def test_a_topic_scores_saved_pages(tmp_path):
    (tmp_path / "a.html").write_bytes(f"<meta charset=gbk>{PAGE}<a href=b.html>杓鹬</a>".encode("gbk"))
    (tmp_path / "b.html").write_text("<p>Nothing of the kind.")
    job = write_job(tmp_path / "job.yaml", "https://example.org/", topic={"terms": ["杓鹬"], "threshold": 0.3})
    done = toecrawl("extract", "--job", job, "--item", "topic", tmp_path / "a.html", tmp_path / "b.html")
    on_topic, other = (line["score"] for line in lines(done))
    assert on_topic > 0.6 and (other, done.stderr) == (0, "")


def test_a_wrong_item_name_is_pointed_out(tmp_path):
    (tmp_path / "a.html").write_text(PAGE, "utf-8")
    job = write_job(tmp_path / "job.yaml", "https://example.org/", processors=[{"use": "article"}])
    done = toecrawl("extract", "--job", job, "--item", "article", tmp_path / "a.html")
    assert (done.stdout, done.stderr) == ("", "warning: no item is called article; there are: articles\n")


@pytest.mark.parametrize("words", ["a.html", "--as poem a.html", "--as article", "--job gone.yaml a.html"])
def test_bad_usage(words):
    done = toecrawl("extract", *words.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
