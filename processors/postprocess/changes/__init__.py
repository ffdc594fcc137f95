"""Change detection: which pages and records are new, changed or gone since the last pass.

Begin with `processor.py`, then `pages.py`. It imports the engine, `extract`, `utility`, `paging`, `counter_words`."""
