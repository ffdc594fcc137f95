import logging
import shutil
from pathlib import Path

import pytest

from support.crawling import Output, order, toecrawl, write_job
from support.site import links
from toecrawl import CrawlError, JobError, open_crawl

CHAIN = {"/": links("/a"), "/a": links("/b", "/c"), "/b": "", "/c": "", "/new": ""}
PLUGIN = """
from pydantic import FilePath
from toecrawl import Processor

class Label(Processor):
    class Settings(Processor.Settings):
        label: FilePath

    async def process(self, curi):
        from label_kit.text import shout
        curi.emit("labels", {"label": shout(self.settings.label.read_text())})
"""
JOB = """# 手机论坛
seeds_file: ../seeds.txt   # from the desk
politeness: {min_delay: 0}
limits: {max_documents: 1}
processors:
  - use: plugins/label.py:Label  # ours
    label: label.txt
"""


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


async def test_the_folder_stands_alone(serve):
    site = serve(CHAIN)
    files = {
        "desk/seeds.txt": f"{site.url()}\r\nno URL\r\n".encode("utf-16"),
        "desk/job/phones.yaml": JOB.encode("gbk"),
        "desk/job/label.txt": b"hi",
        "desk/job/plugins/label.py": PLUGIN.encode(),
        "desk/job/plugins/label_kit/text.py": b"from upper import upper as shout",
        "desk/job/plugins/upper.py": b"upper = str.upper",
    }
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)
    await open_crawl("desk/job/phones.yaml").run()
    assert {name: Path(name).read_bytes() for name in files} == files

    shutil.rmtree("desk")
    folder = Path("crawls/phones").rename("moved")
    copy = (folder / "job.yaml").read_text()
    assert [line.partition("#")[2] for line in copy.splitlines() if "#" in line] == [
        " 手机论坛",
        " from the desk",
        " ours",
    ]
    (folder / "job.yaml").write_text(copy.replace("max_documents: 1", "max_documents: 9"))
    result = toecrawl("crawl", "moved")
    assert result.stdout.startswith("Finished: phones.\n")
    assert "applied the changes to limits.max_documents\n" in result.stderr
    assert site.pages == ["/", "/a", "/b", "/c"]
    assert [item["label"] for item in Output(folder).items("labels")] == ["HI"] * 4


async def test_a_second_crawl_is_refused_and_changes_nothing(serve):
    site = serve(CHAIN)
    first = open_crawl(order(site.url()), "out")
    before = contents("out")
    job = write_job(Path("other.yaml"), site.url("/new"))
    with pytest.raises(CrawlError, match="out is in use by another crawl"):
        open_crawl(job, "out")
    result = toecrawl("crawl", job, "--dir", "out")
    assert (result.returncode, result.stdout) == (1, "")
    assert contents("out") == before
    assert (await first.run()).documents == 4


def test_another_format_is_refused_before_the_job_is_replaced():
    open_crawl(order("http://a.test/"), "out").close()
    Path("out/state/format").write_text("2\n")
    with pytest.raises(CrawlError, match="says '2', and this toecrawl reads format 1"):
        open_crawl(order("http://b.test/"), "out")
    assert "a.test" in Path("out/job.yaml").read_text()


def test_a_job_file_of_the_users_own_is_never_replaced():
    Path("desk/state").mkdir(parents=True)
    Path("seeds.txt").write_text("a.test")
    original = "# 论坛\r\nseeds_file: ../seeds.txt\r\n".encode("gbk")
    Path("desk/job.yaml").write_bytes(original)
    with pytest.raises(JobError, match="not a crawl folder"):
        open_crawl(order("http://a.test/"), "desk")
    for _ in range(2):
        open_crawl("desk/job.yaml", "desk").close()
    assert Path("desk/job.yaml").read_bytes() == original


def test_a_folder_that_cannot_be_made():
    Path("taken").touch()
    with pytest.raises(CrawlError, match="cannot use taken"):
        open_crawl(order("http://a.test/"), "taken")


def test_the_name_and_folder_stay_however_the_crawl_is_opened(caplog):
    caplog.set_level(logging.INFO)
    Path("phones.yaml").write_text("seeds: [a.test]\ncontact: me")
    shutil.copy("phones.yaml", "renamed.yaml")
    for arguments in [("phones.yaml", "out"), ("out",), ("out/job.yaml",), ("renamed.yaml", "out")]:
        controller = open_crawl(*arguments)
        controller.close()
        assert (controller.crawl.order.name, controller.crawl.folder) == ("phones", Path("out"))
    assert caplog.messages == []


async def test_a_changed_job_applies_what_is_safe_and_names_the_rest(serve, crawl, caplog):
    caplog.set_level(logging.INFO)
    site = serve(CHAIN)
    await crawl(site.url(), limits={"max_documents": 2})
    output = await crawl(
        [site.url(), site.url("/new")],
        scope={"exclude": ["/c$"]},
        politeness={"min_delay": 0.1},
        frontier={"order": "depth_first"},
    )
    assert sorted(site.pages) == ["/", "/a", "/b", "/new"]
    assert site.requests[-1].started - site.requests[-2].answered >= 0.09
    assert output.controller.crawl.order.frontier.order == "breadth_first"
    assert caplog.messages[0].startswith("not applied: frontier.order stays 'breadth_first', not 'depth_first'")
    assert (
        caplog.messages[1] == "applied the changes to seeds, scope.exclude, politeness.min_delay, limits.max_documents"
    )


async def test_a_removed_seed_that_is_still_queued_is_named(serve, crawl, caplog):
    site = serve(CHAIN)
    await crawl([site.url("/b"), site.url("/c")], limits={"max_documents": 1})
    await crawl(site.url("/new"))
    assert caplog.messages == [
        f"not applied: the queue still holds 1 seed that the job no longer has, such as {site.url('/c')}"
    ]
