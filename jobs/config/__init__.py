"""Reads a job file, checks it, builds the plugins that it names, and copies it into the crawl folder.

Begin with `job.py`, then `validate.py`. Of `jobs` it imports only `file_io`, `folder` and `views`."""
