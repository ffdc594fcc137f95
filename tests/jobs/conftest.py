import sys
from pathlib import Path

import pytest

from toecrawl import JobError
from toecrawl.jobs.launch.open_crawl import check_job_file


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


@pytest.fixture
def checked():
    """Writes job.yaml and checks it."""

    def check(content):
        Path("job.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return check_job_file(Path("job.yaml"))

    return check


@pytest.fixture
def refusal(checked):
    """The message with which this job.yaml is refused."""

    def refuse(content):
        with pytest.raises(JobError) as caught:
            checked(content)
        return str(caught.value)

    return refuse
