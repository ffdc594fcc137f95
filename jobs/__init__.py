"""Jobs: from a YAML file to a running crawl in a folder, and from that folder to results.

Begin with `folder.py` and `launch/open_crawl.py`. It imports `engine`, `frontier` and `processors`."""
