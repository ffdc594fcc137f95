"""What a crawl leaves out of the sites that it visits, and what to do about it.

Begin with `causes.py`, then `processor.py`. It imports the engine, `extract` and `utility`."""
