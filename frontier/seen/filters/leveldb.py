"""The `leveldb` seen filter, the default. `AlreadyIncluded` does its work."""

from toecrawl.frontier.seen.filter import SeenFilter


class LevelDbSeen(SeenFilter):
    """Exact, on disk. The URL records of the present pass are the set, so it is part of the commit itself.

    It needs no journal and is never called: the frontier reads the records, behind a cache of recent URLs and
    LevelDB's own Bloom filter.
    """
