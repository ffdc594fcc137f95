"""Utility pages: those that act, such as an edit form, or that repeat another page, such as its print version.

Begin with `processor.py`, then `signs.py` and `software.py`. It imports the engine and `traps.copies`."""
