"""Searches a crawl's records by their words and fields, with an index in `state/` that is made from committed output.

Begin with `finding.py`, then `index.py`. It imports the engine, the processors' text tools, and `jobs.output`."""
