"""A refused login, with and without somebody to put it right."""

import os
import pty
import subprocess
import time

import pytest

from support.console import Console
from support.crawling import COMMAND, Output, toecrawl, write_job
from support.logging_in import PASSWORD, Forum
from support.site import reply


@pytest.fixture
def forum():
    forum = Forum()
    forum.password = "another"
    return forum


@pytest.mark.parametrize("processes", [1, 2])
def test_with_nobody_at_a_terminal_the_crawl_exits_with_1_and_can_go_on(serve, tmp_path, forum, processes):
    site = serve(forum.routes)
    job = write_job(tmp_path / "job.yaml", site.url(), credentials=forum.credentials(site), processes=processes)
    result = toecrawl("crawl", job, "--dir", tmp_path / "out")
    assert (result.returncode, len(forum.tries)) == (1, 1)
    last = result.stderr.splitlines()[-1]
    assert "it asks for the password again. Correct the credentials" in last and "nobody is at a terminal" in last
    forum.password = PASSWORD
    assert toecrawl("crawl", job, "--dir", tmp_path / "out").returncode == 0
    forum.assert_all_archived(site, Output(tmp_path / "out"))


def test_a_login_page_that_is_down_for_a_while_is_waited_for(serve, tmp_path):
    forum, outages = Forum(), [reply("down", status=503)]
    site = serve(forum.routes | {"/login": lambda _: outages.pop() if outages else forum.form()})
    job = write_job(tmp_path / "job.yaml", site.url(), credentials=forum.credentials(site), fetch={"retry_delay": 1})
    result = toecrawl("crawl", job, "--dir", tmp_path / "out")
    assert result.returncode == 0 and "Trying again" in result.stderr


def test_at_a_terminal_it_waits(serve, tmp_path, forum):
    site = serve(forum.routes)
    job = write_job(tmp_path / "job.yaml", site.url(), credentials=forum.credentials(site))
    screen, terminal = pty.openpty()
    process = subprocess.Popen([*COMMAND, "crawl", job, "--dir", tmp_path / "out"], stdin=terminal, stderr=terminal)
    os.close(terminal)
    try:
        shown = b""
        while b"cannot log in" not in shown:
            shown += os.read(screen, 4096)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1.5)
    finally:
        process.kill()
        process.wait()
        os.close(screen)


def test_under_the_console_it_waits(serve, tmp_path, forum):
    site = serve(forum.routes)
    with Console(tmp_path) as console:
        console.create("forum", site.url(), credentials=forum.credentials(site))
        console.act("forum", "start")
        console.wait("forum", "paused")
        time.sleep(0.5)
        forum.password = PASSWORD
        console.act("forum", "resume")
        console.wait("forum", "finished")
    forum.assert_all_archived(site, Output(tmp_path / "forum"))
