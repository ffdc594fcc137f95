"""The write stage: WARC files, a mirror of plain files, and a copy of the items in MongoDB.

Begin with `warc.py`. It imports only the engine."""
