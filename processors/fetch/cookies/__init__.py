"""Cookies (RFC 6265): parsing Set-Cookie, one jar for each site, and keeping the jars in the crawl's state.

Begin with `jar.py`. It imports only the engine."""
