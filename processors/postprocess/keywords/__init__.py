"""Keyword monitoring: a language of search terms, and matching it against posts and pages.

Begin with `processor.py`, then `writings.py`. It imports the engine, `extract`, `tone`, `changes` and `recrawl`."""
