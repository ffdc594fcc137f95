"""The `mongodb` processor: upserts each commit's items."""

import asyncio
import hashlib
import logging
import secrets
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from pydantic import Field, field_validator

from toecrawl.engine.api import Batch, CrawlURI, Processor, Secret, Stage
from toecrawl.engine.util.mongodb import Document, MongoSettings, connect, durable_writes, translated_errors
from toecrawl.engine.util.server_url import ServerUrl

if TYPE_CHECKING:
    from pymongo import MongoClient, WriteConcern

MAX_DOCUMENT = 16_000_000
MAX_DEPTH = 50
_MAX_GROUP_BYTES, _MAX_GROUP_DOCUMENTS = 4 << 20, 1000
ItemName = Annotated[str, Field(pattern=r"^[a-z0-9_]{1,100}$")]
log = logging.getLogger(__name__)


def _field_name(key: str) -> str:
    """The key as a field name. MongoDB reads `$` as an operator and `.` as a path, so they become full-width."""
    name = key.replace(".", "．").replace("\0", "\ufffd")
    return "＄" + name[1:] if name.startswith("$") else "_id_" if name == "_id" else name


def storable(value: Any, depth: int = 0) -> Any:
    """The value with what BSON cannot hold made text: integers of over 64 bits, and whatever is nested too deeply."""
    if isinstance(value, dict | list) and depth >= MAX_DEPTH:
        return msgspec.json.encode(value).decode()
    if isinstance(value, list):
        return [storable(element, depth + 1) for element in value]
    if isinstance(value, dict):
        fields: Document = {}
        for key, inner in value.items():
            name = _field_name(key)
            while name != key and (name in value or name in fields):
                name += "_"
            fields[name] = storable(inner, depth + 1)
        return fields
    return str(value) if isinstance(value, int) and not -(2**63) <= value < 2**63 else value


def _look_up(item: Any, path: str) -> Any:
    if not isinstance(item, dict):
        return None
    parent, dot, rest = path.partition(".")
    return _look_up(item.get(parent), rest) if dot and path not in item else item.get(path)


def key_of(item: Document, fields: list[str]) -> str | None:
    """A digest of the key fields. None unless all are filled, or the items that lack one would replace each other."""
    values = [_look_up(item, field) for field in fields]
    if not values or any(value in (None, "", [], {}) for value in values):
        return None
    return hashlib.sha256(msgspec.json.encode(values, order="sorted")).hexdigest()[:32]


class MongoDb(Processor):
    """Copies committed items to MongoDB, each name to the collection of that name.

    With `keys: {phones: [url]}`, a phone replaces the earlier one with the same `url`. Any other item is a document of
    its own. While the server is away, items wait on disk and the crawl goes on.
    """

    stage = Stage.WRITE
    warns_on_reshard = False

    class Settings(Processor.Settings, MongoSettings):
        items: list[ItemName] = Field([], description="The names of the items to copy. The default is all.")
        keys: dict[ItemName, Annotated[list[str], Field(min_length=1)]] = Field(
            {}, description="For an item name, the fields that together say which document an item replaces."
        )

        @field_validator("url")
        @classmethod
        def _is_secret(cls, url: str) -> Secret:
            return Secret(url)  # so that checking the job finds a variable that is not set

    settings: Settings
    _client: "MongoClient[Document] | None" = None
    _durable: "WriteConcern | None" = None

    def should_process(self, curi: CrawlURI) -> bool:
        return False

    async def open(self) -> None:
        self._server = ServerUrl("MongoDB", self.settings.url)
        # Several crawls may fill one collection, and each numbers its commits from 1.
        self._crawl_id = self.state.setdefault("crawl", secrets.token_hex(8))

    async def committed(self, batch: Batch) -> None:
        for name in batch.items:
            if not self.settings.items or name in self.settings.items:
                await asyncio.to_thread(self._write, name, batch)

    def _write(self, name: str, batch: Batch) -> None:
        with translated_errors(self._server):
            if self._client is None:
                self._client = connect(self._server)
            # The batch is forgotten once this returns, so the server must have it on disk.
            self._durable = self._durable or durable_writes(self._client)
            collection = self._client[self.settings.database].get_collection(name, write_concern=self._durable)
            for replacements in self._upsert_groups(name, batch):
                collection.bulk_write(replacements, ordered=False)

    def _upsert_groups(self, name: str, batch: Batch) -> Iterator[list[Any]]:
        """The batch's upserts in groups small enough that no call times out."""
        import bson
        from bson.raw_bson import RawBSONDocument
        from pymongo import ReplaceOne

        fields = self.settings.keys.get(name, [])
        latest = {
            key_of(item, fields) or f"{self._crawl_id}-{batch.number:010}-{index:06}": item
            for index, item in enumerate(batch.items[name])
        }
        group: list[Any] = []
        size = 0
        for identity, item in latest.items():
            document = bson.encode({"_id": identity, **storable(item)})
            if len(document) > MAX_DOCUMENT:  # trying again would hold up all later items for ever
                log.warning("%s: an item of over 16 MB is left out; it stays in items/%s.jsonl", self.name, name)
                continue
            group.append(ReplaceOne({"_id": identity}, RawBSONDocument(document), upsert=True))
            size += len(document)
            if size > _MAX_GROUP_BYTES or len(group) == _MAX_GROUP_DOCUMENTS:
                yield group
                group, size = [], 0
        if group:
            yield group

    async def close(self) -> None:
        if self._client is not None:
            client, self._client = self._client, None
            await asyncio.to_thread(client.close)
