"""What every class that a job file can name has in common."""

from typing import Any

from toecrawl.engine.order.types import Section


class Configurable:
    """Has a nested pydantic model, `Settings`, that validates the keys beside `use` in the job file."""

    class Settings(Section):
        pass

    settings: Any

    def __init__(self, **settings: Any) -> None:
        # One that a job names has its settings before this runs.
        if settings or not hasattr(self, "settings"):
            self.settings = self.Settings(**settings)
