"""The processor behind a job's `topic`."""

import logging
from typing import Annotated

from pydantic import FilePath

from toecrawl.engine.api import CrawlURI, Hop, Link, Processor, Stage
from toecrawl.engine.link import PRIORITY_LIMIT
from toecrawl.engine.order.topic import TopicOrder
from toecrawl.engine.util.pacing import paced
from toecrawl.processors.extract.links.page_base import resolver_of
from toecrawl.processors.extract.text.blocks import blocks_of
from toecrawl.processors.postprocess.focus import relevance
from toecrawl.processors.postprocess.focus.examples import learn_terms, read_example
from toecrawl.processors.postprocess.focus.topic import Topic
from toecrawl.processors.validators import readable_by

_DATA_KEY = "toecrawl.topic"
"""The key in a link's data of its predicted relevance, and of how many off-topic pages in a row lead to it."""
_NO_SIGNALS = [relevance.LinkSignals()]
log = logging.getLogger(__name__)


class _Rater:
    """The pure part of the work: the scores of a page and of its links."""

    def __init__(self, topic: Topic) -> None:
        self._topic = topic

    def of_a_page(self, curi: CrawlURI, predicted: float, urls: list[str]) -> tuple[float, list[float]]:
        """The page's score, and the score that is expected of each of these links."""
        topic = self._topic
        signals: dict[str, list[relevance.LinkSignals]] = {}
        if curi.is_html:
            score = relevance.page_relevance(topic, curi.url, curi.dom, blocks_of(curi))
            resolve = resolver_of(curi)
            for reference, each in relevance.link_signals(topic, blocks_of(curi)):
                signals.setdefault(resolve(reference), []).append(each)
        else:
            score = topic.of_a_text(curi.text[: relevance.MAX_TEXT])
        parent = max(score, relevance.INHERITED * predicted)
        return score, [self._of_a_link(url, signals.get(url, _NO_SIGNALS), curi.url, parent) for url in urls]

    def of_bare_links(self, source: str, predicted: float, urls: list[str]) -> list[float]:
        """The expected scores of the links of something that is no page, such as a sitemap."""
        parent = max(predicted, relevance.INHERITED * predicted)
        return [self._of_a_link(url, _NO_SIGNALS, source, parent) for url in urls]

    def _of_a_link(self, url: str, places: list[relevance.LinkSignals], source: str, parent: float) -> float:
        return max(relevance.link_relevance(self._topic, url, each, source, parent) for each in places)


class TopicScorer(Processor):
    """Scores each page against the job's `topic`, and raises each link's priority by its predicted relevance."""

    stage = Stage.POSTPROCESS
    warns_on_reshard = False

    class Settings(TopicOrder, Processor.Settings):
        examples: list[Annotated[FilePath, readable_by(read_example)]] = []  # noqa: RUF012

    settings: Settings

    async def open(self) -> None:
        given = self.settings.terms
        scale = max([weight for weight in given.values() if weight > 0], default=1)
        learnt = learn_terms(map(read_example, self.settings.examples))
        terms = {term: weight * scale for term, weight in learnt.items() if weight} | given
        self._rater = _Rater(Topic(terms))
        if learnt and self.state.get("learnt") != learnt:
            self.state["learnt"] = learnt
            log.info("terms learnt from the examples: %s", ", ".join(f"{term}: {w:.2f}" for term, w in learnt.items()))

    def should_process(self, curi: CrawlURI) -> bool:
        return 200 <= curi.status < 300 and (curi.is_html or curi.content_type == "text/plain" or bool(curi.links))

    async def process(self, curi: CrawlURI) -> None:
        predicted, off_topic = curi.data.get(_DATA_KEY, (0, 0))
        links = [link async for link in paced(curi.links) if link.hop in (Hop.LINK, Hop.SPECULATIVE)]
        urls = [link.url for link in links]
        if curi.is_html or (curi.content_type == "text/plain" and not curi.links):
            score, expected = await self.offload(curi, self._rater.of_a_page, curi, predicted, urls, pure=True)
            off_topic = 0 if score >= self.settings.threshold or not curi.hops.strip(Hop.REDIRECT) else off_topic + 1
            curi.annotate(f"topic:{score:.2f}")
            curi.emit("topic", {"url": curi.url, "score": round(float(score), 3), "predicted": float(predicted)})
        elif urls:
            expected = await self.offload(curi, self._rater.of_bare_links, curi.url, predicted, urls, pure=True)
        else:
            expected = []
        await self.offload(curi, self._prioritise, curi, links, expected, off_topic)

    def _prioritise(self, curi: CrawlURI, links: list[Link], scores: list[float], off_topic: int) -> None:
        unpromising = []
        for link, expected in zip(links, scores, strict=True):
            if self._is_worth_following(expected, off_topic):
                link.priority += round(PRIORITY_LIMIT * expected)
                _carry(link, expected, off_topic)
            else:
                unpromising.append(link)
        for link in curi.links if off_topic else ():
            if link.hop == Hop.EMBED:  # a frame or a script has links of its own
                _carry(link, 0, off_topic)
        curi.drop_links([link for link in unpromising if not self.crawl.is_known(link.url)], "topic")
        curi.drop_links(unpromising, None)

    def _is_worth_following(self, expected: float, off_topic: int) -> bool:
        """Whether to follow a link. One below the threshold will probably lead to one more off-topic page."""
        return expected >= self.settings.threshold or off_topic < self.settings.max_off_topic


def _carry(link: Link, expected: float, off_topic: int) -> None:
    link.data = {**(link.data or {}), _DATA_KEY: (round(expected, 3), off_topic)}
