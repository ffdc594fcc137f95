import contextlib

import pytest

from support.alerting import MENTIONS, alerts_of, board
from support.crawling import loopback_resolver, order
from support.site import text
from toecrawl import CrawlError, open_crawl
from toecrawl.processors.postprocess.alerts import sender


class Watch:
    def __init__(self, serve, folder):
        self.threads = {name: ["hello", f"an old word on Acme in {name}"] for name in "abc"}
        self.site, self.hook, self.folder = serve(board(self.threads)), serve({"*": text("ok")}), folder
        self.alerts = [{"use": "webhook", "url": self.hook.url("/hook")}]

    def open(self, again=True, **settings):
        job = order(self.site.url(), alerts=self.alerts, **{"processors": [MENTIONS]} | settings)
        return open_crawl(job, self.folder, again=again, resolver=loopback_resolver)

    async def run(self, again=True, **settings):
        """The alerts that the webhook is sent during one run."""
        before, self.controller = len(self.hook.requests), self.open(again, **settings)
        with contextlib.suppress(CrawlError):
            await self.controller.run()
        assert not self.controller.statistics.processor_errors
        return alerts_of(self.hook.requests[before:])

    @property
    def warnings(self):
        return [each.message for each in self.controller.statistics.warnings.values()]


@pytest.fixture
def watch(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(sender, "_FIRST_RETRY", 0.02)
    return Watch(serve, tmp_path / "out")
