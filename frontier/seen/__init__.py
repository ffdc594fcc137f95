"""The already-included set, which keeps a URL from being queued twice, and the seen filters that can hold it.

Begin with `included.py`, then `filter.py`. It imports `engine`, `frontier.records` and `frontier.queues.rows`."""
