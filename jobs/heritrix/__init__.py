"""Imports a Heritrix job, of version 3 or 1, as a job file, and lists what was not carried over.

Begin with `importing.py`. It may import the other packages of `jobs`, and `engine`."""
