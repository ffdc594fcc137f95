"""Keyword monitoring: a language of search terms, and matching it against posts and pages.

Begin with `processor.py`, then `writings.py` and `matcher.py`. It imports the engine, `extract`, `tone`, and a little of
`changes` and `recrawl`."""
