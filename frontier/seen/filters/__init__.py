"""The built-in seen filters, a module each, and the parts that they share.

Begin with `memory.py`, the simplest. It imports `engine`, and `filter.py` and `sizing.py` of `frontier.seen`."""
