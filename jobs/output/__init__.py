"""Reads what a crawl has written: its logs, its archive (`archive/`) and its items (`items/`), and makes reports.

Begin with `shard_files.py`. Of `jobs`, it may import `state`, `config` and the top-level modules."""
