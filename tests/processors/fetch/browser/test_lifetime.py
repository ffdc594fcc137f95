"""Finding, starting, replacing and ending the browser."""

import asyncio
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.crawling import COMMAND, Output, toecrawl, until, write_job
from support.rendering import ALWAYS, PNG, app, archived, browsers_under, js, needs_chromium, notes
from support.site import Reply
from toecrawl.processors.fetch.browser import tabs


@pytest.fixture
def profiles(monkeypatch):
    """A folder for the browsers' profiles, by which their processes are known. A socket's path must be short."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setattr(tempfile, "tempdir", folder)
        yield Path(folder)


@pytest.mark.parametrize(
    ("browser", "message"),
    [
        ({"mode": "auto"}, "neither Chromium nor Chrome is on PATH; install it with `"),
        ({"mode": "auto", "executable": "./nothing"}, "./nothing is no program"),
        ({"pages": [{"when": "x", "steps": [{"click": "a", "run": "b"}]}]}, "exactly one of"),
    ],
)
def test_a_job_that_cannot_render_is_refused(tmp_path, browser, message):
    job = write_job(tmp_path / "job.yaml", "http://127.0.0.1:9/", browser=browser)
    result = toecrawl("crawl", job, "--dir", tmp_path / "out", env=os.environ | {"PATH": str(tmp_path)})
    assert (result.returncode, message in result.stderr, "job.yaml:6" in result.stderr) == (2, True, True)
    assert not (tmp_path / "out").exists()


def test_a_browser_that_does_not_start_ends_the_crawl_with_its_last_words(serve, tmp_path):
    (tmp_path / "broken").write_text("#!/bin/sh\necho No usable sandbox $PW >&2\n")
    (tmp_path / "broken").chmod(0o755)
    job = write_job(tmp_path / "job.yaml", serve({"/": app("")}).url(), browser=ALWAYS | {"executable": "./broken"})
    result = toecrawl("crawl", job, "--dir", tmp_path / "out", env=os.environ | {"PW": "a secret"})
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert "did not start: No usable sandbox; name another" in result.stdout + result.stderr


def test_a_crawl_without_a_browser_imports_none_of_it(serve, tmp_path):
    site = serve({"/": '<a href="#/route">x</a>'})
    job = write_job(tmp_path / "job.yaml", site.url())
    command = [sys.executable, "-v", *COMMAND[1:], "crawl", job, "--dir", tmp_path / "out"]
    imports = subprocess.run(command, capture_output=True, text=True, timeout=90).stderr
    assert "import 'toecrawl.processors.fetch.http'" in imports
    assert not [name for name in ("fetch.browser", "run.resources", "script_cookies") if f"{name}'" in imports]
    assert [line[3] for line in Output(tmp_path / "out").log] == [site.url("/robots.txt"), site.url()]


def chain_of(count):
    """Pages that each load the shared script and a picture, and link to the next."""
    script = 'pic(N); N < LAST && add(`<a href="/${N + 1}">x</a>`)'.replace("LAST", str(count - 1))
    pages = {f"/{n}": app(script.replace("N", str(n)), '<script src="/shared.js"></script>') for n in range(count)}
    return pages | {"/shared.js": js(""), "*": PNG}


@needs_chromium
async def test_old_and_dead_browsers_and_tabs_are_replaced(serve, crawl, profiles, monkeypatch):
    monkeypatch.setattr(tabs, "PAGES_A_TAB", 2)
    monkeypatch.setattr(tabs, "PAGES_A_BROWSER", 4)
    seen_profiles, killed = set(), []

    def picture(request):
        seen_profiles.update(profiles.iterdir())
        kind = {"/1.png": b"--type=renderer", "/2.png": b"--remote-debugging-pipe"}.get(request.target)
        for pid in browsers_under(profiles) if kind and request.target not in killed else ():
            if kind in Path(f"/proc/{pid}/cmdline").read_bytes():
                os.kill(pid, signal.SIGKILL)
        killed.append(request.target)
        return PNG

    site = serve(chain_of(7) | {"*": picture})
    site.routes["/1"] = app("pic(1)", '<a href="/2">plain</a>')
    output = await crawl(site.url("/0"), browser=ALWAYS)
    expected = [["rendered"], ["renderCut:crash"], *[["rendered"]] * 5]
    assert [notes(output, site.url(f"/{n}")) for n in range(7)] == expected
    assert set(archived(output).values()) == {1}
    assert (len(seen_profiles), list(profiles.iterdir())) == (3, [])
    await until(lambda: not browsers_under(profiles))


@needs_chromium
async def test_a_page_that_a_stop_breaks_off_is_rendered_in_the_next_run(serve, opened, crawl, profiles):
    site = serve(chain_of(2) | {"/0.png": Reply(delay=100)})
    controller = opened(site.url("/0"), browser=ALWAYS | {"max_time": 100})
    running = asyncio.create_task(controller.run())
    await until(lambda: site.asked("/0.png"), 60)
    controller.stop()
    controller.stop()
    await running
    assert list(profiles.iterdir()) == []
    del site.routes["/0.png"]
    output = await crawl(site.url("/0"), browser=ALWAYS)
    assert (len(archived(output)), set(archived(output).values())) == (6, {1})


@needs_chromium
async def test_a_killed_crawl_leaves_no_browser_and_archives_everything_once(serve, tmp_path, profiles):
    site = serve(chain_of(4))
    site.routes["/2.png"] = Reply(delay=100)
    command = [
        *COMMAND,
        "crawl",
        write_job(tmp_path / "job.yaml", site.url("/0"), browser=ALWAYS),
        "--dir",
        tmp_path / "out",
    ]
    process = await asyncio.create_subprocess_exec(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        await until(lambda: site.asked("/2.png"), 60)
        assert browsers_under(profiles)
    finally:
        process.kill()
        await process.wait()
    await until(lambda: not browsers_under(profiles) and not list(profiles.iterdir()))
    del site.routes["/2.png"]
    assert toecrawl(*command[len(COMMAND) :]).returncode == 0
    targets = ["/robots.txt", "/shared.js", *(f"/{n}{ending}" for n in range(4) for ending in ("", ".png"))]
    assert archived(Output(tmp_path / "out")) == dict.fromkeys(map(site.url, targets), 1)
    assert len(site.asked("/shared.js")) == 1
