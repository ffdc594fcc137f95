import asyncio
import resource

import pytest

from support.crawling import toecrawl, write_job
from support.site import links

TOES = 3000
POLICY = """from toecrawl import QueueAssignmentPolicy

class Apart(QueueAssignmentPolicy):
    def queue_for(self, url, address):
        return url
"""


def limit_files(soft, hard):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


@pytest.fixture
def hard_limit():
    """The site needs a descriptor for each connection too."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < hard < 3 * TOES:
        pytest.skip("this system allows too few open files")
    limit_files(max(soft, 2 * TOES), hard)()
    yield hard
    limit_files(soft, hard)()


def test_3000_fetches_are_open_at_once_from_the_usual_limit_on_files(serve, tmp_path, hard_limit):
    waiting, all_here = set(), asyncio.Event()

    async def once_all_have_asked(request):
        waiting.add(request.connection)
        if len(waiting) == TOES:
            all_here.set()
        await all_here.wait()
        return "here"

    site = serve({"/": links(*(f"/{number}" for number in range(TOES))), "*": once_all_have_asked})
    (tmp_path / "apart.py").write_text(POLICY)
    job = write_job(
        tmp_path / "job.yaml",
        site.url(),
        toe_threads=TOES,
        politeness={"max_connections_per_host": TOES},
        frontier={"queue_policy": "apart.py:Apart"},
        fetch={"max_retries": 0, "idle_timeout": 60, "connect_timeout": 60},
    )
    result = toecrawl("crawl", job, "--dir", tmp_path / "out", preexec_fn=limit_files(1024, hard_limit))
    assert (result.returncode, all_here.is_set(), len(site.pages)) == (0, True, TOES + 1)
    assert "3,001 HTTP 200" in result.stdout and "warning" not in result.stderr


def test_it_says_when_the_limit_on_files_holds_toes_back(serve, tmp_path):
    job = write_job(tmp_path / "job.yaml", serve({"/": "here"}).url(), toe_threads=500)
    result = toecrawl("crawl", job, "--dir", tmp_path / "out", preexec_fn=limit_files(600, 600))
    assert result.returncode == 0
    assert "only 200 toes can fetch at once, for lack of open files; `ulimit -n 1500`" in result.stderr
