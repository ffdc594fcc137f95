"""The fetch stage: sends each request with its cookies and login, and captures the exchange byte for byte.

Begin with `http.py`. It imports the engine, and `extract.parsers` for the Refresh header."""
