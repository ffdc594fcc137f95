"""Thumbnails of the images that a crawl has archived."""
