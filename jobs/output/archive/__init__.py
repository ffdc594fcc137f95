"""Tools for a crawl's WARC files: index, look up, verify, pack as WACZ, and find what is missing.

Begin with `extent.py`. It imports the engine, and of `jobs` what `output` may."""
