import pytest
from hypothesis import settings

from support.crawling import Output, loopback_resolver, order
from support.site import Site
from toecrawl import open_crawl

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def serve():
    """Starts a Site, which is closed after the test."""
    sites = []

    def start(routes=None, **options):
        sites.append(Site(routes, **options))
        return sites[-1]

    yield start
    for site in sites:
        site.close()


@pytest.fixture
def opened(tmp_path):
    """Opens a crawl of these seeds and settings. Called again in one test, it opens the same folder."""

    def open_it(seeds, resolver=loopback_resolver, **settings):
        return open_crawl(order(seeds, **settings), tmp_path / "out", resolver=resolver)

    return open_it


@pytest.fixture
def crawl(opened):
    """Like `opened`, and runs the crawl to its end."""

    async def run(seeds, **settings):
        controller = opened(seeds, **settings)
        await controller.run()
        return Output(controller.crawl.folder, controller)

    return run


def pytest_make_parametrize_id(val, argname):
    """Bytes make unreadable ids, and gzip's hold the time, on which parallel workers would disagree."""
    return argname if isinstance(val, bytes) else None
