"""How seen filters that live outside LevelDB go back.

One with files goes back with them. One in a server cannot forget, so the crawl takes a new id there, and the journal
fills that id's empty filter again.
"""

from pathlib import Path

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.storage.store import Changes, Store
from toecrawl.frontier.seen.journal import has_whole_journal, is_filtered
from toecrawl.jobs.config.copying import plain
from toecrawl.jobs.state.reconcile import frozen_frontier
from toecrawl.jobs.state.seen import CRAWL_ID


def _has_files(home: Path) -> bool:
    return any(home.glob("[!.]*"))


def check_filter(store: Store, home: Path) -> None:
    """Raises CrawlError if the filter could not be brought back."""
    seen = plain(frontier.seen, defaults=True) if (frontier := frozen_frontier(store)) else None
    if isinstance(seen, dict) and seen["use"] == "redis" and seen.get("namespace"):
        raise CrawlError(
            "cannot make a checkpoint: the seen filter is a Redis namespace that jobs share, "
            "which cannot forget the URLs that this crawl would add later"
        )
    if is_filtered(store) and not has_whole_journal(store) and not _has_files(home):
        raise CrawlError(f"cannot make a checkpoint: the seen filter has saved its URLs, but not in {home}")


def fresh_start_in_servers(home: Path) -> Changes:
    return {} if _has_files(home) else {CRAWL_ID: None}
