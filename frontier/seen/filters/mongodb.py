"""The `mongodb` seen filter."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from toecrawl.engine.util.mongodb import Document, MongoSettings, Name, connect, durable_writes, translated_errors
from toecrawl.engine.util.server_url import ServerUrl
from toecrawl.frontier.seen.filter import SeenBatch, SeenContext, SeenFilter
from toecrawl.frontier.seen.filters.digests import DIGEST_BYTES, md5_digests

if TYPE_CHECKING:
    from pymongo import MongoClient

_DOCUMENTS_A_CALL = 2000
_DUPLICATE_KEY = 11000


def changes_in(batch: SeenBatch) -> dict[str, Document]:
    """For each key, the fields that the batch sets."""
    changes: dict[str, Document] = {key: {"url": key, "state": "queued", "status": None} for key in batch.keys}
    for event in batch.events:
        state = "queued" if event.status is None else "finished"
        fields = changes.setdefault(event.key, {})
        fields.update(url=event.url, state=state, status=event.status, via=event.via, hops=event.hops)
        fields[f"{state}_at"] = datetime.fromtimestamp(event.time, UTC)
    return changes


class MongoDbSeen(SeenFilter):
    """A URL store: one document a URL, with its state, status, via and times.

    An `_id` is the crawl, the pass and the key's MD5 digest, so it is short however long the URL is. The crawl's
    position is in the collection COLLECTION.positions. It names the URL that was written last, by whose absence a
    lost collection is noticed.
    """

    wants_events = True

    class Settings(SeenFilter.Settings, MongoSettings):
        collection: Name = "urls"
        """The collection for the documents. Jobs may use the same one."""

    settings: Settings
    _client: "MongoClient[Document] | None" = None

    def _connect(self) -> None:
        from pymongo import ReadPreference, WriteConcern

        self._client = connect(self._server)
        database = self._client.get_database(self.settings.database, read_preference=ReadPreference.PRIMARY)
        self._urls = database.get_collection(self.settings.collection, write_concern=WriteConcern(w=1))
        # The server's log is in order, so a position that is durable makes all before it durable too.
        self._positions = self._urls["positions"].with_options(write_concern=durable_writes(self._client))

    def open(self, context: SeenContext) -> int:
        self._server = ServerUrl("MongoDB", self.settings.url)
        self._labels = {"job": context.job_name, "crawl": context.crawl_id, "pass": context.pass_number}
        crawl = md5_digests([context.crawl_id])[0][:8]
        self._prefix = crawl + context.pass_number.to_bytes(4)
        with translated_errors(self._server):
            self._connect()
            self._delete_between(crawl + bytes(4), self._prefix)
            self._progress: Document = {"_id": context.crawl_id, "pass": context.pass_number}
            stored = self._positions.find_one(self._progress)
            if stored and self._has(stored["last"]):
                self._progress = stored
            else:
                self._progress |= {"position": 0, "last": None}
                self._positions.replace_one({"_id": context.crawl_id}, self._progress, upsert=True)
        return int(self._progress["position"])

    def _delete_between(self, low: bytes, high: bytes) -> None:
        """Delete the documents in a range of id prefixes, a few at a time, so that no call times out."""
        wanted = {"_id": {"$gte": low + bytes(DIGEST_BYTES), "$lt": high + bytes(DIGEST_BYTES)}}
        while ids := [found["_id"] for found in self._urls.find(wanted, ["_id"], limit=_DOCUMENTS_A_CALL)]:
            self._urls.delete_many({"_id": {"$in": ids}})

    def _ids(self, keys: Sequence[str]) -> list[bytes]:
        return [self._prefix + digest for digest in md5_digests(keys)]

    def _has(self, wanted: bytes | None) -> bool:
        return wanted is None or self._urls.find_one({"_id": wanted}, ["_id"]) is not None

    def contains(self, keys: Sequence[str]) -> list[bool]:
        ids, last = self._ids(keys), self._progress["last"]
        found: set[Any] = {None}
        with translated_errors(self._server):
            for chunk in _chunks([*ids, last] if last else ids):
                found.update(self._urls.distinct("_id", {"_id": {"$in": chunk}}))
            # Asked afterwards, so that it covers every answer.
            if last not in found or not self._positions.find_one(self._progress):
                raise self._server.lost_data_error()
        return [each in found for each in ids]

    def add(self, batch: SeenBatch) -> None:
        if batch.position <= self._progress["position"]:
            return
        changes, new_keys = changes_in(batch), set(batch.keys)
        documents = [
            {"_id": each, **self._labels, **fields}
            for each, fields in zip(self._ids(list(changes)), changes.values(), strict=True)
        ]
        progress = self._progress | {"position": batch.position}
        progress["last"] = documents[-1]["_id"] if documents else progress["last"]
        with translated_errors(self._server):
            # `changes` begins with the new keys. Inserts are much quicker than upserts.
            duplicates = [old for chunk in _chunks(documents[: len(new_keys)]) for old in self._insert(chunk)]
            for chunk in _chunks(duplicates + documents[len(new_keys) :]):
                self._update(chunk)
            # Asked afterwards, or a loss between the question and the writes would be hidden for good.
            if not (
                self._has(self._progress["last"])
                and self._positions.replace_one(self._progress, progress).matched_count
            ):
                raise self._server.lost_data_error()
        self._progress = progress

    def _insert(self, documents: list[Document]) -> list[Document]:
        """Insert the documents, and return those that were there already."""
        from pymongo.errors import BulkWriteError

        try:
            self._urls.insert_many(documents, ordered=False)
        except BulkWriteError as error:
            refusals = error.details["writeErrors"]
            if not refusals or any(refusal["code"] != _DUPLICATE_KEY for refusal in refusals):
                raise
            return [documents[refusal["index"]] for refusal in refusals]
        return []

    def _update(self, documents: list[Document]) -> None:
        from pymongo import UpdateOne

        last = self._progress["last"]  # never upserted: its absence is how a lost collection is noticed
        updates = [UpdateOne({"_id": each["_id"]}, {"$set": each}, upsert=each["_id"] != last) for each in documents]
        self._urls.bulk_write(updates, ordered=False)

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
            self._client = None


def _chunks(items: list[Any]) -> Iterator[list[Any]]:
    return (items[start : start + _DOCUMENTS_A_CALL] for start in range(0, len(items), _DOCUMENTS_A_CALL))
