"""`toecrawl extract --ray`: extraction from saved pages on the cores of a Ray cluster.

Begin with `extraction.py`, which imports Ray. It imports `engine`, and `jobs` up to `launch`."""
