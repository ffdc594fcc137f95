"""Ranks the pages and hosts of a crawl's link graph, and stores the ranks for people and for the next pass."""

import io
import mmap
import tempfile
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.link import PRIORITY_LIMIT
from toecrawl.engine.shard.partition import parts_of
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.web.urls import host_of
from toecrawl.processors.postprocess.focus import graph_file
from toecrawl.processors.postprocess.focus.graph_file import GRAPH, LINK_BYTES, graph_records

PRIORITIES = "graph/priorities.npy"
PAGES_REPORT, HOSTS_REPORT = "reports/page-rank-report.txt", "reports/host-rank-report.txt"
DAMPING = 0.85
_TOLERANCE = 1e-7
_MAX_ROUNDS = 100
_LINES_AT_ONCE = 10_000
Ids = NDArray[np.uint64]


@dataclass
class Ranking:
    pages: int
    links: int
    top_pages: list[str]
    top_hosts: list[str]


class _Graph:
    """The link graph of the fetched pages, each as it was fetched last."""

    def __init__(self, data: mmap.mmap) -> None:
        self._data = data
        columns = array("Q")
        for offset, url, start, count in graph_records(data):
            columns.extend((graph_file.page_id(url), graph_file.host_id(url), offset, start, count))
        rows = np.frombuffer(columns, np.uint64).reshape(-1, 5)[::-1]
        latest = rows[np.unique(rows[:, 0], return_index=True)[1]]
        self.pages, self.hosts = latest[:, 0], latest[:, 1]
        self.offsets, self._starts, self.counts = latest[:, 2:].astype(np.intp).T

    def targets(self, column: int) -> Ids:
        """The pages (0) or hosts (1) that are linked to."""
        words = np.frombuffer(self._data, "<u8", len(self._data) // 8)
        step, first_links = LINK_BYTES // 8, np.cumsum(self.counts) - self.counts
        positions = np.repeat(self._starts // 8 + column - step * first_links, self.counts)
        positions += np.arange(0, step * len(positions), step)
        return words.take(positions)

    def url(self, page: int) -> str:
        return graph_file.record_at(self._data, int(self.offsets[page]))[0]


def page_rank(sources: NDArray[np.intp], targets: NDArray[np.intp], nodes: int) -> NDArray[np.float64]:
    """PageRank by power iteration over the links. The ranks add up to 1; a node without links gives to all alike."""
    shares = DAMPING / np.maximum(np.bincount(sources, minlength=nodes), 1)
    ranks = np.full(nodes, 1 / nodes)
    for _ in range(_MAX_ROUNDS):
        passed_on = np.bincount(targets, (ranks * shares)[sources], nodes)
        before, ranks = ranks, passed_on + (1 - passed_on.sum()) / nodes
        if np.abs(ranks - before).sum() < _TOLERANCE:
            break
    return ranks


def _ranked(own: Ids, sources: NDArray[np.intp], targets: Ids) -> tuple[Ids, NDArray[np.float64]]:
    """Every id, sorted, and its rank. `sources` are indexes into `own`."""
    ids = np.sort(np.concatenate([own, targets]))
    ids = ids[np.append(True, ids[1:] != ids[:-1])]
    return ids, page_rank(np.searchsorted(ids, own)[sources], np.searchsorted(ids, targets), len(ids))


def _best_first(ids: Ids, ranks: NDArray[np.float64], own: Ids) -> Iterator[tuple[int, float]]:
    """For each distinct one of `own`, its index there and its rank, where the average is 1."""
    distinct, indexes = np.unique(own, return_index=True)
    values = ranks[np.searchsorted(ids, distinct)] * len(ids)
    return ((int(indexes[place]), float(values[place])) for place in np.argsort(-values, kind="stable"))


def _write_report(path: Path, heading: str, lines: Iterator[str]) -> list[str]:
    top = list(islice(lines, 10))
    every = chain([heading], top, lines)
    Disk().replace(path, iter(lambda: "".join(f"{line}\n" for line in islice(every, _LINES_AT_ONCE)).encode(), b""))
    return top


def _write_priorities(path: Path, ids: Ids, ranks: NDArray[np.float64]) -> None:
    heights = np.log(ranks / ranks.min())
    priorities = np.rint(heights * (PRIORITY_LIMIT / max(heights.max(), 1e-6))).astype(np.uint64)
    file = io.BytesIO()
    np.save(file, np.stack([ids, priorities]))
    Disk().replace(path, [file.getvalue()])


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _joined(parts: list[Path]) -> mmap.mmap:
    """The whole records of several shards' files, joined in a temporary file."""
    with tempfile.TemporaryFile(dir=parts[0].parent) as file:
        for data in map(_mapped, sorted(parts, key=lambda path: path.stat().st_mtime)):
            end = max((start + count * LINK_BYTES for _, _, start, count in graph_records(data)), default=0)
            file.write(memoryview(data)[:end])
        file.write(b"\0")  # an empty file cannot be mapped
        file.flush()
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _read_graph(folder: Path) -> _Graph:
    if parts := [path for path in parts_of(folder, GRAPH) if path.stat().st_size]:
        graph = _Graph(_mapped(parts[0]) if len(parts) == 1 else _joined(parts))
        if len(graph.pages):
            return graph
    raise JobError(f"there is no link graph in {folder / GRAPH}; crawl with `processors: [link_graph]` to record one")


def rank_crawl(folder: Path) -> Ranking:
    try:
        graph = _read_graph(folder)
        sources = np.repeat(np.arange(len(graph.pages)), graph.counts)
        ids, ranks = _ranked(graph.pages, sources, graph.targets(0))
        lines = (f"{rank:.4f} {graph.url(page)}" for page, rank in _best_first(ids, ranks, graph.pages))
        top_pages = _write_report(folder / PAGES_REPORT, "[rank] [url]", lines)
        _write_priorities(folder / PRIORITIES, ids, ranks)

        hosts = graph.targets(1)
        leaves_its_host = hosts != graph.hosts[sources]
        ids, ranks = _ranked(graph.hosts, sources[leaves_its_host], hosts[leaves_its_host])
        lines = (f"{rank:.4f} {host_of(graph.url(page))}" for page, rank in _best_first(ids, ranks, graph.hosts))
        top_hosts = _write_report(folder / HOSTS_REPORT, "[rank] [host]", lines)
    except OSError as error:
        raise CrawlError(f"cannot rank {folder}: {error.filename or ''}: {error.strerror}") from error
    return Ranking(len(graph.pages), len(sources), top_pages, top_hosts)


def read_priorities(folder: Path) -> Ids | None:
    """Two rows: the pages' ids, sorted, and their priorities."""
    if not (path := folder / PRIORITIES).exists():
        return None
    try:
        table: Ids = np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError):
        raise CrawlError(f"{path} is damaged; `toecrawl rank {folder}` makes it again") from None
    return table
