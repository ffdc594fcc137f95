"""Reads the items that processors have emitted: listing, export, and the lists of matches and changes.

Begin with `files.py`. It imports the engine, `jobs.folder`, `jobs.config`, `jobs.state` and `jobs.output`."""
