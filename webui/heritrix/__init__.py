"""Heritrix's REST API under /engine, over the console's own jobs.

Begin with `routes.py`. It imports the engine, `jobs`, and the console's `api`, `errors`, `keys` and `security`."""
