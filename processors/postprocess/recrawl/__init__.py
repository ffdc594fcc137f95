"""Adaptive recrawling: fetches a known page again only when it has probably changed.

Begin with `change_rates.py`, then `adaptive.py`. It imports the engine, `extract`, `changes` and `counter_words`."""
