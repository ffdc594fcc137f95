from collections.abc import Iterable
from typing import Protocol


class Seeds(Protocol):
    """Where a crawl starts."""

    @property
    def own(self) -> Iterable[str]:
        """Those that the order lists."""

    @property
    def file_digest(self) -> str:
        """It changes whenever the seeds file does."""

    def of_the_file(self) -> Iterable[str]: ...
