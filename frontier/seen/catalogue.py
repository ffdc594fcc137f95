"""The seen filters that a job can name, each imported only if it is used."""

BUILT_IN = {
    name: f"toecrawl.frontier.seen.filters.{path}"
    for name, path in {
        "leveldb": "leveldb:LevelDbSeen",
        "memory": "memory:MemorySeen",
        "md5": "md5:Md5Seen",
        "trie": "trie:TrieSeen",
        "bitmap": "bitmap:BitmapSeen",
        "bloom": "bloom:BloomSeen",
        "scalable_bloom": "scalable_bloom:ScalableBloomSeen",
        "sqlite": "sqlite:SqliteSeen",
        "redis": "redis:RedisSeen",
        "mongodb": "mongodb:MongoDbSeen",
    }.items()
}
IN_SERVERS = ("redis", "mongodb")
