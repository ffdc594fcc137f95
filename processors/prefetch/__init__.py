"""The prefetch stage: checks of scope, DNS and robots.txt that may end a URI before its request is sent.

Begin with `robots.py`. It imports the engine, and `address_guard` and `failure` of `fetch`."""
