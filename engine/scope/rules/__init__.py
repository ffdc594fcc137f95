"""The built-in scope rules, grouped by what they look at.

Begin with `base.py`, then `defaults.py` for their order. It imports `engine.scope`, and what that may import."""
