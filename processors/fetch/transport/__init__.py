"""Request bytes in, a captured response out: connections, TLS, proxies, timeouts and bandwidth caps.

Begin with `client.py`. It imports the engine, and `address_guard` and `failure` of `fetch`."""
