"""Link parsers for HTML, CSS, scripts, sitemaps, feeds, headers and PDF. The processors in `links/` wrap them.

Begin with `html.py` and `collector.py`. It imports only the engine."""
