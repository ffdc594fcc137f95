"""The full-text index, which tantivy keeps. It holds terms that `terms.py` has made, and ranks by BM25."""

from collections.abc import Collection, Iterable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import tantivy
from tantivy import Occur

from toecrawl.jobs.output.items.files import Item
from toecrawl.jobs.output.search.documents import indexed_text
from toecrawl.jobs.output.search.query import Query, Words
from toecrawl.jobs.output.search.terms import ENGLISH, is_unspaced, terms_of

Match = tantivy.Query
TITLE_WEIGHT = 2.0
_HEAP_BYTES = 48 << 20
_MAX_TO_COMPARE = 20_000
"""Words that more documents than this have are not looked at for whether they stand together, which would be slow."""
_STOP_WORDS = frozenset("a an and at by for from in is of on the to with".split())  # noqa: SIM905
_PARTICLES = frozenset("的了和与是在吗呢")


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("id", indexed=True, fast=True)
    builder.add_integer_field("day", fast=True)
    for name in ("title", "body"):
        builder.add_text_field(name, tokenizer_name="whitespace")
    for name in ("kind", "site", "state", "language"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    return builder.build()


_SCHEMA = _schema()


class Entry(NamedTuple):
    id: int
    kind: str
    host: str
    day: int
    state: int
    item: Item


def exists(path: Path) -> bool:
    return (path / "meta.json").exists()


class TextWriter:
    def __init__(self, path: Path) -> None:
        path.mkdir(exist_ok=True)
        self._writer = tantivy.Index(_SCHEMA, str(path)).writer(_HEAP_BYTES, 1)

    def replace(self, ids: list[int], entries: Iterable[Entry]) -> None:
        """Delete these ids, add the entries, and commit. It does no harm to repeat that after a crash."""
        self._writer.delete_documents_by_query(Match.term_set_query(_SCHEMA, "id", ids))
        for entry in entries:
            language, title, body = indexed_text(entry.kind, entry.item)
            document, labels = tantivy.Document(), entry.host.split(".")
            document.add_integer("id", entry.id)
            document.add_integer("day", entry.day)
            texts = {"title": title, "body": body, "kind": entry.kind, "state": str(entry.state), "language": language}
            for name, text in texts.items():
                document.add_text(name, text)
            for start in range(len(labels)):
                document.add_text("site", ".".join(labels[start:]))
            self._writer.add_document(document)
        self._writer.commit()

    def close(self) -> None:
        self._writer.wait_merging_threads()


def _joined(occur: Occur, matches: Iterable[Match]) -> Match:
    return Match.boolean_query([(occur, match) for match in matches])


def _phrase(name: str, terms: list[str]) -> Match:
    if len(terms) > 1:
        return Match.phrase_query(_SCHEMA, name, list(terms))
    return Match.term_query(_SCHEMA, name, terms[0], "freq")


def _anywhere(terms: list[str]) -> Match:
    return _joined(Occur.Should, [Match.boost_query(_phrase("title", terms), TITLE_WEIGHT), _phrase("body", terms)])


def _one_of(name: str, values: Iterable[str]) -> Match:
    matches = [Match.term_query(_SCHEMA, name, value, "basic") for value in values]
    return Match.const_score_query(_joined(Occur.Should, matches), 0)


def is_unsplit(words: Words, terms: list[str]) -> bool:
    """Whether the words are Chinese or the like, and may be several words that need not stand together."""
    return not words.is_quoted and len(terms) > 2 and all(map(is_unspaced, terms))


def _covered(characters: list[str]) -> Match:
    """Each character must be found beside one of its neighbours, so 手机电池 finds 手机的电池, but no 机 by itself."""
    pairs = [list(pair) for pair in pairwise(characters)]
    choices = {
        tuple(range(max(0, place - 1), min(place + 1, len(pairs))))
        for place, character in enumerate(characters)
        if character not in _PARTICLES or _PARTICLES.issuperset(characters)
    }
    needed = [choice for choice in choices if len(choice) == 1 or not choices & {choice[:1], choice[1:]}]
    return _joined(Occur.Must, [_joined(Occur.Should, [_anywhere(pairs[at]) for at in each]) for each in needed])


def is_stop_word(choices: list[Words]) -> bool:
    return len(choices) == 1 and not choices[0].is_quoted and choices[0].text.lower().strip(",.?") in _STOP_WORDS


class TextSearcher:
    """The index as it was when this was made."""

    def __init__(self, path: Path) -> None:
        index = tantivy.Index.open(str(path)) if exists(path) else tantivy.Index(_SCHEMA)
        index.config_reader("manual")
        self._searcher = index.searcher()
        self._languages = {ENGLISH} | {name for name, _ in self._searcher.terms_with_prefix("language", "")}

    def _spellings(self, text: str) -> list[list[str]]:
        """The text's terms by the stemmer of each language, since a query does not say which it is in."""
        return [list(terms) for terms in {tuple(terms_of(text, language)) for language in self._languages} if terms]

    def _words(self, words: Words) -> Match:
        spellings = self._spellings(words.text)
        if is_unsplit(words, spellings[0]):
            return _covered(spellings[0])
        if "-" in words.text and not words.is_quoted and words.text.replace("-", "").isalpha():
            spellings += self._spellings(words.text.replace("-", ""))
        return Match.disjunction_max_query([_anywhere(terms) for terms in spellings])

    def _count(self, terms: list[str]) -> int:
        """How many documents have the rarest of the terms, at most."""
        return min(sum(self._searcher.doc_freq(name, term) for name in ("title", "body")) for term in terms)

    def has(self, words: Words) -> bool:
        return any(map(self._count, self._spellings(words.text)))

    def match(self, query: Query, kinds: Collection[str]) -> Match:
        """What the query's words, site and dates ask for."""
        has_other_words = not all(map(is_stop_word, query.wanted))
        clauses = [(Occur.Must, _one_of("kind", kinds))]
        for choices in query.wanted:
            occur = Occur.Should if has_other_words and is_stop_word(choices) else Occur.Must
            clauses.append((occur, _joined(Occur.Should, map(self._words, choices))))
        for terms in self._spellings(" ".join(choices[0].text for choices in query.wanted)):
            if len(query.wanted) > 1 or is_unsplit(query.wanted[0][0], terms):
                together = _anywhere(terms) if self._count(terms) <= _MAX_TO_COMPARE else _phrase("title", terms)
                clauses.append((Occur.Should, together))
        clauses += [(Occur.MustNot, self._words(words)) for words in query.unwanted]
        if query.site:
            clauses.append((Occur.Must, _one_of("site", [query.site])))
        if query.since or query.until:
            days = Match.range_query(_SCHEMA, "day", tantivy.FieldType.Integer, query.since or 1, query.until or 10**8)
            clauses.append((Occur.Must, Match.const_score_query(days, 0)))
        return Match.boolean_query(clauses)

    def best(self, match: Match, states: Iterable[int], limit: int | None) -> tuple[dict[int, float], int]:
        """The scores of the best documents that are in these states, by id, and how many there are in all."""
        wanted = _joined(Occur.Must, [match, _one_of("state", map(str, states))])
        most = self._searcher.num_docs
        found = self._searcher.search(wanted, max(1, most if limit is None else min(limit, most)))
        hits = found.hits
        ids = self._searcher.fast_field_values("id", [address for _, address in hits])
        return {int(doc or 0): score for doc, (score, _) in zip(ids, hits, strict=True)}, found.count  # type: ignore[attr-defined]
