"""Keyword monitoring: a language of search terms, and matching it against posts and pages.

Begin with `processor.py`, then `matcher.py`. It imports the engine and `extract`."""
