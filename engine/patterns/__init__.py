"""Regular expressions that users give, run so that none can stall a crawl.

Begin with `user_pattern.py`. It imports `engine.warnings`, `engine.storage` and `engine.util`."""
