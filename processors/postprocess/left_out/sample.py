"""Counts distinct URLs in bounded memory."""

import xxhash

MAX_URLS = 200


class UrlSample:
    """Wegman's adaptive sampling: it keeps one URL in `2 ** level`, chosen by hash, so a URL can be taken out too."""

    def __init__(self, level: int = 0, urls: list[str] | None = None) -> None:
        self.level = level
        self.urls = dict.fromkeys(urls or ())

    @property
    def count(self) -> int:
        """Exact while `level` is 0, and later right to about a tenth."""
        return len(self.urls) << self.level

    def _is_chosen(self, url: str) -> bool:
        return xxhash.xxh3_64_intdigest(url.encode()) % (1 << self.level) == 0

    def add(self, url: str) -> bool:
        """Returns whether the sample has changed."""
        if url in self.urls or not self._is_chosen(url):
            return False
        self.urls[url] = None
        while len(self.urls) > MAX_URLS:
            self.level += 1
            self.urls = dict.fromkeys(filter(self._is_chosen, self.urls))
        return True
