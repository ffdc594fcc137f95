"""The `link_graph` processor: records the link graph, and can order the frontier by PageRank."""

import asyncio

import numpy as np

from toecrawl.engine.api import CrawlURI, Hop, Processor, Stage
from toecrawl.processors.postprocess.focus.graph_file import GRAPH, graph_record, page_id
from toecrawl.processors.postprocess.focus.ranking import rank_crawl, read_priorities

_SHARE_BESIDE_A_TOPIC = 0.1


class LinkGraph(Processor):
    """Records which page links to which, for `toecrawl rank`.

    With `frontier.order: page_rank` it also ranks the pages when a pass ends, and gives links their priority by that.
    """

    stage = Stage.POSTPROCESS

    async def open(self) -> None:
        self._orders_by_rank = self.crawl.order.frontier.order == "page_rank"
        self._priorities = read_priorities(self.crawl.folder) if self._orders_by_rank else None

    def should_process(self, curi: CrawlURI) -> bool:
        """Take every page, even one that has lost its links, so that they leave the graph."""
        return curi.is_html or bool(curi.redirect) or (bool(curi.links) and self._orders_by_rank)

    async def process(self, curi: CrawlURI) -> None:
        await self.offload(curi, self._record_and_prioritise, curi)

    def _record_and_prioritise(self, curi: CrawlURI) -> None:
        if curi.is_html or curi.redirect:
            targets = (link.url for link in curi.links if link.hop in (Hop.LINK, Hop.REDIRECT))
            curi.append(GRAPH, graph_record(curi.url, targets))
        if self._priorities is not None:
            ids, priorities = self._priorities
            links = [link for link in curi.links if link.hop == Hop.LINK]
            wanted = np.array([page_id(link.url) for link in links], np.uint64)
            places = np.minimum(np.searchsorted(ids, wanted), len(ids) - 1)
            share = _SHARE_BESIDE_A_TOPIC if self.crawl.order.topic else 1
            for link, priority in zip(links, np.where(ids[places] == wanted, priorities[places], 0), strict=True):
                link.priority += round(int(priority) * share)

    async def pass_ended(self, complete: bool) -> None:
        # When a pass ends all the shards are idle, so one can rank for them all.
        ranks_here = self._orders_by_rank and self.crawl.shard_number == 0
        if ranks_here and any((self.crawl.folder / GRAPH).parent.glob("links*")):
            await asyncio.to_thread(rank_crawl, self.crawl.folder)
            self._priorities = read_priorities(self.crawl.folder)
