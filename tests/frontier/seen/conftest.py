import contextlib
import os

import pytest

from support.servers import SERVERS
from support.site import links


@pytest.fixture(scope="session")
def new_server(tmp_path_factory):
    """Makes a server that is not yet started. If it is not installed, the test is skipped, or in CI fails."""

    def make(name, *options):
        if not SERVERS[name].executable():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{SERVERS[name].program} is not installed")
        return SERVERS[name](tmp_path_factory.mktemp(name) / "data", *options)

    return make


@pytest.fixture(scope="session")
def server(new_server):
    """The running server of this name, which tests share. One that was killed is started again."""
    started = {}
    with contextlib.ExitStack() as running:

        def get(name):
            if name not in started:
                started[name] = running.enter_context(new_server(name))
            elif started[name].process.poll() is not None:
                started[name].start()
            return started[name]

        yield get


@pytest.fixture
def seen_setting(server):
    """What a job says to use this filter."""

    def setting(name, **settings):
        needed = {"url": server(name).url} if name in SERVERS else {"bits": 1 << 27} if name == "bitmap" else {}
        return {"use": name, **needed, **settings}

    return setting


@pytest.fixture
def web(serve):
    """A site of 60 pages, `web.all`. Each links to some that are new and to some that were found long before."""
    size = 60

    def page(request):
        number = int(request.target[1:])
        return links(*(f"/{other % size}" for other in (number + 1, number + 6, number // 2, 0)))

    site = serve({"*": page})
    site.all, site.seed = sorted(f"/{number}" for number in range(size)), site.url("/0")
    return site
