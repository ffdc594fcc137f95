"""Logins by Basic, Digest, a form or a cookies.txt file, and the masking of secrets in what is archived.

Begin with `logins.py`. It imports the engine, the rest of `fetch` except `http.py`, and `extract.parsers`."""
