"""A search over one crawl or several: which indexes it needs, its hits, and what it has to say about them."""

import contextlib
import heapq
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

import msgspec
from msgspec import Struct

from toecrawl.engine.errors import JobError
from toecrawl.jobs.config.problems import counted, shown, suggestion
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.items.files import Item, check_item_name, item_names
from toecrawl.jobs.output.items.index import text_of
from toecrawl.jobs.output.search.catalogue import LATEST, State
from toecrawl.jobs.output.search.documents import NOT_CONTENT, PAGES, PROSE, fields_of, is_prose, passages_of, title_of
from toecrawl.jobs.output.search.full_text import is_stop_word
from toecrawl.jobs.output.search.matching import Match, OpenIndex, shown_states
from toecrawl.jobs.output.search.plain_words import QUANTITY, comparison
from toecrawl.jobs.output.search.quantities import quantity_in
from toecrawl.jobs.output.search.query import Request, Words, parse_query
from toecrawl.jobs.output.search.snippets import Highlighter, Span
from toecrawl.jobs.output.search.store import IndexStore
from toecrawl.jobs.output.search.terms import language_of

_PAGE_BYTES = 8 << 20
_LONGEST_LABEL = 300
_LISTED_FIELDS = 30


class Hit(Struct):
    url: str
    title: str
    snippet: str
    highlights: list[Span]
    """Each `snippet[start:end]` that the query asked for."""
    title_highlights: list[Span]
    fields: dict[str, str]
    """The price, and the fields that the query names, as text."""
    score: float | None
    job: str
    kind: str
    item: Item
    """The record, without its `text` and `markdown`."""


class Results(Struct):
    hits: list[Hit]
    total: int
    duplicates: int
    """How many more were found, and left out as duplicates."""
    gone: int
    """How many more were found, and left out since a later pass found them gone."""
    notes: list[str]
    indexing: bool
    """Whether an index is still being brought up to date, so that there may be more."""


class Need(NamedTuple):
    """An index that a search reads, and which kinds in it."""

    job: str
    store: IndexStore
    kinds: list[str]
    has_words: bool

    @property
    def text_kinds(self) -> list[str]:
        return self.kinds if self.has_words else []


def needs_of(folders: Mapping[str, CrawlFolder], request: Request) -> list[Need]:
    """The indexes for a request, which is checked. A crawl that has extracted nothing is searched by its pages."""
    query = parse_query(request, lambda name: False)
    needs, known = [], {PAGES}
    for job, folder in folders.items():
        names = item_names(folder)
        known.update(names)
        kinds = [name for name in names if (name == query.kind if query.kind else name not in NOT_CONTENT)]
        if kinds:
            needs.append(Need(job, IndexStore(folder, request.pass_name or LATEST), kinds, query.has_words))
        elif query.kind in ("", PAGES):
            needs.append(Need(job, IndexStore(folder, PAGES), [PAGES], query.has_words))
    check_item_name(query.kind or PAGES, sorted(known))
    return needs


@contextlib.contextmanager
def opened(needs: list[Need], request: Request, is_indexing: bool = False) -> Iterator["Search"]:
    """Open the indexes as they are. `updating.update` brings one up to date. All of this blocks."""
    with contextlib.ExitStack() as stack:
        indexes = [OpenIndex(job, store, kinds, stack.enter_context(store.reading())) for job, store, kinds, _ in needs]
        yield Search(indexes, request, is_indexing)


class Search:
    def __init__(self, indexes: list[OpenIndex], request: Request, is_indexing: bool) -> None:
        self.indexes, self._pass_name, self._is_indexing = indexes, request.pass_name, is_indexing
        self.query = parse_query(request, self._is_field)
        self._counts, self._typed = Counter[int](), request.q
        self._subject = self._drop_subject()
        if self.query.sort and self.fields and not self._is_field(self.query.sort):
            raise JobError(f"there is no field {shown(self.query.sort)} to sort by; {self._advice(self.query.sort)}")

    @property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(path for index in self.indexes for path in index.fields.paths))

    def _is_field(self, name: str) -> bool:
        return any(index.fields.named(name) for index in self.indexes)

    def _has(self, choices: list[Words]) -> bool:
        for index in self.indexes:
            with index.store.errors():
                if any(map(index.text.has, choices)):
                    return True
        return False

    def _drop_subject(self) -> str:
        """In `phones with 8 GB`, the first word says what all the records are, and none of them need hold it."""
        query = self.query
        if not query.wanted or not self._is_field("price"):
            return ""
        first, *others = query.wanted
        is_a_word = len(first) == 1 and not first[0].is_quoted and first[0].text.isalpha() and not is_stop_word(first)
        has_a_quantity = any(quantity_in(words.text) for choices in others for words in choices)
        if not (is_a_word and (query.conditions or query.sort or has_a_quantity)) or self._has(first):
            return ""
        query.wanted = [] if all(map(is_stop_word, others)) else others
        return first[0].text

    def _advice(self, name: str) -> str:
        names = list(dict.fromkeys(path.partition(".")[2] or path for path in self.fields))
        advice = suggestion(name, names)
        return advice if advice.endswith("?") else f"there are {', '.join(names[:_LISTED_FIELDS])[:500]}"

    def matches(self, limit: int | None, oldest_first: bool = False) -> Iterator[Match]:
        """The first matches of all the indexes, in order. It also counts them."""
        found = [index.find(self.query, limit, oldest_first) for index in self.indexes]
        self._counts = sum((each.counts for each in found), Counter[int]())
        is_upwards = bool(self.query.sort) and not self.query.is_descending
        merged = heapq.merge(*(each.ordered for each in found), key=lambda match: match.order, reverse=not is_upwards)
        return islice(merged, limit)

    def items(self, offset: int, limit: int) -> list[Item]:
        """A page of whole items. It has fewer if they are huge."""
        items, size = [], 0
        for match in islice(self.matches(offset + limit), offset, None):
            _, line, item = match.source.items.item(match.doc)
            items.append(item)
            size += len(line)
            if size > _PAGE_BYTES:
                break
        return items

    def results(self, offset: int, limit: int) -> Results:
        return self.summary([self._hit(match) for match in islice(self.matches(offset + limit), offset, None)])

    def summary(self, hits: list[Hit]) -> Results:
        """The counts and notes of the last `matches`."""
        counts = self._counts
        total = sum(counts[state] for state in shown_states(self.query))
        duplicates = 0 if self.query.keeps_duplicates else counts[State.DUPLICATE]
        gone = counts[State.PAGE_GONE] + counts[State.GONE]
        is_empty = not (counts.total() or self._is_indexing)
        return Results(hits, total, duplicates, gone, list(self._notes(is_empty)), self._is_indexing)

    def _notes(self, is_empty: bool) -> Iterator[str]:
        query, indexes = self.query, self.indexes
        if query.readings:
            yield f"read {' and '.join(query.readings)}; put words in quotes to search for them"
        if self._subject:
            yield f"nothing has {shown(self._subject)}, so it was left out of the query"
        for first, second in pairwise(choices[0] for choices in query.wanted[1:]):
            if first == Words("NOT"):
                yield f"NOT was searched for as a word; to leave out {shown(second.text)}, put a minus in front of it"
        if skipped := sum(index.count_skipped() for index in indexes):
            yield f"not searched: {counted(skipped, 'damaged record')}"
        if self._pass_name and any(index.store.view == PAGES for index in indexes):
            yield "pages from the archive are searched as they last were, whatever the pass"
        if not is_empty:
            return
        if not self.fields:
            yield f"there is nothing to search {f'in pass {self._pass_name}' if self._pass_name.isdigit() else 'yet'}"
            return
        for name in dict.fromkeys(query.unknown_names):
            yield f"there is no field {shown(name)}, so it was taken for a word; {self._advice(name)}"
        if query.conditions and not query.readings:
            names = ", ".join(dict.fromkeys(condition.name for condition in query.conditions))
            yield f"these were taken for fields: {names}; put words in quotes to search for them"
        quantity = QUANTITY.search(self._typed)
        if quantity and not self._is_field(quantity["name"] or "") and self._is_field("price"):
            words, advice = self._typed[quantity.start() : quantity.end("unit")], self._advice("")
            yield f"“{words}” names no field; write FIELD{comparison(quantity)}; {advice}"
            return
        for choices in query.wanted:
            if not (is_stop_word(choices) or self._has(choices)):
                yield f"nothing has {' or '.join(shown(words.text) for words in choices)}"
        if query.wanted and not query.kind and any(index.store.view != PAGES for index in indexes):
            yield "only what was extracted is searched; add kind:pages for the whole text of the archived pages"

    def _hit(self, match: Match) -> Hit:
        index, query = match.source, self.query
        kind, _, item = index.items.item(match.doc)
        marker = Highlighter(query, language_of(item.get("language")))
        title = " ".join(title_of(item)[:_LONGEST_LABEL].split())
        if is_prose(kind, item):
            snippet = marker.snippet(item["text"])
        else:  # the price is among the hit's `fields`, so it is repeated only to be highlighted
            passages = (
                each for each in passages_of(kind, item) if not each.startswith("price: ") or marker.spans(each)
            )
            snippet = marker.snippet(" · ".join(passages))
        names = [query.sort, *(condition.name for condition in query.conditions)]
        paths = {"price", *(path for name in names if name for path in index.fields.named(name).values())}
        fields = {path: text[:_LONGEST_LABEL] for path, text, _ in reversed(fields_of(item)) if path in paths}
        return Hit(
            url=text_of(item, "url"),
            title=title,
            snippet=snippet,
            highlights=marker.spans(snippet),
            title_highlights=marker.spans(title),
            fields=dict(reversed(fields.items())),
            score=match.score and round(match.score, 4),
            job=index.job,
            kind=kind,
            item={key: value for key, value in item.items() if key not in PROSE},
        )


@dataclass(frozen=True)
class FoundItems:
    """All that a search finds, for an export. Items of several jobs or kinds gain a column that says which."""

    search: Search

    @property
    def _kinds(self) -> list[str]:
        return sorted({kind for index in self.search.indexes for kind in index.kinds})

    @property
    def name(self) -> str:
        return self._kinds[0] if len(self._kinds) == 1 else "results"

    def read(self, pass_number: int | None = None) -> Iterator[tuple[bytes, Item]]:
        has_jobs, has_kinds = len(self.search.indexes) > 1, len(self._kinds) > 1
        for match in self.search.matches(None, oldest_first=True):
            kind, line, item = match.source.items.item(match.doc)
            if has_jobs or has_kinds:
                item = ({"_job": match.source.job} if has_jobs else {}) | ({"_kind": kind} if has_kinds else {}) | item
                line = msgspec.json.encode(item)
            yield line, item
