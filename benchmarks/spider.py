"""The Scrapy side of versus_others.py: it follows links within the seeds' origins, and stores nothing."""

from collections.abc import Iterator
from typing import Any, ClassVar

import scrapy
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor


def _origin(url: str) -> str:
    return "/".join(url.split("/", 3)[:3])


class Follow(scrapy.Spider):
    name = "follow"
    custom_settings: ClassVar[dict[str, Any]] = {
        "DOWNLOAD_DELAY": 0,
        "ROBOTSTXT_OBEY": True,
        "LOG_LEVEL": "ERROR",
        "HTTPPROXY_ENABLED": False,
        "METAREFRESH_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
    }

    def __init__(self, seeds: str, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.start_urls = seeds.split()
        self._origins = set(map(_origin, self.start_urls))
        self._extractor = LinkExtractor()

    def parse(self, response: Response) -> Iterator[scrapy.Request]:
        if isinstance(response, HtmlResponse):
            for link in self._extractor.extract_links(response):
                if _origin(link.url) in self._origins:
                    yield scrapy.Request(link.url)
