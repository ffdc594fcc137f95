"""The base class of every plugin: processors, scope rules, queue policies and seen filters."""

from typing import Any

from toecrawl.engine.order.types import Section


class Configurable:
    """A plugin, whose nested pydantic model `Settings` validates the keys beside `use` in the job file."""

    class Settings(Section):
        pass

    settings: Any

    def __init__(self, **settings: Any) -> None:
        # A plugin that a job names is given its settings before this runs.
        if settings or not hasattr(self, "settings"):
            self.settings = self.Settings(**settings)
