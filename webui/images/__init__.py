"""Thumbnails of the images that a crawl has archived.

Begin with `gallery.py`. It imports the engine, `jobs.folder` and `jobs.output.archive`."""
