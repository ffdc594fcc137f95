"""Heritrix's REST API, over the console's own jobs."""
