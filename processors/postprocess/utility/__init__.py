"""Utility pages: those that act, such as an edit form, or that repeat another page, such as its print version.

Begin with `processor.py`, then `signs.py`, `software.py` and `trials.py`. It imports the engine and `traps`."""
