"""What the seen filters in database servers share."""

from toecrawl.engine.errors import Unavailable
from toecrawl.engine.util.server_url import ServerUrl


class SeenServer(ServerUrl):
    """The server that a filter lives in."""

    def lost_urls_error(self) -> Unavailable:
        return Unavailable(f"{self.name} no longer has all that this crawl gave it")
