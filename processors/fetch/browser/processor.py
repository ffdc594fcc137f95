"""The `browser` processor."""

from toecrawl.engine.api import Processor, Stage


class Browser(Processor):
    """Renders pages."""

    stage = Stage.EXTRACT
