"""A shard's side of a crawl in several processes: the sites that it owns, its outbox and its controller.

Begin with `partition.py`, then `outbox.py`. It imports only `engine`, and only `controller.py` imports `run`."""
