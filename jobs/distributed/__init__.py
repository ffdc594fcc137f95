"""A crawl of several shards: the coordinator, the shard servers, and the RPC between them.

Begin with `protocol.py`, then `coordinator.py`. It imports `engine`, `frontier`, and `jobs` up to `runtime`."""
