"""WARC records: `records.py` writes them and `reader.py` reads them. The `warc` processor decides what is archived.

It imports `web`, `storage`, `util` and `uri` of the engine."""
