"""Replay: a Chromium without a network, whose requests are answered from a crawl's archive alone.

Begin with `lookup.py`. It imports the engine, `jobs` up to `output`, and the browser of `processors`."""
