"""Rendering pages in Chromium, which has no network: the crawl's fetcher answers each of its requests.

Begin with `processor.py`. It imports the engine, the rest of `fetch`, and `extract`'s link finders."""
