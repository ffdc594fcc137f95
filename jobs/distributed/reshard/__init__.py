"""`toecrawl reshard`: drains a stopped crawl's source shards, and copies their state into target shards.

Begin with `reshard.py`. It imports `engine`, `frontier`, `distributed`, and the `config` and `state` of `jobs`."""
