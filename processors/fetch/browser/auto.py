"""Decides which pages are rendered under `mode: auto`."""

from toecrawl.engine.api import CrawlURI, Processor
from toecrawl.processors.fetch.browser.view import PageView


class AutoPolicy:
    """Made once for each shard, when the `browser` processor joins it. For now it renders every page."""

    def __init__(self, owner: Processor) -> None:
        self._owner = owner

    def should_render(self, curi: CrawlURI) -> bool:
        """Asked once for each HTML page whose mode is `auto`, while `curi.text` is the page as it was sent."""
        return True

    def learn(self, curi: CrawlURI, plain: PageView, rendered: PageView) -> None:
        """Told of each such page that was rendered. A `renderCut:` annotation says that it was not to its end."""
