"""Crawler traps: finds families of URLs that never end and only repeat themselves, and stops fetching them.

Begin with `detector.py`, then `families.py` and `evidence.py`. It imports the engine and `counter_words`."""
