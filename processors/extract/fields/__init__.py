"""Template extraction: reads named fields from pages by CSS, XPath, labels or JSON-LD, in worker processes.

Begin with `template.py` and `reading.py`. It imports the engine, other modules of `extract`, and the mirror."""
