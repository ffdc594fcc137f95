"""The crawl engine: URIs, the processor interface, the run loop and the commit, with no knowledge of job files.

Begin with `uri.py` and `processor.py`, then `run/`. It imports no other part of toecrawl."""
