from pydantic import FilePath

from toecrawl import SeenFilter


class SkipKnown(SeenFilter):
    """Treat the URLs in a file, one a line, as already seen."""

    class Settings(SeenFilter.Settings):
        known: FilePath

    def open(self, context):
        self.keys = set(self.settings.known.read_text(encoding="utf-8-sig").split())
        return 0  # it saves nothing, so the crawl tells it everything again

    def contains(self, keys):
        return [key in self.keys for key in keys]

    def add(self, batch):
        self.keys.update(batch.keys)
