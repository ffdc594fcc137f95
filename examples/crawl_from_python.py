import asyncio
import sys

from toecrawl import CrawlOrder, open_crawl

order = CrawlOrder(seeds=sys.argv[1:], contact="https://example.org/our-crawler", limits={"max_documents": 5})
statistics = asyncio.run(open_crawl(order, "crawls/from-python").run())
print(f"{statistics.documents} fetched, {statistics.queued} still queued")
