"""What a crawl writes: the key-value store, staged results, append-only files, logs and history.

Begin with `store.py`, then `staging.py` and `outputs.py`. It imports only `engine`, and nothing of `run`."""
