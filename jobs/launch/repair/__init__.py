"""`toecrawl repair`: finds what is damaged in a crawl folder, and rebuilds it from the WARC files.

Begin with `repair.py`. It may import any package of `jobs` but `manager` and `heritrix`."""
