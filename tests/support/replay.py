"""pywb, wacz and cdxj-indexer. They have a venv of their own, since their needs clash with ours."""

import json
import os
import shutil
from pathlib import Path

import pytest

from support.servers import Server

REPLAY_HOME = Path("/opt/toecrawl-replay")
"""Where .ci/run installs them."""


def replay_tool(name):
    """If it is not installed, the test is skipped, or in CI fails."""
    if not (path := shutil.which(name, path=REPLAY_HOME / "bin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed in {REPLAY_HOME}")
    return path


class Pywb(Server):
    """Replays a crawl folder as the collection `crawl`, set up as docs/archives.md says."""

    program = "wayback"

    def __init__(self, folder, crawl):
        super().__init__(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        collection = {"index_paths": f"{crawl}/indexes/", "archive_paths": f"{crawl}/warcs/"}
        settings = {"collections": {"crawl": collection}, "framed_replay": False}  # its frame is slow to load
        (self.folder / "config.yaml").write_text(json.dumps(settings))

    @classmethod
    def executable(cls):
        return replay_tool(cls.program)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def arguments(self):
        return ["--bind", "127.0.0.1", "--port", self.port, "--directory", self.folder]
