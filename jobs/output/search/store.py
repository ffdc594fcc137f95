"""Where an index lies, and how it is opened, found to be out of date, and thrown away."""

import contextlib
import fcntl
import os
import shutil
import sqlite3
import tempfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import xxhash

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.storage.logs import CRAWL_LOG
from toecrawl.engine.storage.recovery import OPEN, place_in_series, size_of
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.archive.extent import warc_files
from toecrawl.jobs.output.items.files import Item, item_names, parse_item
from toecrawl.jobs.output.items.index import is_damage, tail_of
from toecrawl.jobs.output.search import full_text
from toecrawl.jobs.output.search.catalogue import LATEST, PAGE_KINDS, SCHEMA
from toecrawl.jobs.output.search.documents import PAGES
from toecrawl.jobs.output.shard_files import files_of
from toecrawl.processors.postprocess.focus.ranking import PAGES_REPORT

FOLDER = "search.v1"
_BYTES_A_DOCUMENT = 3000
_KEPT_PASSES = 3


class BrokenIndex(CrawlError):
    """The index is damaged, or is not of these files. Making it again will help."""

    def __init__(self, store: "IndexStore", cause: object) -> None:
        super().__init__(f"cannot use the search index in {store.path}: {cause}; the next search makes it again")
        self.store = store


@dataclass(frozen=True)
class IndexStore:
    """The index of one view of a crawl: `latest`, a pass's number, `all` or `pages`. The methods block."""

    folder: CrawlFolder
    view: str

    @cached_property
    def path(self) -> Path:
        state = self.folder.state
        nearest = next(path for path in (state / FOLDER, state, self.folder.path) if os.path.exists(path))  # noqa: PTH110
        if os.access(nearest, os.W_OK):
            return state / FOLDER / self.view
        name = xxhash.xxh3_128_hexdigest(os.fsencode(self.folder.path.resolve()))
        return _cache_folder() / f"{FOLDER}-{name}" / self.view

    @property
    def text_path(self) -> Path:
        return self.path / "text"

    @property
    def _database(self) -> Path:
        return self.path / "catalogue.sqlite"

    def sources(self) -> dict[str, Path]:
        """The files that the index is made from, by their names in its table `progress`."""
        if self.view == PAGES:
            paths = sorted(warc_files(self.folder), key=lambda path: place_in_series(path.name))
            return {path.name.removesuffix(OPEN): path for path in paths}
        outputs = [self.folder.path / "items" / f"{name}.jsonl" for name in item_names(self.folder)]
        return {path.name: path for output in outputs for path in files_of(output).values()}

    def unread_logs(self, database: sqlite3.Connection) -> dict[Path, int]:
        """Where to go on in each crawl.log, if it is needed. One that has been rotated is read from its start."""
        if self.view != LATEST or not set(PAGE_KINDS).intersection(item_names(self.folder)):
            return {}
        starts = {}
        for path in self.folder.parts_of(CRAWL_LOG):
            row = database.execute("SELECT scanned, tail FROM logs WHERE name = ?", [path.name]).fetchone()
            starts[path] = row[0] if row and tail_of(path, row[0]) == row[1] else 0
        return starts

    def ranks_stamp(self) -> bytes:
        with contextlib.suppress(OSError):
            stat = (self.folder.path / PAGES_REPORT).stat()
            return b"%d %d" % (stat.st_mtime_ns, stat.st_size)
        return b""

    def _is_of_these_files(self, database: sqlite3.Connection) -> bool:
        sources = self.sources()
        for name, scanned, tail in database.execute("SELECT name, scanned, tail FROM progress WHERE scanned"):
            with contextlib.suppress(FileNotFoundError):
                if name in sources and tail_of(sources[name], scanned) != tail:
                    return False
            if name not in sources and self.view != PAGES:  # WARC files may be moved away
                return False
        return True

    def _connect(self) -> sqlite3.Connection | None:
        """The catalogue, unless it is missing, damaged or of other files."""
        if not self._database.exists():
            return None
        database = sqlite3.connect(self._database, timeout=60)
        try:
            database.execute("PRAGMA cache_size=-24000")
            if self._is_of_these_files(database):
                return database
        except sqlite3.DatabaseError as error:
            if not is_damage(error) and "no such table" not in str(error):
                database.close()
                raise
        database.close()
        return None

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """The catalogue as it is now, which is empty if there is none yet. An update may go on meanwhile."""
        with self.errors():
            if (database := self._connect()) is None:
                database = sqlite3.connect(":memory:")
                database.executescript(SCHEMA)
            with contextlib.closing(database):
                database.execute("BEGIN")
                yield database

    @contextlib.contextmanager
    def writing(self, on_wait: Callable[[], None]) -> Iterator[sqlite3.Connection]:
        """Lock the index and open its catalogue, or a new one. `on_wait` is called if another holds the lock."""
        with self.errors(), self._locked(on_wait), contextlib.closing(self._connect() or self._create()) as database:
            yield database

    @contextlib.contextmanager
    def _locked(self, on_wait: Callable[[], None]) -> Iterator[None]:
        for folder in reversed(self.path.parents[:2]):
            folder.mkdir(0o700, exist_ok=True)
        with self.path.with_suffix(".lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait()
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _create(self) -> sqlite3.Connection:
        shutil.rmtree(self.path, ignore_errors=True)
        passes = sorted(self.path.parent.glob("*[0-9]"), key=lambda path: path.stat().st_mtime)
        for old in passes[: -(_KEPT_PASSES - 1)] if self.view.isdigit() else ():
            shutil.rmtree(old, ignore_errors=True)
        self.path.mkdir()
        with contextlib.closing(sqlite3.connect(draft := self.path / "draft")) as database:
            database.executescript(f"BEGIN; {SCHEMA} COMMIT; PRAGMA journal_mode=WAL;")
        draft.rename(self._database)
        return sqlite3.connect(self._database, timeout=60)

    def discard(self) -> None:
        """Have the index made again."""
        with self.errors():
            self._database.unlink(missing_ok=True)

    @contextlib.contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            # tantivy raises ValueError, and at some damage it panics.
            is_broken = type(error) is ValueError or type(error).__name__ == "PanicException"
            if is_broken or (isinstance(error, sqlite3.Error) and is_damage(error)):
                raise BrokenIndex(self, error) from None
            if isinstance(error, sqlite3.Error):
                raise CrawlError(f"cannot use the search index in {self.path}: {error}") from None
            if isinstance(error, OSError) and error.filename:
                raise CrawlError(f"cannot use {error.filename}: {error.strerror}") from None
            raise

    def backlog(self, kinds: list[str]) -> int:
        """About how many bytes an update would read, to have the full text of these kinds too."""
        with self.reading() as database:
            known = {name: rest for name, *rest in database.execute("SELECT name, scanned, tail FROM progress")}
            unread = sum(max(0, size_of(path) - known.get(name, [0])[0]) for name, path in self.sources().items())
            unread += sum(size_of(path) - start for path, start in self.unread_logs(database).items())
            if known.get("ranks", [0, b""])[1] != self.ranks_stamp():
                unread += 1 + size_of(self.folder.path / PAGES_REPORT)
            table = "pending" if full_text.exists(self.text_path) else "docs"
            query = f"SELECT count(*) FROM {table} WHERE kind IN ({marks(kinds)})"
            return int(unread + database.execute(query, kinds).fetchone()[0] * _BYTES_A_DOCUMENT)


def marks(values: list[str]) -> str:
    return ", ".join("?" * len(values))


class ItemReader:
    """Reads the items that the catalogue lists. No file stays open, as shards may outnumber file descriptors."""

    def __init__(self, store: IndexStore, database: sqlite3.Connection) -> None:
        self._store, self._database = store, database
        self._files: dict[str, dict[int, Path]] = {}

    def _line(self, doc: int) -> tuple[str, bytes]:
        query = "SELECT kind, slot, start, packed FROM docs LEFT JOIN texts ON doc = id WHERE id = ?"
        kind, slot, start, packed = self._database.execute(query, [doc]).fetchone()
        if packed:
            return kind, zlib.decompress(packed)
        if kind not in self._files:
            self._files[kind] = files_of(self._store.folder.path / "items" / f"{kind}.jsonl")
        with self._files[kind][slot].open("rb") as file:
            file.seek(start)
            return kind, file.readline()

    def item(self, doc: int) -> tuple[str, bytes, Item]:
        """A document's kind, its JSON and its item."""
        kind, line = self._line(doc)
        try:
            return kind, line, parse_item(line)
        except ValueError:
            raise BrokenIndex(self._store, f"the {kind} have been altered since they were indexed") from None


def _cache_folder() -> Path:
    """The user's own folder for the indexes of crawls that cannot be written."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 - Path's own may raise
    for path in (Path(home, "toecrawl"), Path(tempfile.gettempdir(), f"toecrawl-cache-{os.getuid()}")):
        with contextlib.suppress(OSError):
            if path.is_absolute():
                path.mkdir(0o700, parents=True, exist_ok=True)
                if path.lstat().st_uid == os.getuid() and os.access(path, os.W_OK):
                    return path
    raise CrawlError("there is no place for the search index; set XDG_CACHE_HOME to a folder that can be written")
