"""Shortens the imports of a process that only crawls."""

import gc

reads_docstrings = True
"""Whether the job's models take their descriptions from their source, which only the schema and the manual need."""


def only_to_crawl() -> None:
    """Skip the start-up work that a crawl does not need. Call it before the models are imported."""
    global reads_docstrings
    reads_docstrings = False
    gc.set_threshold(200_000)  # imports make many objects and no garbage; the crawl sets its own pace after them
