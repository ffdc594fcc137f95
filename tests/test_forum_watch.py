"""examples/forum-watch does what docs/monitoring.md says."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from support.crawling import Output, toecrawl
from toecrawl import CrawlOrder

EXAMPLE = Path(__file__).parents[1] / "examples/forum-watch"
FORUM = [sys.executable, str(EXAMPLE / "forum.py")]


@pytest.mark.parametrize("loses_state", [False, True])
def test_a_new_reply_is_found_and_nothing_else(tmp_path, loses_state):
    job, output = shutil.copytree(EXAMPLE, tmp_path / "example") / "job.yaml", Output(tmp_path / "crawl")

    def crawl(*arguments):
        before = len(output.items("matches"))
        result = toecrawl("crawl", *arguments)
        assert result.returncode == 0, result.stderr
        return sorted((each["author"], each["terms"], each["attention"]) for each in output.items("matches")[before:])

    with subprocess.Popen([*FORUM, "--port", "0"], stdout=subprocess.PIPE, text=True) as forum:
        try:
            port = re.search(r":(\d+)", forum.stdout.readline())[1]
            job.write_text(job.read_text().replace("8441", port) + "politeness: {min_delay: 0, delay_factor: 0}\n")
            assert crawl(job, "--dir", output.folder) == [
                ("网友1", ["青峰科技"], []),
                ("网友13", ["青峰科技"], []),
                ("网友6", [r"/QF-\d{3}/"], []),
                ("网友7", ["青峰科技"], ["投诉"]),
            ]
            shutil.rmtree(job.parent)  # the crawl folder has its own copy of the terms
            if loses_state:
                assert crawl(output.folder, "--again") == []
                posts = output.items("posts")
                shutil.rmtree(output.folder / "state")
                assert toecrawl("repair", output.folder).returncode == 0
                assert output.items("posts") == posts
            subprocess.run([*FORUM, "--port", port, "--reply", "QingFeng就是骗人的，到现在还没退款。"], check=True)
            assert crawl(output.folder, "--again") == [("网友16", ["青峰科技"], ["骗"])]
        finally:
            forum.terminate()
    assert output.items("matches")[-1]["url"].endswith("/thread-2-2.html#post_1016")


def test_the_commented_alert_is_valid():
    text = (EXAMPLE / "job.yaml").read_text().replace("\n# ", "\n")
    assert [alert.use for alert in CrawlOrder(**YAML(typ="safe").load(text)).alerts] == ["dingtalk"]
