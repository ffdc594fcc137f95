from urllib.parse import urlsplit

from toecrawl import QueueAssignmentPolicy


class FolderQueues(QueueAssignmentPolicy):
    """One queue for each top folder of a host, so that a slow section does not hold up the others."""

    def queue_for(self, url: str, address: str | None) -> str:
        parts = urlsplit(url)
        folder, slash, _ = parts.path[1:].partition("/")
        return f"{parts.hostname}/{folder if slash else ''}"
