"""The ways to start work on a crawl folder: a crawl, a patch, a worker process, an offline query or extraction.

Begin with `open_crawl.py`. It imports `engine`, `frontier`, and `jobs` up to `distributed`."""
