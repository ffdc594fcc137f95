"""The link extractors: a thin processor for each format, around a parser in `extract.parsers`.

Begin with `html.py` and `stage_links.py`. It imports the engine, `extract.parsers` and `prefetch.robots_rules`."""
