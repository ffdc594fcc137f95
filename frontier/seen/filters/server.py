from toecrawl.engine.errors import Unavailable
from toecrawl.engine.util.server_url import ServerUrl


class SeenServer(ServerUrl):
    """The server that a filter lives in."""

    def has_lost_urls(self) -> Unavailable:
        return Unavailable(f"{self.name} no longer has all that this crawl gave it")
